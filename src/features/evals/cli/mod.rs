//! `kongming eval`: run, check, compare and add tasks.

mod add;
mod check;
mod compare;
mod preflight;
mod run;
mod selection;
mod skill;

use clap::{Args, Subcommand};

use crate::config::flags::LocationFlags;
use selection::Selection;
pub use skill::EvolveSkill;

#[derive(Args)]
pub struct Eval {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Run a suite, on a scripted model or a real one, and write its reports
    Run(run::Run),
    /// See that each task passes its own solution, and fails an agent that idles or repeats the prompt
    Check(Selection),
    /// Run a suite with and without the check, the receipt and attempts, or set two runs side by side
    Compare(compare::Compare),
    /// Turn a session into a task
    Add(add::Add),
}

impl Eval {
    pub async fn execute(self) -> anyhow::Result<u8> {
        match self.action {
            Action::Run(run) => run.execute(&self.place, self.json).await,
            Action::Check(selection) => check::execute(&selection, self.place.load()?, self.json).await,
            Action::Compare(compare) => compare.execute(&self.place, self.json).await,
            Action::Add(add) => add.execute(&self.place, self.json).await,
        }
    }
}
