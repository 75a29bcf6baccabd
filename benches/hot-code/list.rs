//! The task, and the linker script that names what it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use object::{Object, ObjectSymbol, SymbolKind};
use serde_json::json;

use crate::sections::{self, Sections};
use crate::support::*;

pub fn write_script(binary: &str, object_path: &str, script_path: &str) {
    let binary = std::fs::canonicalize(binary).unwrap();
    let content = std::fs::read(&binary).unwrap();
    let file = object::File::parse(&*content).unwrap();
    // Functions with the same code share an address.
    let mut functions: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition()) {
        functions.entry(symbol.address()).or_default().push(symbol.name().unwrap());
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

    let names = entered.iter().flat_map(|address| &functions[address]).copied().collect();
    let Sections { code, constants } = sections::find(names, &std::fs::read(object_path).unwrap());
    println!("Listed {} functions and {} constants.", entered.len(), constants.len());
    std::fs::write(script_path, group(".text", code) + &group(".rodata", constants)).unwrap();
}

/// The command that puts these input sections side by side, ahead of the other ones of their kind.
fn group(kind: &str, sections: BTreeSet<String>) -> String {
    let sections = Vec::from_iter(sections).join("\n");
    format!("SECTIONS {{ {kind}.hot : {{\n*(\n{sections}\n)\n}} }} INSERT BEFORE {kind};\n")
}
