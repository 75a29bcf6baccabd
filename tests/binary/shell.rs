//! Commands: nothing hangs, floods, leaks a key or outlives kongming.

use serde_json::json;

use crate::support::*;
use crate::*;

fn shell(rig: &Rig, command: &str) -> String {
    rig.tool("run_shell", json!({"command": command}))
}

/// Starts sleepers that stay in the group, leave it, and (on Linux) leave the session, noting their pids.
const TREE: &str = "sleep 300 & echo $! >> p; set -m; sleep 300 & echo $! >> p; set +m
    if command -v setsid >/dev/null; then (setsid sleep 300 & echo $! >> p); fi; mv p pids";

fn wait_until_the_tree_has_ended(rig: &Rig) {
    assert!(rig.read("pids").lines().count() >= 2);
    wait_for("the commands to end", || (!rig.read("pids").lines().any(is_alive)).then_some(()));
}

#[test]
fn output_keeps_its_order_and_a_failure_says_how() {
    let rig = Rig::new();
    assert_eq!(shell(&rig, "echo one; echo two >&2; echo three; exit 7"), "one\ntwo\nthree\n[exit code 7]");
    assert_eq!(shell(&rig, "true"), "[no output]");
    assert_eq!(shell(&rig, r"printf '\033[31mred\033[0m\r\n10%%\r100%%\n'"), "red\n100%");
    assert_has!(rig.tool("run_shell", json!({"command": "pwd", "cwd": "nowhere"})), "does not exist");
    assert_has!(
        rig.tool("run_shell", json!({"command": "pwd", "cwd": "~", "timeout": 1e300})),
        rig.user.to_str().unwrap()
    );
    assert_eq!(
        shell(&rig, r"for n in $(seq 900); do printf 'got %s, 3 MB/s\r' $n; done; printf '\r\033[K\ndone'"),
        "got 900, 3 MB/s\ndone"
    );
    assert_eq!(shell(&rig, r"printf 'a\0id,n\r1,x\r'"), "a\nid,n\n1,x");
    rig.put("legacy", gbk("编译失败：找不到文件\n"));
    assert_eq!(shell(&rig, "cat legacy"), "编译失败：找不到文件");
}

#[test]
fn there_is_no_terminal_input_pager_or_editor_to_wait_for() {
    let rig = Rig::new();
    rig.model.script([
        call(
            "run_shell",
            json!({"command": "cat; read -r x < /dev/tty || echo no-tty; echo $PAGER $GIT_PAGER $EDITOR"}),
        ),
        say("over"),
    ]);
    Terminal::open(&rig, "kongming run go --approval auto_allow").see("EXIT=0");
    assert_has!(rig.model.last().results()[0], "no-tty\ncat cat false");
}

#[test]
fn a_command_sees_no_key() {
    let mut rig = Rig::new();
    rig.set("DEEPSEEK_API_KEY", "sk-unused-preset-1");
    rig.set("MY_OWN", "visible");
    rig.put(rig.home.join(".env"), "SEARCH_TOKEN=from-the-file-1\n");
    let environment = shell(&rig, "env");
    assert_has!(environment, "MY_OWN=visible");
    assert_lacks!(environment, "SCRIPTED_KEY", "DEEPSEEK_API_KEY", "SEARCH_TOKEN");
}

#[test]
fn a_flood_keeps_its_head_and_tail_in_whole_characters() {
    let rig = Rig::new();
    let flood = shell(&rig, "echo HEAD; yes 0123456789 | head -c 30000000; echo TAIL");
    assert!(flood.starts_with("HEAD\n") && flood.ends_with("TAIL") && flood.len() < 31_000);
    assert_has!(flood, "bytes are left out here");
    for shift in 0..3 {
        rig.put("wide", format!("{0}{1}{0}", "#".repeat(shift), "益州疲弊".repeat(9000)));
        let cut = shell(&rig, "cat wide");
        assert!(cut.lines().filter(|line| line.contains("益州疲弊")).count() == 2 && !cut.contains('\u{fffd}'));
    }
}

