//! Fuzz target: any text as a shell line and as a rule. The line is judged, and never run.

use std::sync::OnceLock;

use super::decision::{Decision, ExaminedCall, Policy};
use super::permissions::Grant;
use super::places::Places;
use crate::config::{ApprovalMode, Config, Rule, SandboxMode};
use crate::kernel::{Access, Confinement, Verdict};
use crate::system::process::{Network, Sandbox};

pub fn verdict(line: &str, rule: &str, config: &Config) {
    static FIXTURE: OnceLock<(Places, Sandbox)> = OnceLock::new();
    let sandbox = || Sandbox::new(config.workspaces(), config.home.user.clone(), Vec::new(), Network::On);
    let (places, sandbox) = FIXTURE.get_or_init(|| (Places::new(config), sandbox()));
    let access = Access::Command { line: line.to_owned(), cwd: config.cwd.clone(), asked: Confinement::Sandboxed };
    let call = ExaminedCall::examine("run_shell", &access, places);
    let judge = |mode, allow: &[Rule], deny: &[Rule]| {
        let policy = Policy {
            mode,
            ask_for_reads: false,
            allow_private: false,
            sandbox_mode: SandboxMode::Auto,
            network: crate::config::NetworkAccess::On,
            sandbox,
            has_sandbox: true,
            places,
            allow: allow.iter().cloned().map(Grant::from).collect(),
            ask: &[],
            deny: deny.to_vec(),
        };
        let (Decision::Made(ruling) | Decision::ForJudge(ruling)) = policy.decide(&call);
        ruling
    };

    let bare = judge(ApprovalMode::Interactive, &[], &[]);
    assert!(bare.verdict != Verdict::Allow || bare.confinement == Confinement::ReadOnly);
    let offered: Vec<Rule> = bare.rules.iter().map(|rule| rule.parse().unwrap()).collect();
    if !offered.is_empty() {
        assert_eq!(judge(ApprovalMode::Interactive, &offered, &[]).verdict, Verdict::Allow, "{:?}", bare.rules);
    }
    let Ok(rule) = rule.parse().map(|rule| [rule]) else { return };
    assert!(judge(ApprovalMode::AutoAllow, &[], &rule).verdict >= judge(ApprovalMode::AutoAllow, &[], &[]).verdict);
    assert!(bare.verdict != Verdict::Deny || judge(ApprovalMode::Interactive, &rule, &[]).verdict == Verdict::Deny);
}
