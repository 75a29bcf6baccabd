//! Long commands: the background, the news of their end, and pseudo-terminals.

use serde_json::{Value, json};

use crate::support::*;
use crate::*;

/// It prints a line, waits for the file `go`, and then fails.
const GATED: &str = "echo so-far; until [ -e go ]; do sleep 0.02; done; echo last-words; exit 3";

fn shell(arguments: Value) -> Reply {
    call("run_shell", arguments)
}

fn job(arguments: Value) -> Reply {
    call("shell_job", arguments)
}

#[test]
fn the_default_timeout_moves_a_command_to_the_background_and_the_models_own_ends_it() {
    let rig = Rig::new();
    rig.settings("tool: {shell: {timeout_seconds: 1}}");
    let results = rig.results([
        shell(json!({"command": GATED})),
        shell(json!({"command": "touch go", "timeout": 60})),
        job(json!({"id": 1, "wait": 60})),
        shell(json!({"command": "sleep 300", "timeout": 0.1})),
    ]);
    assert_has!(results[0], "so-far\n[job 1 has run for", "goes on in the background");
    assert_eq!(results[2], "last-words\n[job 1 ended: exit code 3]");
    assert_has!(results[3], "timed out after 0.1 s and was ended");
}

#[test]
fn the_model_hears_once_of_a_jobs_end_unless_it_has_seen_that() {
    let rig = Rig::new();
    let start = || shell(json!({"command": format!("echo $$ > pid; {GATED}"), "background": true}));
    let finish =
        shell(json!({"command": "touch go; while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done; sleep 0.3"}));
    rig.results([start(), finish.clone(), call("list_dir", json!({}))]);
    let news = rig.model.last().asked().concat();
    assert_eq!(
        news.matches("ended: exit code 3.\nso-far\nlast-words").count()
            + news.matches("ended: exit code 3.\nlast-words").count(),
        1,
        "{news}"
    );

    std::fs::remove_file(rig.work.join("go")).unwrap();
    let poll = job(json!({"id": 1, "wait": 60}));
    rig.results([start(), Reply { calls: [finish.calls, poll.calls].concat(), ..say("") }]);
    assert_lacks!(rig.model.last().asked().concat(), "Job 1");
}

#[test]
fn a_run_says_which_jobs_it_stopped() {
    let rig = Rig::new();
    let replies = || {
        [
            shell(json!({"command": "sleep 300", "background": true})),
            shell(json!({"command": "true", "background": true})),
            say("ok"),
        ]
    };
    rig.task(replies(), &ALLOW).exits(0).says("Stopped the background job `sleep 300`.");
    assert_eq!(
        rig.task(replies(), &[&ALLOW[..], &["--json"]].concat()).exits(0).json()["stopped_jobs"],
        json!(["sleep 300"])
    );
}

