//! `coordinator suites`.

use anyhow::Result;
use hipsweep_kernels::input::builtin;
use hipsweep_kernels::input::files::{Folder, MAX_SPEC_BYTES};
use hipsweep_kernels::model::error::{Place, unknown};
use itertools::Itertools;

use super::CommandOutcome;
use super::output::print;
use crate::plan::{Expansion, Filter};
use crate::report::table::TextTable;
use crate::spec::Spec;

const EXAMPLES: &str = "\
Examples:
  coordinator suites
  coordinator suites gemm-tune > my-sweep.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct SuitesArgs {
    /// Print this suite's sweep file, to read or to copy and edit [default: list them all]
    name: Option<String>,
}

impl SuitesArgs {
    pub fn run(self) -> Result<CommandOutcome> {
        let text = match self.name {
            Some(name) => {
                let path = builtin::suite_path(&name).ok_or_else(|| {
                    Place::command_line().error(unknown("suite", &name, builtin::suites().map(|(name, _)| name)))
                })?;
                String::from_utf8_lossy(&Folder::Builtin("".into()).read(path, MAX_SPEC_BYTES)?).trim_end().into()
            }
            None => {
                let rows = builtin::suites().sorted().map(|(name, _)| {
                    let spec = Spec::load(name, Default::default())?;
                    let description = spec.description.clone();
                    anyhow::Ok([
                        name.into(),
                        Expansion::new(spec, &Filter::default(), &drop)?.plan.entries.listed().len().to_string(),
                        description,
                    ])
                });
                TextTable::new(["suite", ">cases", "what it is"], rows.collect::<Result<Vec<_>>>()?).to_string()
            }
        };
        print(|out| writeln!(out, "{text}")).map(|()| CommandOutcome::Good)
    }
}
