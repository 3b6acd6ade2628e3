//! `coordinator report`.

use std::path::Path;

use anyhow::Result;

use super::CommandOutcome;
use super::baseline::SweepSource;
use super::output::Output;
use super::remote::Remote;
use super::shipping::ShippingArgs;
use crate::engine::reports;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  coordinator report
  coordinator report main --top 0
  coordinator report --out report.html --out results.csv
  coordinator report --keep 5 --template header --out dispatch.h
  coordinator report --template aiter --merge a8w8_tuned_gemm.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReportArgs {
    /// A sweep's id or label [default: the latest sweep]
    id: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    shipping: ShippingArgs,
    #[command(flatten)]
    remote: Remote,
}

impl ReportArgs {
    pub fn run(self, state: &Path) -> Result<CommandOutcome> {
        if self.shipping.are_given() {
            let client = self.remote.client(state)?;
            let source = SweepSource::of(client.as_ref(), state);
            return self
                .shipping
                .run(self.output, || source.report_or_latest(self.id.as_deref()))
                .map(|()| CommandOutcome::Good);
        }
        self.output.check()?;
        match self.remote.client(state)? {
            Some(client) => {
                self.output.fetch(&client, &client.summary(self.id.as_deref())?.sweep.id.unwrap_or_default())?
            }
            None => self
                .output
                .write(&reports::gated(Store::open_existing(state)?, self.id.as_deref())?, self.output.ranking())?,
        }
        Ok(CommandOutcome::Good)
    }
}
