//! `coordinator resume`.

use std::path::Path;

use anyhow::Result;

use super::Ending;
use super::execution::{Task, Venue};

const EXAMPLES: &str = "\
Examples:
  coordinator resume
  coordinator resume nightly --device 0,1
  coordinator resume nightly --access client.access --detach";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A sweep's id or label [default: the latest sweep]
    id: Option<String>,
    #[command(flatten)]
    venue: Venue,
}

impl Options {
    pub fn run(self, state: &Path) -> Result<Ending> {
        self.venue.output.check()?;
        self.venue.run(Task::Resumed(self.id.as_deref()), state)
    }
}
