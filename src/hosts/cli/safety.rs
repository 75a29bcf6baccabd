//! `kongming safety check`: what the gate would say to a command. It runs nothing and asks no model.

use clap::{Args, Subcommand};
use serde_json::json;

use super::permissions::{saved_rules, warn_of_unmatched_rules};
use crate::agent::Safeguards;
use crate::agent::safety::Gate;
use crate::config::Config;
use crate::config::flags::GateFlags;
use crate::config::flags::LocationFlags;
use crate::kernel::{Access, Approval, ApprovalRequest, Confinement, History, SessionId, Verdict};
use crate::system::console;

#[derive(Args)]
pub struct Safety {
    #[command(subcommand)]
    action: Action,
}

impl Safety {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let Action::Check(check) = self.action;
        check.execute().await
    }
}

#[derive(Subcommand)]
enum Action {
    /// Explain the verdict on a shell command or a file, without running or touching it
    Check(Check),
}

#[derive(Args)]
pub struct Check {
    /// The whole command, in quotes, or a path
    command: String,
    /// Judge a read of this path by a file tool
    #[arg(long)]
    read: bool,
    /// Judge a write to this path by a file tool
    #[arg(long, conflicts_with = "read")]
    write: bool,
    /// Also apply the rules saved for this session
    #[arg(long, value_name = "ID")]
    session_id: Option<SessionId>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    place: LocationFlags,
}

impl Check {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut overrides = self.place.overrides();
        self.gate.add_to(&mut overrides);
        let config = Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }
        warn_of_unmatched_rules(&config, &saved_rules(&config, self.session_id.as_ref()));
        let Safeguards { mode, sandbox, recorder } = Safeguards::new(&config);
        let gate = Gate::new(
            &config,
            mode,
            sandbox,
            recorder.clone(),
            Err("a model would judge it, and ask if it is not sure".to_owned()),
        );
        let session_id = self.session_id.unwrap_or_else(SessionId::random);
        recorder.hide(gate.secret_filter(&session_id));
        let path = || crate::system::fs::resolve_loosely(self.command.as_ref(), &config.cwd, &config.home.user);
        let (tool, access) = match (self.read, self.write) {
            (true, _) => ("read_file", Access::Read(path())),
            (_, true) => ("write_file", Access::Write(path())),
            _ => (
                "run_shell",
                Access::Command { line: self.command, cwd: config.cwd.clone(), asked: Confinement::Sandboxed },
            ),
        };
        let ruling = gate
            .decide(ApprovalRequest {
                tool,
                access: &access,
                arguments: &json!({}),
                session_id: &session_id,
                history: &History::default(),
                grants: &[],
            })
            .await;
        let sandboxed = ruling.verdict != Verdict::Deny && ruling.confinement != Confinement::Free;
        if self.json {
            console::json(
                &json!({"verdict": ruling.verdict, "reason": ruling.reason, "rules": ruling.rules, "sandboxed": sandboxed}),
            )?;
            return Ok(0);
        }
        let more = match ruling.verdict {
            Verdict::Ask if !ruling.rules.is_empty() => {
                format!(" This would let it pass: {}", ruling.rules.join(" and "))
            }
            Verdict::Allow if tool == "run_shell" => {
                format!(" It would run {} the sandbox.", if sandboxed { "in" } else { "outside" })
            }
            _ => String::new(),
        };
        console::line(&format!("{}: {}.{more}", ruling.verdict, ruling.reason))?;
        Ok(0)
    }
}
