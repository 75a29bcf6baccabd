//! A team's server and its members.

use std::path::PathBuf;

use serde_json::json;

use super::{Caller, Rig, Site, texts};

pub const PASSWORD: &str = "a long password";

pub fn with_accounts(names: &[&str]) -> Rig {
    let mut rig = Rig::new();
    // A socket's path has to be short.
    rig.env.remove("TMPDIR");
    names.iter().for_each(|name| drop(rig.pipe(&["team", "add", name], PASSWORD).exits(0)));
    rig
}

pub fn start(rig: &Rig) -> Option<Site> {
    start_with(rig, &[])
}

/// `None` where the machine allows no sandbox.
pub fn start_with(rig: &Rig, flags: &[&str]) -> Option<Site> {
    let trial = "--unshare-all --ro-bind / / --proc /proc true";
    if std::process::Command::new("bwrap").args(trial.split(' ')).output().is_ok_and(|ran| ran.status.success()) {
        return Some(Site::start(rig, &[&["--team"], flags].concat()));
    }
    rig.run(&["serve", "--team", "--port", "0"]).exits(2).says("a team needs a working sandbox");
    None
}

pub fn member(site: &Site, name: &str) -> Caller {
    site.log_in(json!({"name": name, "password": PASSWORD}))
}

pub fn folder(rig: &Rig, name: &str) -> PathBuf {
    let all = rig.run(&["team", "--json"]).json();
    all.as_array().unwrap().iter().find(|account| account["name"] == name).unwrap()["folder"].as_str().unwrap().into()
}

/// What a command prints when the member types it, which no gate of ours checks.
pub fn shell(member: &Caller, command: &str) -> String {
    texts(&member.turn(&member.thread(json!({})), &format!("!{command}")), "check.end").concat()
}

/// The prefix under which Node is installed, which a member has to be able to read.
pub fn node_folder() -> String {
    which::which("node").unwrap().canonicalize().unwrap().ancestors().nth(2).unwrap().display().to_string()
}
