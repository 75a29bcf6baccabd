//! A subcommand of `kongming`. The linker collects the lists in [`SUBCOMMANDS`], and the command line is built
//! from them.

use clap::{ArgMatches, Command};
use futures_util::future::LocalBoxFuture;
use linkme::distributed_slice;
use serde_json::Value;

use crate::config::Config;
use crate::kernel::ToolOutput;

#[distributed_slice]
pub static SUBCOMMANDS: [&'static [Subcommand]];

/// A running subcommand, which ends with the exit code. The future is boxed so that each subcommand stays a function
/// of its own, and running one does not page in the code of the others.
pub type Execution = LocalBoxFuture<'static, anyhow::Result<u8>>;

/// Calls one tool in a new session, with the progress on stderr. Returns the exit code and the tool's output.
pub type CallTool = fn(Config, &'static str, Value) -> LocalBoxFuture<'static, anyhow::Result<(u8, ToolOutput)>>;

pub struct Subcommand {
    pub name: &'static str,
    pub group: Group,
    pub about: &'static str,
    pub aliases: &'static [&'static str],
    /// Adds the subcommand's arguments. It is called only for the subcommand that is used.
    pub arguments: fn(Command) -> Command,
    pub execute: fn(ArgMatches, CallTool) -> Execution,
}

/// The heading under which `--help` lists a subcommand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Everyday,
    Setup,
    Safety,
    Extending,
    Unattended,
    Documents,
    Serving,
    Measuring,
    /// The subcommand is nested under the subcommand with this name.
    Under(&'static str),
}

impl Subcommand {
    pub const fn also_called(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }
}

/// The [`Subcommand`] for a type that derives `clap::Args` and has `async fn execute(self) -> anyhow::Result<u8>`.
macro_rules! subcommand {
    ($name:literal, $group:expr, $arguments:ty, $about:literal) => {
        $crate::features::support::subcommand::Subcommand {
            name: $name,
            group: $group,
            about: $about,
            aliases: &[],
            arguments: <$arguments as clap::Args>::augment_args,
            execute: |matches, _| {
                Box::pin(
                    async move { <$arguments as clap::FromArgMatches>::from_arg_matches(&matches)?.execute().await },
                )
            },
        }
    };
}
pub(crate) use subcommand;
