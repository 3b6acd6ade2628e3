//! The gRPC service for clients. Most calls read or change the database, which the engine follows.

use anyhow::Result;
use hipsweep_kernels::model::error::InputError;
use hipsweep_proto::v1;
use hipsweep_proto::v1::sweeps_server::Sweeps;
use prost::Message;
use serde_json::json;
use tonic::{Request, Response, Status, Streaming};

use super::streaming::streamed;
use super::{Replies, ServiceState, invalid};
use crate::engine::{EngineEvent, reports};
use crate::plan::{OneCase, Submission};
use crate::record::SweepSummary;
use crate::report::table::View;
use crate::report::{self, Format};
use crate::store::{Store, SweepKey};

const MAX_SUBMISSION_BYTES: usize = 512 << 20;

type RpcResult<T> = Result<Response<T>, Status>;

impl ServiceState {
    /// Runs `work` on its own thread and connection, so that neither the engine nor other calls wait for it.
    pub(super) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(Store) -> Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let state = self.state.clone();
        let done = tokio::task::spawn_blocking(move || work(Store::open(&state)?)).await;
        done.map_err(anyhow::Error::from).flatten().map_err(to_status)
    }

    /// Makes a change to the queue, and has the engine read it at once.
    async fn change(
        &self,
        change: impl FnOnce(&mut Store) -> Result<SweepKey> + Send + 'static,
    ) -> RpcResult<v1::SweepStatus> {
        let summary = self.with_store(|mut store| change(&mut store).and_then(|key| store.summary(&key))).await?;
        self.events.send(EngineEvent::QueueChanged).await.ok();
        Ok(Response::new(status(&summary, Vec::new())))
    }

    fn require_serve(&self) -> Result<(), Status> {
        let refusal =
            || Status::failed_precondition("it runs one sweep of its own; only `coordinator serve` takes others");
        self.takes_sweeps.then_some(()).ok_or_else(refusal)
    }
}

fn to_status(why: anyhow::Error) -> Status {
    match why.downcast::<InputError>() {
        Ok(mistake) => invalid(mistake.message),
        Err(why) => Status::internal(format!("{why:#}")),
    }
}

fn status(summary: &SweepSummary, notes: Vec<(i64, String)>) -> v1::SweepStatus {
    let notes = notes.into_iter().map(|(number, text)| v1::Note { number, text }).collect();
    v1::SweepStatus { json: json!(summary).to_string(), notes }
}

fn in_chunks(
    write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()> + Send + 'static,
) -> Response<Replies<v1::BlobChunk>> {
    Response::new(Box::pin(tokio_stream::StreamExt::map(streamed(write), |chunk| {
        Ok(v1::BlobChunk { data: chunk.map_err(|why| Status::internal(why.to_string()))? })
    })))
}

#[tonic::async_trait]
impl Sweeps for ServiceState {
    type ListStream = Replies<v1::SweepStatus>;
    type ReportStream = Replies<v1::BlobChunk>;
    type CaseStream = Replies<v1::BlobChunk>;
    type DevicesStream = Replies<v1::Json>;

    async fn submit(&self, request: Request<Streaming<v1::BlobChunk>>) -> RpcResult<v1::SweepStatus> {
        self.require_serve()?;
        let (mut chunks, mut bytes) = (request.into_inner(), Vec::new());
        while let Some(chunk) = chunks.message().await? {
            if bytes.len() + chunk.data.len() > MAX_SUBMISSION_BYTES {
                return Err(invalid("the submission is over the limit of 512 MiB"));
            }
            bytes.extend(chunk.data);
        }
        self.change(move |store| {
            let submission = Submission::decode(bytes)?;
            Ok(store.enqueue(&submission, true)?.0)
        })
        .await
    }

    async fn status(&self, request: Request<v1::StatusRequest>) -> RpcResult<v1::SweepStatus> {
        let v1::StatusRequest { sweep, notes_after } = request.into_inner();
        let read = self.with_store(move |store| {
            let key = store.find(sweep.as_deref())?;
            // The summary is read first, so that a sweep that has ended comes with its last notes.
            let summary = store.summary(&key)?;
            Ok(status(&summary, notes_after.map_or(Ok(Vec::new()), |after| store.notes(&key, after))?))
        });
        read.await.map(Response::new)
    }

    async fn list(&self, _: Request<v1::ListRequest>) -> RpcResult<Self::ListStream> {
        let summaries = self.with_store(|store| store.summaries()).await?;
        Ok(Response::new(Box::pin(tokio_stream::iter(summaries.into_iter().map(|one| Ok(status(&one, Vec::new())))))))
    }

    async fn cancel(&self, request: Request<v1::SweepRequest>) -> RpcResult<v1::SweepStatus> {
        self.change(move |store| store.cancel(request.get_ref().sweep.as_deref())).await
    }

    async fn resume(&self, request: Request<v1::SweepRequest>) -> RpcResult<v1::SweepStatus> {
        self.require_serve()?;
        self.change(move |store| {
            let key = store.find(request.get_ref().sweep.as_deref())?;
            if store.summary(&key)?.sweep.state.has_ended() {
                store.requeue(&key, true)?;
            }
            Ok(key)
        })
        .await
    }

    async fn extend(&self, request: Request<v1::ExtendRequest>) -> RpcResult<v1::SweepStatus> {
        self.require_serve()?;
        let budget = request.get_ref().budget.parse().map_err(invalid)?;
        self.change(move |store| {
            let key = store.find(request.get_ref().sweep.as_deref())?;
            store.extend(&key, budget).and_then(|()| store.requeue(&key, true)).map(|()| key)
        })
        .await
    }

    async fn report(&self, request: Request<v1::ReportRequest>) -> RpcResult<Self::ReportStream> {
        let v1::ReportRequest { sweep, format, top } = request.into_inner();
        let format = Format::named(&format).map_err(|why| invalid(why + ", unless the coordinator is upgraded"))?;
        let view = View::Ranking { top: usize::try_from(top).ok().filter(|top| *top > 0).unwrap_or(usize::MAX) };
        let report = self.with_store(move |store| reports::gated(store, sweep.as_deref())).await?;
        Ok(in_chunks(move |out| report::write(&report, format, view, out)))
    }

    async fn case(&self, request: Request<v1::CaseRequest>) -> RpcResult<Self::CaseStream> {
        let v1::CaseRequest { sweep, bench, variant, shape } = request.into_inner();
        let stored = self
            .with_store(move |store| store.stored_case(sweep.as_deref(), &OneCase { bench, variant, shape }))
            .await?;
        Ok(in_chunks(move |out| out.write_all(&stored.encode_to_vec())))
    }

    async fn tally(&self, request: Request<v1::SweepRequest>) -> RpcResult<v1::Json> {
        let tally =
            self.with_store(move |store| Ok(reports::gated(store, request.get_ref().sweep.as_deref())?.tally()?));
        Ok(Response::new(v1::Json { text: json!(tally.await?).to_string() }))
    }

    async fn restore(&self, request: Request<v1::RestoreRequest>) -> RpcResult<v1::Restored> {
        let restored = self.ask(|answer| EngineEvent::RestoreWanted(request.into_inner().device, answer)).await?;
        restored.map(|()| Response::new(v1::Restored {})).map_err(to_status)
    }

    async fn devices(&self, _: Request<v1::DevicesRequest>) -> RpcResult<Self::DevicesStream> {
        let devices = self.ask(EngineEvent::SnapshotWanted).await?.devices.into_iter();
        Ok(Response::new(Box::pin(tokio_stream::iter(devices.map(|device| Ok(v1::Json { text: device.to_string() }))))))
    }
}
