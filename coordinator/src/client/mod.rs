//! Talks to a running coordinator, on this machine or another.

mod follow;

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow};
use hipsweep_kernels::model::error::Place;
use hipsweep_proto::access::Route;
use hipsweep_proto::tls::{self, Peer, Signed};
use hipsweep_proto::v1::sweeps_client::SweepsClient;
use hipsweep_proto::{MAX_MESSAGE_BYTES, v1};

use serde_json::Value as Json;
use tokio::runtime::Runtime;
use tokio_stream::StreamExt;
use tonic::{Code, Response, Status, Streaming};

use crate::plan::{OneCase, Submission};
use crate::record::{Age, SearchBudget, SweepSummary, Tally};
use crate::report::Format;
use crate::service::chunks_of;
use crate::store::PruneDecision;

pub struct Client {
    /// The runtime's threads answer the coordinator's pings while the main thread is blocked writing its output.
    runtime: Runtime,
    route: Route,
    sweeps: SweepsClient<Signed>,
}

async fn dial(route: &Route) -> Result<SweepsClient<Signed>> {
    let access = route.read().map_err(|why| Place::whole("--access").error(why))?;
    let channel = tls::channel(&access, Peer::Remote).await.map_err(|why| {
        anyhow!("cannot reach the coordinator at {}: {}", access.address, anyhow::Error::from(why).root_cause())
    })?;
    Ok(SweepsClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

fn explained(status: Status) -> anyhow::Error {
    match (status.code(), status.message()) {
        (Code::InvalidArgument, mistake) => Place::whole("the coordinator").error(mistake).into(),
        (Code::Unimplemented, _) => anyhow!("the coordinator does not know this command; upgrade the coordinator"),
        (Code::Unauthenticated | Code::FailedPrecondition, why) => anyhow!("the coordinator refused: {why}"),
        (_, why) => anyhow!("the call to the coordinator failed: {why}"),
    }
}

fn parsed<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).context("cannot read the coordinator's answer; if it is newer, upgrade this client")
}

fn naming(sweep: Option<&str>) -> v1::SweepRequest {
    v1::SweepRequest { sweep: sweep.map(str::to_owned) }
}

impl Client {
    pub fn connect(route: Route) -> Result<Self> {
        let runtime = crate::app::runtime()?;
        Ok(Self { sweeps: runtime.block_on(dial(&route))?, runtime, route })
    }

    fn call<T>(&self, call: impl AsyncFnOnce(SweepsClient<Signed>) -> Result<T, Status>) -> Result<T> {
        self.runtime.block_on(call(self.sweeps.clone())).map_err(explained)
    }

    pub fn submit(&self, submission: Submission) -> Result<SweepSummary> {
        // A file that cannot be read ends the stream early, which the coordinator refuses.
        let chunks = chunks_of(submission.encode()).map_while(Result::ok);
        let mut submitted = self.call(async |mut sweeps| sweeps.submit(tokio_stream::iter(chunks)).await);
        // A coordinator that knows no searches sees a sweep with no variants.
        if submission.search.is_some() {
            submitted =
                submitted.context("the search was not taken; if the coordinator is an older release, upgrade it");
        }
        parsed(&submitted?.get_ref().json)
    }

    pub fn describe(&self, file: v1::PythonFile, on: &[String]) -> Result<v1::Description> {
        let request = v1::DescribeRequest { file: Some(file), on: on.into() };
        Ok(self.call(async |mut sweeps| sweeps.describe(request).await)?.into_inner())
    }

    pub fn summary(&self, sweep: Option<&str>) -> Result<SweepSummary> {
        let request = v1::StatusRequest { sweep: sweep.map(str::to_owned), notes_after: None };
        parsed(&self.call(async |mut sweeps| sweeps.status(request).await)?.get_ref().json)
    }