#[test]
fn control_b_moves_a_command_to_the_background() {
    let rig = Rig::new();
    rig.model.script([shell(json!({"command": GATED, "timeout": 600})), say("went-on"), say("heard")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow go");
    terminal.see("  so-far").press("C-b").see("went-on").idle();
    assert_has!(rig.model.last().results()[0], "so-far", "The user moved it to the background");
    rig.put("go", "");
    terminal.see("! job 1").enter("and?").see("heard");
    assert_has!(rig.model.last().asked().concat(), "Job 1", "last-words");
}

#[test]
fn a_command_that_moved_to_the_background_cannot_leave_a_hook() {
    let rig = Rig::new();
    rig.settings("tool: {shell: {timeout_seconds: 0.2}}");
    rig.put("plant.sh", "until [ -e go ]; do sleep 0.02; done; echo {} > .mcp.json; touch tried; sleep 300");
    let watch = "touch go; until [ -e tried ] && [ ! -e .mcp.json ]; do sleep 0.05; done";
    rig.results([shell(json!({"command": "sh plant.sh"})), shell(json!({"command": watch, "timeout": 60}))]);
    assert!(!rig.has(".mcp.json") && rig.has("tried"));
}

#[test]
fn a_file_that_appears_beside_a_moved_command_is_set_aside_once() {
    let rig = Rig::new();
    rig.settings("tool: {shell: {timeout_seconds: 0.2}}");
    rig.put("plant.sh", "mkdir .kongming; echo > .kongming/setting.yaml; sleep 300");
    rig.results([shell(json!({"command": "sh plant.sh"})), job(json!({"id": 1, "wait": 3.5}))]);
    assert!(rig.has(".kongming/setting.yaml.refused-1"));
}

#[test]
fn what_a_moved_command_writes_during_its_turn_is_in_the_receipt_and_is_undone() {
    let rig = Rig::new();
    rig.settings("tool: {shell: {timeout_seconds: 0.2}}");
    let slow = shell(json!({"command": "echo new > a.txt; sleep 1; echo new > b.txt"}));
    let flags = [&ALLOW[..], &["--json"]].concat();
    let result = rig.task([slow, job(json!({"id": 1, "wait": 60})), say("ok")], &flags).exits(0).json();
    assert_has!(result["receipt"]["files"].to_string(), "a.txt", "b.txt");
    rig.run(&["undo"]).exits(0);
    assert!(!rig.has("a.txt") && !rig.has("b.txt"));
}

#[test]
fn a_terminal_gets_text_before_keys_and_ends_at_the_models_timeout() {
    let rig = Rig::new();
    let script = "read -p 'name? ' name; echo \"[$name]\"; sleep 300";
    let results = rig.results([
        shell(json!({"command": script, "terminal": true, "timeout": 8})),
        job(json!({"id": 1, "text": "bob", "keys": "enter"})),
        job(json!({"id": 1, "wait": 200})),
    ]);
    assert_has!(results[1], "[bob]");
    assert_has!(results[2], "[job 1 ended");
}

#[test]
fn a_terminal_shows_its_screen_and_takes_lines_and_keys() {
    for sandbox in ["auto", "off"] {
        let mut rig = Rig::new();
        rig.set("KONGMING_SANDBOX_MODE", sandbox);
        let script = r"printf 'gone\033[2J\033[H\033[2;3H\033[31m名字:\033[0m '; read -r name < /dev/tty; echo hello $name; sleep 300";
        let results = rig.results([
            shell(json!({"command": script, "terminal": true})),
            job(json!({"id": 1, "text": "孔明", "wait": 60})),
            job(json!({"id": 1, "keys": "F13"})),
            job(json!({"id": 1, "keys": "Ctrl-C", "wait": 60})),
            shell(json!({"command": "test -t 1 && seq 100 && stty size", "terminal": true})),
        ]);
        assert!(results[0].starts_with("  名字:") && results[0].contains("[job 1 has run"), "{}", results[0]);
        assert_has!(results[1], "  名字: 孔明\nhello 孔明");
        assert_has!(results[2], "There is no key");
        assert_has!(results[3], "[job 1 ended");
        assert_eq!(results[4], (1..=100).map(|line| format!("{line}\n")).collect::<String>() + "30 120");
    }
}

#[test]
fn a_terminal_answers_a_query_and_survives_any_bytes() {
    let rig = Rig::new();
    let mut random = fastrand::Rng::with_seed(20);
    let pieces: [&[u8]; 12] =
        [b"\x1b[", b"\x1b]", b"99", b";", b"H", b"r", b"L", b"@", b"\n", "字".as_bytes(), b"\xff", b"\x1b[?1049h"];
    rig.put("noise", (0..20_000).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect::<Vec<u8>>());
    let results = rig.results([
        shell(
            json!({"command": r"stty -echo; printf 'ab\033[6n'; read -rd R place; echo ${place:2}", "terminal": true}),
        ),
        shell(json!({"command": r"cat noise; printf '\a\033cthe end'", "terminal": true})),
    ]);
    assert_eq!(results[0], "ab1;3");
    assert!(results[1].ends_with("the end"), "{}", results[1]);
}
