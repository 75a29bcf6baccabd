//! The subcommands of `kongming skills` that show a skill's versions, and choose among them.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::agent::skills::selection::{change, describe, named, of};
use crate::agent::skills::{Ledger, Skills, Versions};
use crate::config::Config;

#[derive(Subcommand)]
pub enum Action {
    /// Every version of a skill, with its gate results and uses
    History(Named),
    /// What changed between two versions
    Diff {
        #[command(flatten)]
        skill: Named,
        /// Two versions, or one to set against its parent; by default the newest
        #[arg(value_name = "VERSION", num_args = 0..=2, value_parser = number)]
        numbers: Vec<u32>,
    },
    /// Send a share of new sessions to a staged version
    Promote {
        #[command(flatten)]
        skill: Named,
        /// By default the one that is being rolled out, or else the latest that is staged
        #[arg(value_name = "VERSION", value_parser = number)]
        number: Option<u32>,
        /// The share of sessions, from 1 to 100
        #[arg(long, value_name = "PERCENT", default_value = "10", value_parser = percent)]
        share: u8,
    },
    /// Go back to the version before, in every session at once
    Rollback(Named),
    /// Keep a version from serving
    Disable(Numbered),
    /// Let a disabled version serve again
    Enable(Numbered),
    /// Hold this project to one version
    Bind(Numbered),
    /// Undo this project's latest binding
    Unbind(Named),
}

#[derive(Args)]
pub struct Named {
    /// The skill
    name: String,
}

#[derive(Args)]
pub struct Numbered {
    #[command(flatten)]
    skill: Named,
    /// A number from `kongming skills history`
    #[arg(value_name = "VERSION", value_parser = number)]
    number: u32,
}

pub fn number(text: &str) -> Result<u32, String> {
    text.trim_start_matches(['v', 'V']).parse().map_err(|_| "it takes a number from `kongming skills history`".into())
}

fn percent(text: &str) -> Result<u8, String> {
    let share = text.trim_end_matches('%').parse().ok().filter(|share| (1..=100).contains(share));
    share.ok_or("it takes a whole percentage from 1 to 100".to_owned())
}

impl Action {
    /// Returns what to print, as JSON and as text.
    pub fn execute(&self, config: &Config, all: &Skills) -> anyhow::Result<(Value, String)> {
        let (Self::History(skill)
        | Self::Rollback(skill)
        | Self::Unbind(skill)
        | Self::Diff { skill, .. }
        | Self::Promote { skill, .. }
        | Self::Disable(Numbered { skill, .. })
        | Self::Enable(Numbered { skill, .. })
        | Self::Bind(Numbered { skill, .. })) = self;
        let skill = named(all, &skill.name)?;
        let versions = of(config, skill)?;
        let workspace = config.workspace.to_string_lossy();
        change(&versions, |ledger| {
            let done = match *self {
                Self::Diff { ref numbers, .. } => return diff(&versions, ledger, numbers),
                Self::History(_) => ledger.versions.iter().rev().map(describe).collect::<Vec<_>>().join("\n\n") + "\n",
                Self::Promote { number, share, .. } => format!("Promoted version {}.", ledger.promote(number, share)?),
                Self::Rollback(_) => format!("Rolled back version {}.", ledger.roll_back(&workspace)?),
                Self::Disable(Numbered { number, .. }) => {
                    ledger.set_disabled(number, true).map(|()| "Disabled.")?.into()
                }
                Self::Enable(Numbered { number, .. }) => {
                    ledger.set_disabled(number, false).map(|()| "Enabled.")?.into()
                }
                Self::Bind(Numbered { number, .. }) => ledger.bind(&workspace, number).map(|()| "Bound.")?.into(),
                Self::Unbind(_) => ledger.unbind(&workspace).map(|()| "Undid the latest binding.")?.into(),
            };
            let record = versions.record(ledger, &workspace);
            Ok((record, format!("{done}\n{}", rollout_summary(config, &versions, ledger))))
        })
    }
}

fn rollout_summary(config: &Config, versions: &Versions, ledger: &Ledger) -> String {
    let usual = ledger.current();
    let in_file = ledger.in_file;
    let mut lines = vec![match ledger.rollout() {
        Some(new) => {
            format!("Version {} serves {}% of new sessions, and version {usual} the rest.", new.version, new.share)
        }
        None => format!("Version {usual} serves new sessions."),
    }];
    let bound = ledger.bound(&config.workspace.to_string_lossy());
    if let Some(number) = bound {
        lines.push(format!("This project is bound to version {number}."));
    }
    let digest = |number| ledger.get(number).ok().map(|version| &version.digest);
    if in_file != usual && digest(in_file) == digest(usual) {
        lines
            .push(format!("The skill's folder holds the files of version {in_file}. Any edit of them serves at once."));
    } else if in_file != usual {
        let path = config.home.show(&versions.path(usual));
        lines.push(format!("SKILL.md holds version {in_file}. To edit or share version {usual}, copy {path} over it."));
    }
    lines.join("\n")
}

fn diff(versions: &Versions, ledger: &Ledger, numbers: &[u32]) -> Result<(Value, String), String> {
    let (from, to) = if let [from, to] = *numbers { (Some(from), Some(to)) } else { (None, numbers.last().copied()) };
    let difference = versions.difference(ledger, from, to)?;
    let from = difference.from;
    let to = ledger.get(difference.to)?;
    let diff = &difference.diff;
    let label = from.map_or("nothing".to_owned(), |from| format!("version {from}"));
    let shown = crate::system::text::reveal(diff.trim_end());
    let text = format!("{}\n\n--- {label}\n+++ version {}\n{shown}", describe(to), to.number);
    Ok((json!(difference), text))
}
