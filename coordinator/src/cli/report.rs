//! `coordinator report`.

use std::path::Path;

use anyhow::Result;
use hipsweep_kernels::error::Place;

use super::Ending;
use super::output::Output;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// A sweep's id or label [default: the latest sweep]
    id: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        self.output.check()?;
        let report = Store::open_existing(state)?.into_report(self.id.as_deref())?.ok_or_else(|| {
            Place::whole(state.display().to_string()).error(match &self.id {
                Some(id) => {
                    format!("no sweep has the id or label `{id}`; `coordinator list` shows those that there are")
                }
                None => "no sweep has been run yet".into(),
            })
        })?;
        self.output.write(&report, self.output.ranking()).map(|()| Ending::Good)
    }
}
