//! macOS: Seatbelt, through the system's `sandbox-exec`. Other systems have no such program, and no sandbox.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::profile::Profile;
use crate::system::process::child::{Invocation, Process};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// Of two rules that match, the later one holds.
const BASE: &str = r#"(version 1)(allow default)
(deny file-write*)(allow file-write* (literal "/dev/null") (regex #"^/dev/(fd/|ttys|ptmx|dtracehelper)"))
(deny signal)(allow signal (target same-sandbox))
(deny process-info*)(allow process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny appleevent-send)(deny lsopen)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.dnssd.service"))
(deny network*)
"#;
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// Seatbelt itself knows which processes share a sandbox.
#[derive(Default)]
pub struct Started {}

pub fn is_available() -> bool {
    Path::new(SANDBOX_EXEC).exists()
}

pub fn can_hide_in_writable_folders() -> bool {
    true
}

pub fn spawn(mut invocation: Invocation, profile: Profile, _: &Arc<Started>) -> io::Result<Process> {
    let (policy, paths) = policy(&profile);
    let mut argv = vec![OsString::from(SANDBOX_EXEC), "-p".into(), policy.into()];
    for (number, path) in paths.iter().enumerate() {
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        argv.extend(["-D".into(), parameter]);
    }
    invocation.argv.splice(..0, argv);
    invocation.spawn()
}

fn each<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> impl Iterator<Item = &'p Path> {
    paths.into_iter().map(PathBuf::as_path)
}

/// Paths go in as parameters, so that no folder's name is read as policy.
fn policy(profile: &Profile) -> (String, Vec<&Path>) {
    let mut policy = BASE.to_owned();
    let mut paths = Vec::new();
    // Unlike a new file, a Unix socket in the temporary folder is often another program's, such as ssh-agent's.
    let is_temporary = |path: &Path| path.starts_with("/private/tmp") || path.starts_with("/private/var/folders");
    // Rules go by path, so a hidden file must not be moved along with its folder.
    let above_hidden =
        profile.hidden.iter().flat_map(|path| path.ancestors().skip(1)).filter(|it| profile.is_writable(it));
    let rules: [(&str, Vec<&Path>); 5] = [
        ("allow file-write* (subpath {})", each(&profile.writable).collect()),
        ("allow network* (subpath {})", each(&profile.writable).filter(|path| !is_temporary(path)).collect()),
        ("deny file-write* (subpath {})", each(&profile.closed).collect()),
        ("deny file-write-unlink (literal {})", each(&profile.protected.pinned).chain(above_hidden).collect()),
        ("deny file-read-data file-write* (subpath {})", each(&profile.hidden).collect()),
    ];
    for (rule, rule_paths) in rules {
        for path in rule_paths {
            policy += &format!("({})\n", rule.replace("{}", &format!("(param \"P{}\")", paths.len())));
            paths.push(path);
        }
    }
    if let Some(closed) = &profile.closed_ports {
        policy += LOOPBACK;
        policy.extend(closed.iter().map(|port| format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n")));
    }
    (policy, paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_file_is_closed_after_its_folder_was_opened_and_no_path_is_policy() {
        let (work, secret) = (PathBuf::from("/w\")(allow default"), PathBuf::from("/w/.env"));
        let profile = Profile { writable: vec![work.clone()], hidden: vec![secret.clone()], ..Profile::default() };
        let (offline, paths) = policy(&profile);
        assert_eq!(paths, [&work, &work, &secret]);
        assert!(offline.ends_with("(deny file-read-data file-write* (subpath (param \"P2\")))\n"), "{offline}");
        assert!(!offline.contains("/w") && !offline.contains("localhost"));
        let online = policy(&Profile { closed_ports: Some(vec![7890]), ..profile }).0;
        assert!(online.ends_with("(deny network-outbound (remote ip \"localhost:7890\"))\n"), "{online}");
    }
}
