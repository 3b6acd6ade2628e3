//! The gRPC service for clients. Most calls read or change the database, which the engine follows.

use std::io::{self, BufRead};

use anyhow::Result;
use hipsweep_kernels::model::error::InputError;
use hipsweep_proto::v1;
use hipsweep_proto::v1::sweeps_server::Sweeps;
use serde_json::json;
use tokio_stream::StreamExt;
use tokio_util::io::{StreamReader, SyncIoBridge};
use tonic::{Request, Response, Status, Streaming};

use super::streaming::{in_chunks, reply_with};
use super::{Replies, ServiceState, invalid};
use crate::engine::{EngineEvent, reports};
use crate::plan::{OneCase, Submission};
use crate::record::{Age, SweepSummary};
use crate::report::table::{DEFAULT_WIDTH, TableLayout, View};
use crate::report::{self, Format};
use crate::store::{PruneDecision, Store, SweepKey};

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
    if let Some(of_the_upload) = why.downcast_ref::<io::Error>().and_then(|why| why.get_ref()?.downcast_ref::<Status>())
    {
        return of_the_upload.clone();
    }
    match why.downcast::<InputError>() {
        Ok(mistake) => invalid(mistake.message),
        Err(why) => Status::internal(format!("{why:#}")),
    }
}

fn status(summary: &SweepSummary, notes: Vec<(i64, String)>) -> v1::SweepStatus {
    let notes = notes.into_iter().map(|(number, text)| v1::Note { number, text }).collect();
    v1::SweepStatus { json: json!(summary).to_string(), notes }
}

/// Reads a client's chunks on a thread that may block.
fn uploaded(chunks: Streaming<v1::BlobChunk>) -> impl BufRead {
    let mut total = 0;
    let within_limit = chunks.map(move |chunk| {
        let data = chunk.map_err(io::Error::other)?.data;
        total += data.len();
        let too_large = || io::Error::new(io::ErrorKind::InvalidData, "it is over the limit of 512 MiB");
        (total <= MAX_SUBMISSION_BYTES).then(|| io::Cursor::new(data)).ok_or_else(too_large)
    });
    SyncIoBridge::new(StreamReader::new(within_limit))
}

#[tonic::async_trait]
impl Sweeps for ServiceState {
    type ListStream = Replies<v1::SweepStatus>;
    type ReportStream = Replies<v1::BlobChunk>;
    type BackupStream = Replies<v1::BlobChunk>;
    type PruneStream = Replies<v1::PrunedSweep>;
    type CaseStream = Replies<v1::BlobChunk>;
    type DevicesStream = Replies<v1::Json>;

    async fn submit(&self, request: Request<Streaming<v1::BlobChunk>>) -> RpcResult<v1::SweepStatus> {
        self.require_serve()?;
        let (encoded, folder) = (uploaded(request.into_inner()), self.state.clone());
        self.change(move |store| {
            let submission = Submission::decode(encoded, &folder)?;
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
        let v1::ReportRequest { sweep, format, top, width } = request.into_inner();
        let format = Format::named(&format).map_err(|why| invalid(why + ", unless the coordinator is upgraded"))?;
        let view = View::Ranking { top: usize::try_from(top).ok().filter(|top| *top > 0).unwrap_or(usize::MAX) };
        let report = self.with_store(move |store| reports::gated(store, sweep.as_deref())).await?;
        let width = usize::try_from(width).ok().filter(|width| *width > 0).unwrap_or(DEFAULT_WIDTH);
        Ok(in_chunks(move |out| report::write(&report, format, TableLayout { view, width }, out)))
    }

    async fn case(&self, request: Request<v1::CaseRequest>) -> RpcResult<Self::CaseStream> {
        let v1::CaseRequest { sweep, bench, variant, shape } = request.into_inner();
        let stored = self
            .with_store(move |store| store.stored_case(sweep.as_deref(), &OneCase { bench, variant, shape }))
            .await?;
        Ok(reply_with(stored))
    }

    async fn tally(&self, request: Request<v1::SweepRequest>) -> RpcResult<v1::Json> {
        let tally =
            self.with_store(move |store| Ok(reports::gated(store, request.get_ref().sweep.as_deref())?.tally()?));
        Ok(Response::new(v1::Json { text: json!(tally.await?).to_string() }))
    }

    async fn delete(&self, request: Request<v1::DeleteRequest>) -> RpcResult<v1::Deleted> {
        let ids = self.with_store(move |mut store| store.delete(&request.get_ref().sweeps)).await?;
        Ok(Response::new(v1::Deleted { ids }))
    }

    async fn prune(&self, request: Request<v1::PruneRequest>) -> RpcResult<Self::PruneStream> {
        let v1::PruneRequest { older_than, dry_run } = request.into_inner();
        let Age { cutoff, .. } = older_than.parse().map_err(invalid)?;
        let pruned = self.with_store(move |mut store| store.prune(cutoff, dry_run)).await?.into_iter();
        let sent = pruned.map(|PruneDecision { summary, why_spared }| {
            Ok(v1::PrunedSweep { json: json!(summary).to_string(), why_spared })
        });
        Ok(Response::new(Box::pin(tokio_stream::iter(sent))))
    }

    async fn backup(&self, _: Request<v1::BackupRequest>) -> RpcResult<Self::BackupStream> {
        self.with_store(|store| store.backup()).await.map(reply_with)
    }

    async fn describe(&self, request: Request<v1::DescribeRequest>) -> RpcResult<v1::Description> {
        self.require_serve()?;
        let description = self.describers.describe(request.into_inner()).await;
        description.map(Response::new).ok_or_else(|| Status::unavailable("no agent that can import it is connected"))
    }

    async fn drain(&self, request: Request<v1::DrainRequest>) -> RpcResult<v1::Drained> {
        let drained = self.ask(|answer| EngineEvent::DrainWanted(request.into_inner().device, answer)).await?;
        drained.map(|()| Response::new(v1::Drained {})).map_err(to_status)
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
