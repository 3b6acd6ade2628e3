//! `coordinator templates`.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;

use super::CommandOutcome;
use super::output::print;
use crate::report::dispatch::{BUILT_IN, built_in_source};
use crate::report::table::TextTable;

const EXAMPLES: &str = "\
Examples:
  coordinator templates
  coordinator templates aiter > mine.jinja
  coordinator report --template mine.jinja";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct TemplatesArgs {
    /// Print this template, to read or to copy and edit [default: list them all]
    name: Option<String>,
}

impl TemplatesArgs {
    pub fn run(self) -> Result<CommandOutcome> {
        let text = match self.name {
            Some(name) => built_in_source(&name).map_err(|why| Place::command_line().error(why))?.trim_end().into(),
            None => TextTable::new(
                ["template", "what it writes"],
                BUILT_IN.map(|(name, what, _)| [name.into(), what.into()]),
            )
            .to_string(),
        };
        print(|out| writeln!(out, "{text}")).map(|()| CommandOutcome::Good)
    }
}
