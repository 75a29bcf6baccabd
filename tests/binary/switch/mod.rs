//! What people have made for other agents works here unchanged.

mod commands;
mod conversations;
mod hooks;
mod instructions;
mod keys;
mod plugins;
mod rules;
mod servers;

use crate::support::*;

fn trust(rig: &Rig) {
    rig.run(&["trust", "--yes"]).exits(0);
}

/// What `doctor` says of other agents' files.
fn survey(rig: &Rig) -> String {
    let report = rig.run(&["doctor"]).out;
    report.lines().filter(|line| line.contains(" foreign ")).collect::<Vec<_>>().join("\n")
}

fn shell(rig: &Rig, line: &str) -> String {
    let mut command = std::process::Command::new("sh");
    let identity =
        ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "a"));
    let output =
        command.args(["-ec", line]).current_dir(&rig.work).env_clear().envs(&rig.env).envs(identity).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
