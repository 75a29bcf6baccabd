//! Merging a worktree's files and commits in repositories that are not simple.

use super::*;
use crate::*;

const ROOT: &str = "../.kongming/worktrees/w/work";

/// Gives the session `w` a worktree with the file `keep.md`, and runs a shell line there as the user.
fn work_in_worktree(rig: &Rig, line: &str) {
    run(rig, [write("keep.md", ""), say("Done.")], &["--worktree", "--session-id", "w"], 0);
    sh(rig, &format!("cd {ROOT}; {line}"));
}

/// Every file with its mode and content, and where every link leads.
fn listing(rig: &Rig, folder: &str) -> String {
    let files = "-name .git -prune -o -type f -printf '%p %m ' -exec cksum {} \\; -o -type l -printf '%p -> %l\\n'";
    sh(rig, &format!("cd {folder}; find . {files} | LC_ALL=C sort | od -c"))
}

#[test]
fn the_workspace_ends_up_with_the_worktrees_bytes() {
    let cases = [
        // Git would convert these line ends.
        (
            "git config core.autocrlf input; printf 'a\\r\\nb\\r\\n' > dos.txt; git add -A; git commit -qm dos",
            "printf 'c\\r\\n' >> dos.txt",
        ),
        ("echo a > private.txt; chmod 600 private.txt", "echo b >> private.txt; chmod +x price.py"),
        ("true", "echo a > \"$(printf '\\326\\320\\316\\304.txt')\"; ln -s price.py link.py"),
        (
            "mkdir folder; echo a > folder/a",
            "rm -r folder price.py; echo a > folder; mkdir price.py; echo b > price.py/b",
        ),
        (
            "git init -q ../lib; cd ../lib; echo a > a; git add a; git commit -qm a; cd -; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib",
            "echo b >> lib/a",
        ),
        ("echo out/ > .gitignore; echo a > old.csv; touch -t 202001010000 old.csv", "mkdir out; mv old.csv out/"),
        ("echo build/ > .gitignore", "mkdir build; echo a > build/report.PDF"),
    ];
    for (set_up, work) in cases {
        let rig = project("*");
        sh(&rig, set_up);
        work_in_worktree(&rig, work);
        assert_eq!(rig.run(&["worktree", "merge", "--json"]).exits(0).json()["left"], json!([]), "{work}");
        assert_eq!(listing(&rig, "."), listing(&rig, ROOT), "{work}");
        rig.run(&["worktree", "remove", "w"]).exits(0);
    }
}

#[test]
fn a_repository_that_was_made_in_the_worktree_keeps_its_history() {
    let rig = project("*");
    work_in_worktree(&rig, "git init -q new; cd new; echo a > a; git add a; git commit -qm inner");
    rig.run(&["worktree", "merge"]).exits(0);
    assert_eq!(sh(&rig, "cd new; git status --porcelain; git log --format=%s"), "inner");
}

#[test]
fn secrets_and_ignored_files_of_the_user_are_never_lost_or_committed() {
    let rig = project("*");
    rig.put(".gitignore", "data/\n");
    rig.put(".env", "TOKEN=tracked\n");
    sh(
        &rig,
        "git add -A; git commit -qm secret; mkdir data; echo a > data/only; echo a > data/both; echo TOKEN=new > .env.local",
    );
    work_in_worktree(
        &rig,
        "test -L .env; git add -A; git commit -qm all; rm -r data .env; mkdir data; echo theirs > data/both",
    );
    sh(&rig, "echo mine > data/both");

    assert_eq!(rig.run(&["worktree", "merge", "--json"]).exits(0).json()["left"], json!(["data/both"]));
    assert_eq!(
        sh(&rig, "git show --format= --name-only; cat .env .env.local data/*"),
        "keep.md\nTOKEN=tracked\nTOKEN=new\nmine\na"
    );
    rig.run(&["worktree", "remove", "w"]).exits(1).says("not merged");
}

#[test]
fn commits_wait_until_the_workspace_can_take_them() {
    let cases = [
        ("git checkout -q -b older HEAD~", "lacks the commit", "git checkout -q main"),
        ("git bisect start", "in the middle of a bisection", "git bisect reset"),
        ("touch .git/index.lock", "index.lock", "rm .git/index.lock"),
    ];
    for (hinder, why, resolve) in cases {
        let rig = project("*");
        sh(&rig, "git commit -q --allow-empty -m second");
        work_in_worktree(&rig, "git add -A; git commit -qm third");
        sh(&rig, hinder);
        rig.run(&["worktree", "merge"]).exits(1).says(why).says("kongming worktree merge w");
        assert!(!rig.has("keep.md"));
        sh(&rig, resolve);
        rig.run(&["worktree", "merge"]).exits(0);
        assert_eq!(sh(&rig, "git status --porcelain; git log -1 --format=%s"), "third");
    }
}

#[test]
fn an_agent_in_a_worktree_leaves_the_stash_and_the_installed_packages_alone() {
    let rig = project("*");
    rig.put("node_modules/a/index.js", "original\n");
    sh(&rig, "echo mine >> Makefile; git stash -q");
    let replies = [shell("git stash pop"), shell("git stash list; echo more >> node_modules/a/index.js"), say("Done.")];
    run(&rig, replies, &["--worktree"], 0);
    let results = rig.model.last().results();
    assert_has!(results[0], "changes the stash");
    assert_has!(results[1], "stash@{0}");
    assert_eq!(rig.read("node_modules/a/index.js"), "original\n");
}

#[test]
fn a_worktree_in_use_is_not_removed() {
    let rig = project("*");
    rig.model.script([stall("wait")]);
    let child = rig.start(&["run", "go", "--worktree", "--session-id", "w"]);
    wait_for("the request", || (rig.model.count() == 1).then_some(()));
    rig.run(&["worktree", "remove", "w", "--force"]).exits(1).says("End its session first");
    signal(&child, rustix::process::Signal::KILL);
    Ran::of(child);
    rig.run(&["worktree", "remove", "w"]).exits(0);
    assert_tidy(&rig);
}

#[test]
fn a_sub_agents_patch_applies_to_binary_and_crlf_files() {
    let rig = project("*");
    rig.put("dos.txt", "a\r\nb\r\n");
    rig.put("large.bin", vec![0; 3 << 20]);
    let line =
        "printf 'c\\r\\n' >> dos.txt; echo x >> large.bin; echo a > '新 文件.py'; rm Makefile; chmod +x price.py";
    let spawn = call("spawn_subagent", json!({"prompt": "go", "worktree": true}));
    run(&rig, [spawn, shell(line), say("Changed."), say("Done.")], &[], 0);
    assert_has!(rig.model.last().results()[0], "git apply", "5 files changed");

    sh(&rig, &format!("cp -a . ../expected; git apply .git/kongming-patches/*; cd ../expected; {line}"));
    assert_eq!(listing(&rig, "."), listing(&rig, "../expected"));
}
