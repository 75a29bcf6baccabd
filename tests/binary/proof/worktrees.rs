//! `--worktree`, and the dependencies that any worktree gets.

use super::*;
use crate::*;

const IN_WORKTREE: [&str; 3] = ["--worktree", "--session-id", "w.1"];

#[test]
fn a_sessions_commits_and_uncommitted_work_come_home() {
    for has_moved_on in [false, true] {
        let rig = project("+");
        rig.put(".gitignore", "out/\n");
        rig.put("mine.txt", "uncommitted");
        let commit = shell(
            "git commit -qm fix price.py; mkdir out; echo chart > out/chart.svg; echo x > 'new file.py'; rm Makefile",
        );
        run(&rig, [operator("+", "*"), commit, say("Done.")], &IN_WORKTREE, 0);
        assert_eq!(sh(&rig, "git status --porcelain; git log --format=%s"), "?? .gitignore\n?? mine.txt\nstart");
        rig.run(&["worktree", "remove", "w.1"]).exits(1).says("--force");

        // A resumed session is in its worktree again, with no flag.
        run(&rig, [shell("echo y >> 'new file.py'"), say("Done.")], &["--resume-last"], 0);
        if has_moved_on {
            sh(&rig, "touch later.py; git add later.py; git commit -qm later");
        }
        let merged = rig.run(&["worktree", "merge", "--json"]).exits(0).json();
        assert_eq!((merged["files"].as_array().unwrap().len(), &merged["commits"]), (4, &json!(1)));
        assert_eq!(sh(&rig, "git status --porcelain"), " D Makefile\n?? .gitignore\n?? mine.txt\n?? \"new file.py\"");
        let history = if has_moved_on { "Merge kongming/w%2E1\nfix\nlater\nstart" } else { "fix\nstart" };
        assert_eq!(sh(&rig, "git log --format=%s | LC_ALL=C sort"), history);
        assert_eq!([rig.read("new file.py"), rig.read("out/chart.svg")], ["x\ny\n", "chart\n"]);

        assert_has!(rig.run(&["worktree", "merge"]).exits(0).out, "nothing new");
        rig.run(&["worktree", "remove", "w.1"]).exits(0);
        assert_tidy(&rig);
    }
}

#[test]
fn a_conflict_changes_nothing_and_its_advice_works() {
    let rig = project("+");
    run(&rig, [operator("+", "*"), write("other.py", ""), say("Done.")], &IN_WORKTREE, 0);
    sh(&rig, "sed -i.bak 's/[+]/-/' price.py; rm price.py.bak; git commit -qam mine");
    rig.run(&["worktree", "merge"]).exits(1).says("the same lines of price.py");
    assert_eq!(sh(&rig, "git status --porcelain"), "");

    sh(
        &rig,
        "cd ../.kongming/worktrees/w.1/work; git add -A; git commit -qm theirs; git merge -q -X ours main -m both",
    );
    rig.run(&["worktree", "merge"]).exits(0);
    assert_eq!(sh(&rig, "git status --porcelain; git log -1 --format=%s; grep -c '[*]' price.py"), "both\n1");
}

#[test]
fn a_chat_merges_with_a_command_and_leaves_no_empty_worktree() {
    let rig = project("+");
    rig.model.script([operator("+", "*"), say("all-done")]);
    let terminal = Terminal::open(&rig, "kongming cli --worktree --approval auto_allow");
    terminal.see("This session works in the worktree").enter("fix it").see("`make test` passed").idle();
    assert_has!(rig.read("price.py"), "count + each");
    terminal.enter("/merge").see("Files: 1. Commits: 0.").idle().enter("/quit").see("--session-id");
    wait_for("the worktree to go", || (sh(&rig, "git branch | wc -l").trim() == "1").then_some(()));
    assert_has!(rig.read("price.py"), "count * each");
    rig.run(&["undo"]).exits(0);
    assert_eq!(sh(&rig, "git status --porcelain"), "");
}

