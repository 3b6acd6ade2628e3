//! `coordinator completions`.

use anyhow::Result;
use clap_complete::Shell;

use super::CommandOutcome;
use super::output::print;

const EXAMPLES: &str = "\
Examples:
  coordinator completions bash > ~/.local/share/bash-completion/completions/coordinator
  coordinator completions fish > ~/.config/fish/completions/coordinator.fish
  coordinator completions zsh > ~/.zfunc/_coordinator        # a folder in your fpath";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CompletionsArgs {
    /// The shell that will read them
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self) -> Result<CommandOutcome> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "coordinator", &mut script);
        print(|out| out.write_all(&script)).map(|()| CommandOutcome::Good)
    }
}
