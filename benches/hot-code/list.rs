//! The task, and the linker script that names what it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::*;

pub fn write_script(binary: &str, script_path: &str) {
    let binary = std::fs::canonicalize(binary).unwrap();
    let symbols = String::from_utf8(Command::new("nm").arg(&binary).output().unwrap().stdout).unwrap();
    // Functions with the same code share an address.
    let mut functions: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for line in symbols.lines() {
        if let [address, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] {
            functions.entry(u64::from_str_radix(address, 16).unwrap()).or_default().push(name);
        }
    }

    let mut rig = Rig::new();
    rig.env.retain(|name, _| !name.starts_with("KONGMING_EVOLUTION"));
    std::fs::remove_dir(rig.work.join(".git")).unwrap();
    assert!(Command::new("git").args(["init", "-q"]).current_dir(&rig.work).status().unwrap().success());
    let mut entered = BTreeSet::new();
    // The first run makes the home's files, and the second finds them.
    for _ in 0..2 {
        let shell = |step| call("run_shell", json!({"command": format!("echo \"a\"-$((1 + {step})) | cat && ls")}));
        let read = |step| call("read_file", json!({"path": rig.put(format!("{step}.txt"), "one\n".repeat(20))}));
        rig.model.script((0..20).map(shell).chain((0..20).map(read)).chain([say("done")]));
        let mut run = Command::new(&binary);
        run.args(["run", "go"]).args(ALLOW).env_clear().envs(&rig.env).current_dir(&rig.work);
        run.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        entered.extend(crate::trace::entered(run, functions.keys().copied()));
    }

    // The compiler puts each function in a section that is named for it. The hash at the end of a name is enough to pick
    // it out, and what follows a dot differs from one link to the next.
    let mut patterns = BTreeSet::new();
    for symbol in entered.iter().flat_map(|address| &functions[address]) {
        patterns.insert(match symbol.rsplit_once("17h").filter(|_| symbol.starts_with("_ZN")) {
            Some((_, hash)) => format!(".text*17h{}*\n", hash.split('.').next().unwrap()),
            None => format!(".text*.{symbol}\n"),
        });
    }
    let patterns: String = patterns.into_iter().collect();
    let script = format!("SECTIONS {{ .text.hot : {{\n*(\n{patterns})\n}} }} INSERT BEFORE .text;\n");
    std::fs::write(script_path, script).unwrap();
    println!("Listed {} functions.", entered.len());
}