/// What a command prints in a sub-agent's worktree.
fn in_a_childs_worktree(rig: &Rig, line: &str) -> String {
    let spawn = call("spawn_subagent", json!({"prompt": "test it", "worktree": true}));
    let result = run(rig, [spawn, shell(line), say("Tested."), say("Done.")], &[], 0);
    assert_eq!(result["receipt"], Value::Null);
    rig.model.requests()[2].results().remove(0)
}

#[test]
fn python_in_a_worktree_has_the_packages_and_imports_the_worktrees_code() {
    // An editable install is a .pth file, and a console script names its environment's Python.
    for (venv, is_activated) in [(".venv", false), ("my env", true), ("../outside", true)] {
        let mut rig = Rig::new();
        rig.put("src/shop.py", "WHERE = 'original'\n");
        commit_all(&rig);
        sh(&rig, &format!("python3 -m venv --without-pip '{venv}'"));
        let root = rig.work.join(venv).canonicalize().unwrap();
        let site = sh(&rig, &format!("ls -d '{}'/lib/python*/site-packages", root.display()));
        rig.put(format!("{site}/shop.pth"), format!("{}\n", rig.work.join("src").display()));
        rig.put(format!("{site}/installed/__init__.py"), "NAME = 'installed'\n");
        let start = format!("#!/bin/sh\n'''exec' '{}/bin/python' \"$0\" \"$@\"\n' '''\n", root.display());
        let start = if venv.contains(' ') { start } else { format!("#!{}/bin/python\n", root.display()) };
        rig.put(root.join("bin/where"), format!("{start}import installed, shop\nprint(installed.NAME, shop.WHERE)\n"));
        sh(&rig, &format!("chmod +x '{venv}/bin/where'"));
        if is_activated {
            rig.set("PATH", &format!("{}:{}", root.join("bin").display(), rig.env["PATH"]));
        }

        let program = if is_activated { "where" } else { ".venv/bin/where" };
        let printed = in_a_childs_worktree(
            &rig,
            &format!("echo \"WHERE = 'copy'\" > src/shop.py; {program}; git status --porcelain -uno"),
        );
        assert_eq!(printed, "installed copy\n M src/shop.py", "{venv}");
        assert_tidy(&rig);
    }
}

#[test]
fn a_worktree_has_node_modules_whose_own_packages_are_the_worktrees() {
    let rig = Rig::new();
    rig.put(".gitignore", "node_modules\ngenerated.js\n.env\nbuild/\n");
    rig.put("packages/core/index.js", "original\n");
    rig.put("build/tracked.js", "tracked\n");
    sh(&rig, "git init -q; git add -f build/tracked.js");
    commit_all(&rig);
    rig.put("generated.js", "generated\n");
    rig.put("build/stale.js", "stale\n");
    rig.put(".env", "TOKEN=hidden-value\n");
    rig.put("node_modules/runner/cli.sh", "#!/bin/sh\ncat node_modules/@shop/core/index.js generated.js build/*\n");
    sh(
        &rig,
        "cd node_modules; chmod +x runner/cli.sh; mkdir .bin @shop; ln -s ../runner/cli.sh .bin/runner; ln -s ../../packages/core @shop/core",
    );

    let line = "echo copy > packages/core/index.js; node_modules/.bin/runner; grep -Rs hidden-value . || true";
    assert_eq!(in_a_childs_worktree(&rig, line), "copy\ngenerated\ntracked");
    assert_tidy(&rig);
}

#[test]
fn a_stored_worktree_record_opens_and_a_newer_one_is_left_alone() {
    let rig = project("+");
    let record = include_str!("../../fixtures/worktree-v1.json").replace("/project", rig.work.to_str().unwrap());
    let file = rig.put(rig.home.join("worktrees/old/worktree.json"), &record);
    let listed = rig.run(&["worktree", "list", "--json"]).exits(0).json();
    assert_eq!((&listed[0]["session_id"], &listed[0]["branch"]), (&json!("old"), &json!("kongming/old")));
    rig.run(&["run", "go", "--session-id", "old"]).exits(2).says("kongming worktree remove old");

    rig.put(&file, record.replace("\"version\": 1", "\"version\": 2"));
    rig.run(&["worktree", "remove", "old", "--force"]).exits(1).says("newer");
    assert!(file.exists());
}