#[test]
fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    let rig = Rig::new();
    let still_running =
        "for i in $(seq 200); do ps -o stat= -p $(paste -sd, pids) | grep -qv Z || exit 0; sleep 0.1; done; exit 1";
    let results = rig.results([
        call("run_shell", json!({"command": format!("trap '' TERM; {TREE}; printf so-far; wait"), "timeout": "1.5"})),
        call("run_shell", json!({"command": still_running})),
    ]);
    assert_has!(results[0], "so-far\n[timed out after 1.5 s");
    assert_eq!(results[1], "[no output]");
}

#[test]
fn a_child_that_clears_its_environment_ends_with_a_killed_kongming() {
    let rig = Rig::new();
    let hide = "env -i sh -c 'echo $$ > new; mv new pid; exec sleep 300' & wait";
    // The commands before it come and go on the watcher's list of groups.
    rig.model.script([
        call("run_shell", json!({"command": "sleep 0.3", "background": true})),
        call("run_shell", json!({"command": "sleep 0.5"})),
        call("run_shell", json!({"command": hide})),
    ]);
    let child = rig.start(&["run", "go", "--approval", "auto_allow"]);
    wait_for("the command", || rig.has("pid").then_some(()));
    let pid = rig.read("pid");
    assert!(is_alive(pid.trim()));
    signal(&child, rustix::process::Signal::KILL);
    Ran::of(child);
    wait_for("the child's end", || (!is_alive(pid.trim())).then_some(()));
}

#[test]
fn the_shell_is_named_to_commands_and_to_the_model() {
    let mut rig = Rig::new();
    rig.set("SHELL", "/bin/my-own");
    assert_eq!(shell(&rig, "printenv SHELL"), "/bin/my-own");
    rig.env.remove("SHELL");
    assert!(shell(&rig, "printenv SHELL").ends_with("/bash"));
    assert_lacks!(rig.model.last().raw, "not bash");

    rig.set("PATH", "/nowhere");
    assert_eq!(shell(&rig, "echo $0"), "/bin/sh");
    assert_has!(rig.model.last().raw, "with sh as the shell, not bash");
}

#[test]
fn commands_end_however_kongming_does() {
    use rustix::process::Signal;
    for sent in [Signal::KILL, Signal::TERM] {
        let rig = Rig::new();
        rig.model.script([call("run_shell", json!({"command": format!("{TREE}; wait")}))]);
        let child = rig.start(&["run", "go", "--approval", "auto_allow"]);
        wait_for("the command", || rig.has("pids").then_some(()));
        signal(&child, sent);
        Ran::of(child);
        wait_until_the_tree_has_ended(&rig);
    }
    let rig = Rig::new();
    let results = rig.results([
        call("run_shell", json!({"command": TREE})),
        call("run_shell", json!({"command": "kill -0 $(cat pids) && echo alive"})),
    ]);
    assert_eq!(results[1], "alive");
    wait_until_the_tree_has_ended(&rig);
}

#[test]
fn a_background_command_is_polled_fed_and_stopped() {
    let rig = Rig::new();
    let job = |arguments| call("shell_job", arguments);
    let results = rig.results([
        call("run_shell", json!({"command": "read -r name; echo hello $name; exit 3", "background": true})),
        job(json!({"id": 1, "action": "input", "text": "孔明", "wait": 30})),
        job(json!({"id": "1"})),
        call("run_shell", json!({"command": "sleep 300", "background": true})),
        job(json!({"id": 2, "action": "stop"})),
        call("run_shell", json!({"command": "cat; echo closed", "background": true})),
        job(json!({"id": 3, "action": "close", "wait": 30})),
        job(json!({"id": 9})),
    ]);
    assert_has!(results[0], "[job 1 has run for");
    assert_eq!(results[1..3], ["hello 孔明\n[job 1 ended: exit code 3]", "[job 1 ended: exit code 3]"]);
    assert_eq!([&results[4], &results[6]], ["[job 2 ended: stopped]", "closed\n[job 3 ended: exit code 0]"]);
    assert_has!(results[7], "no job 9", "[1, 2, 3]");
}