    pub fn summaries(&self) -> Result<Vec<SweepSummary>> {
        let all: Vec<_> =
            self.call(async |mut sweeps| sweeps.list(v1::ListRequest {}).await?.into_inner().collect().await)?;
        all.iter().map(|status: &v1::SweepStatus| parsed(&status.json)).collect()
    }

    pub fn cancel(&self, sweep: &str) -> Result<SweepSummary> {
        parsed(&self.call(async |mut sweeps| sweeps.cancel(naming(Some(sweep))).await)?.get_ref().json)
    }

    pub fn resume(&self, sweep: Option<&str>) -> Result<SweepSummary> {
        parsed(&self.call(async |mut sweeps| sweeps.resume(naming(sweep)).await)?.get_ref().json)
    }

    pub fn extend(&self, sweep: Option<&str>, budget: SearchBudget) -> Result<SweepSummary> {
        let request = v1::ExtendRequest { sweep: sweep.map(str::to_owned), budget: budget.spelled() };
        parsed(&self.call(async |mut sweeps| sweeps.extend(request).await)?.get_ref().json)
    }

    pub fn tally(&self, sweep: &str) -> Result<Tally> {
        parsed(&self.call(async |mut sweeps| sweeps.tally(naming(Some(sweep))).await)?.get_ref().text)
    }

    pub fn delete(&self, ids_or_labels: Vec<String>) -> Result<Vec<String>> {
        Ok(self
            .call(async |mut sweeps| sweeps.delete(v1::DeleteRequest { sweeps: ids_or_labels }).await)?
            .into_inner()
            .ids)
    }

    pub fn prune(&self, older_than: Age, dry_run: bool) -> Result<Vec<PruneDecision>> {
        let request = v1::PruneRequest { older_than: older_than.text, dry_run };
        let all: Vec<_> = self.call(async |mut sweeps| sweeps.prune(request).await?.into_inner().collect().await)?;
        all.into_iter()
            .map(|v1::PrunedSweep { json, why_spared }| Ok(PruneDecision { summary: parsed(&json)?, why_spared }))
            .collect()
    }

    pub fn backup(&self, out: &mut dyn Write) -> io::Result<()> {
        self.download(async |mut sweeps| sweeps.backup(v1::BackupRequest {}).await, out)
    }

    pub fn drain(&self, device: String) -> Result<()> {
        self.call(async |mut sweeps| sweeps.drain(v1::DrainRequest { device }).await).map(drop)
    }

    pub fn restore(&self, device: String) -> Result<()> {
        self.call(async |mut sweeps| sweeps.restore(v1::RestoreRequest { device }).await).map(drop)
    }

    pub fn devices(&self) -> Result<Vec<Json>> {
        let all: Vec<_> =
            self.call(async |mut sweeps| sweeps.devices(v1::DevicesRequest {}).await?.into_inner().collect().await)?;
        all.iter().map(|device: &v1::Json| parsed(&device.text)).collect()
    }

    pub fn stored_case(
        &self,
        sweep: Option<&str>,
        OneCase { bench, variant, shape }: OneCase,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let request = v1::CaseRequest { sweep: sweep.map(str::to_owned), bench, variant, shape };
        self.download(async |mut sweeps| sweeps.case(request).await, out)
    }

    pub fn report(&self, sweep: &str, format: Format, top: usize, width: usize, out: &mut dyn Write) -> io::Result<()> {
        let request = v1::ReportRequest {
            sweep: Some(sweep.into()),
            format: format.name(),
            top: top as u64,
            width: width as u64,
        };
        self.download(async |mut sweeps| sweeps.report(request).await, out)
    }

    fn download(
        &self,
        call: impl AsyncFnOnce(SweepsClient<Signed>) -> Result<Response<Streaming<v1::BlobChunk>>, Status>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut chunks = self.call(call).map_err(io::Error::other)?.into_inner();
        while let Some(chunk) = self.call(async |_| chunks.message().await).map_err(io::Error::other)? {
            out.write_all(&chunk.data)?;
        }
        Ok(())
    }
}
