//! One table of scenarios, run against every host. What works in one has to work in all.

mod hosts;

use serde_json::json;

use crate::support::*;
use crate::*;
use hosts::{Acp, ChatApp, Cli, Host, Web};

/// Makes a test of each scenario for each of its hosts.
macro_rules! scenarios {
    ($($scenario:ident: $($host:ident)+;)+) => {
        $(mod $scenario {
            $(#[test]
            fn $host() {
                super::$host(super::$scenario);
            })+
        })+
    };
}

// A pipe is read line by line and its text is not trusted, so it cannot steer, name a skill or undo. An editor has its
// own way to start a session. A pipe and a chat app show no replay. Nobody is asked about a plan that piped
// text has led to.
scenarios! {
    a_conversation_goes_on_after_a_restart: terminal pipe acp web chat_app;
    a_command_answers_and_a_mistyped_one_is_not_sent: terminal pipe acp web chat_app;
    a_chosen_model_holds_from_the_next_message: terminal pipe acp web chat_app;
    a_failed_request_is_told_and_the_next_is_answered: terminal pipe acp web chat_app;
    the_turn_limit_says_how_to_go_on: terminal pipe acp web chat_app;
    a_call_waits_for_approval: terminal pipe acp web chat_app;
    a_question_that_was_open_at_a_restart_is_asked_again: terminal pipe acp web chat_app;
    a_message_after_a_queued_new_goes_to_the_new_session: terminal pipe web chat_app;
    a_skill_that_is_named_during_a_run_reaches_the_model: terminal acp web chat_app;
    a_replay_shows_the_edit_the_plan_and_the_undo: terminal acp web;
    the_check_is_asked_about_and_the_turn_ends_with_a_receipt: terminal pipe acp web chat_app;
    a_replay_shows_the_receipt: terminal acp web;
    a_plan_ends_in_a_question_and_is_carried_out: terminal acp web chat_app;
}

type Scenario = fn(&Rig, &mut dyn Host);

fn rig() -> Rig {
    let mut rig = Rig::new();
    rig.set("KONGMING_RUNNER_MAX_TURNS", "3");
    rig.put(
        ".kongming/skills/haiku/SKILL.md",
        "---\nname: haiku\ndescription: Short poems\n---\nCOUNT-THE-SYLLABLES\n",
    );
    rig
}

fn terminal(scenario: Scenario) {
    let rig = rig();
    scenario(&rig, &mut Cli::start(&rig, false));
}

fn pipe(scenario: Scenario) {
    let rig = rig();
    scenario(&rig, &mut Cli::start(&rig, true));
}

fn acp(scenario: Scenario) {
    let rig = rig();
    scenario(&rig, &mut Acp::start(&rig));
}

fn web(scenario: Scenario) {
    let rig = rig();
    scenario(&rig, &mut Web::start(&rig));
}

fn chat_app(scenario: Scenario) {
    let mut rig = rig();
    let telegram = ChatApp::switch_on(&mut rig);
    scenario(&rig, &mut ChatApp::start(&rig, &telegram));
}

/// Has a command answered, which shows that all earlier lines are done and stored.
fn settle(host: &mut dyn Host) {
    host.send("/skills");
    host.see("Short poems");
}

/// The model's first answer waits until the file `go-ahead` exists. Every answer is `re` and the last typed text.
fn hold_the_first_answer(rig: &Rig) {
    let go_ahead = rig.user.join("go-ahead");
    rig.model.answer_with(move |request| {
        wait_for("the go-ahead", || go_ahead.exists().then_some(()));
        say(&format!("re:{}.", request.asked().last().unwrap().split_whitespace().next().unwrap()))
    });
}

fn a_conversation_goes_on_after_a_restart(rig: &Rig, host: &mut dyn Host) {
    rig.model.script([say("first-answer"), say("second-answer")]);
    host.send("one");
    host.see("first-answer");
    settle(host);
    host.restart();
    host.send("two");
    host.see("second-answer");
    let [first, second] = &rig.model.requests()[..] else { panic!("{} requests", rig.model.count()) };
    assert!(second.extends(first) && second.answered() == ["first-answer"]);
}

fn a_command_answers_and_a_mistyped_one_is_not_sent(rig: &Rig, host: &mut dyn Host) {
    host.send("/skills");
    host.see("Short poems");
    host.send("/stauts");
    host.see("Did you mean /status");
    assert_eq!(rig.model.count(), 0);
}

fn a_chosen_model_holds_from_the_next_message(rig: &Rig, host: &mut dyn Host) {
    rig.model.script([say("from-the-other")]);
    host.send("/model no-such-preset");
    host.see("no-such-preset");
    host.send("/model anthropic");
    host.send("hello");
    host.see("from-the-other");
    assert_eq!(rig.model.last().protocol(), "anthropic");
}

fn a_failed_request_is_told_and_the_next_is_answered(rig: &Rig, host: &mut dyn Host) {
    rig.model.script([fail(400, json!({"error": {"message": "no such model"}})), say("better-now")]);
    host.send("one");
    host.see("no such model");
    settle(host);
    host.send("two");
    host.see("better-now");
}

fn the_turn_limit_says_how_to_go_on(rig: &Rig, host: &mut dyn Host) {
    rig.model.script(["a", "b", "c"].map(|pattern| call("glob", json!({"pattern": pattern}))));
    host.send("look around");
    host.see("stopped at the limit of 3 turns. Send another message to go on");
}

fn a_call_waits_for_approval(rig: &Rig, host: &mut dyn Host) {
    rig.model.script([call("write_file", json!({"path": "made", "content": "x"})), say("all-written")]);
    host.send("write it");
    host.await_question();
    assert!(!rig.has("made"));
    host.approve();
    host.see("all-written");
    assert_eq!(rig.read("made"), "x");
}

fn a_question_that_was_open_at_a_restart_is_asked_again(rig: &Rig, host: &mut dyn Host) {
    let asked = ("write_file", json!({"path": "log", "content": "x", "append": true}));
    rig.model.script([
        calls([("glob", json!({"pattern": "*"})), asked, ("read_file", json!({"path": "log"}))]),
        say("all-written"),
    ]);
    host.send("write it");
    host.await_question();
    host.restart();
    host.await_question();
    assert!(!rig.has("log"));
    host.approve();
    host.see("all-written");
    assert_eq!((rig.read("log").as_str(), rig.model.count()), ("x", 2));
    assert_eq!(rig.model.last().results().len(), 3);
    assert_lacks!(rig.model.last().results().concat(), "outcome unknown", "Not run");
}

fn a_message_after_a_queued_new_goes_to_the_new_session(rig: &Rig, host: &mut dyn Host) {
    hold_the_first_answer(rig);
    host.send("old");
    wait_for("the request", || (rig.model.count() == 1).then_some(()));
    host.send("/new");
    host.send("fresh");
    rig.put("../go-ahead", "");
    host.see("re:fresh.");
    assert_eq!((rig.model.count(), rig.model.last().asked()), (2, vec!["fresh".to_owned()]));
}

fn a_skill_that_is_named_during_a_run_reaches_the_model(rig: &Rig, host: &mut dyn Host) {
    hold_the_first_answer(rig);
    host.send("start");
    wait_for("the request", || (rig.model.count() == 1).then_some(()));
    host.send("now $haiku please");
    rig.put("../go-ahead", "");
    wait_for("the second request", || (rig.model.count() == 2).then_some(()));
    assert_has!(rig.model.last().asked().concat(), "now $haiku please", "COUNT-THE-SYLLABLES");
}

fn a_replay_shows_the_edit_the_plan_and_the_undo(rig: &Rig, host: &mut dyn Host) {
    let before: String = (1..=40).map(|number| format!("line {number}\n")).collect();
    rig.put("notes.txt", &before);
    let plan = ("update_plan", json!({"steps": [{"text": "Mend-the-notes", "state": "done"}]}));
    let edit =
        ("edit_file", json!({"path": "notes.txt", "edits": [{"old_text": "line 30", "new_text": "mended-line"}]}));
    rig.model.script([calls([plan, edit]), say("all-mended")]);
    host.send("/approval accept_edits");
    host.send("mend it");
    host.see("all-mended");
    host.send("/undo");
    host.see("Restored");
    assert_eq!(rig.read("notes.txt"), before);
    host.restart();
    // The lines around the change are in no argument of the call.
    for words in ["mend it", "Mend-the-notes", "mended-line", "line 27", "all-mended", "/undo", "Restored"] {
        host.see(words);
    }
}

#[test]
fn a_resumed_chat_has_the_rows_that_it_had_live() {
    let rig = Rig::new();
    rig.put("notes.txt", (1..=40).map(|number| format!("line {number}\n")).collect::<String>());
    rig.model.script([
        calls([
            ("update_plan", json!({"steps": [{"text": "Mend", "state": "done"}]})),
            ("edit_file", json!({"path": "notes.txt", "old_text": "line 30", "new_text": "mended"})),
            ("write_file", json!({"path": "new.txt", "content": "fresh\n"})),
            ("run_shell", json!({"command": "echo printed; exit 3"})),
            ("run_shell", json!({"command": "true"})),
            ("read_file", json!({"path": "hidden.txt"})),
        ])
        .thinking("Let me see."),
        say("All **done**."),
    ]);
    let flags = "--session-id s --approval auto_allow --deny 'read_file(hidden.txt)'";
    // How long a call took is left out, because a command of the user's own is timed only live.
    let rows = |terminal: &Terminal<'_>| {
        let text = terminal.see("Restored").idle().text();
        let transcript = &text[text.find("› mend it").unwrap()..text.rfind('›').unwrap()];
        regex::Regex::new(r"(?m) \d+s$").unwrap().replace_all(transcript, "").trim_end().to_owned()
    };
    let live = Terminal::chat(&rig, flags);
    live.enter("mend it").see("All done.").idle().enter("!echo mine").see("  mine").idle().enter("/undo ");
    let was = rows(&live);
    live.press("C-d").see("EXIT=0");
    assert_has!(was, "30 + mended", "1 + fresh", "✓ Mend", "[exit code 3]", "hidden.txt refused");
    assert_eq!(rows(&Terminal::chat(&rig, flags)), was);
    assert_has!(rig.run(&["replay", "s"]).exits(0).out, "30 + mended", "✓ Mend", "› /undo", "Restored");
}

#[test]
fn a_stored_session_of_version_2_shows_its_diff_and_its_undo_and_asks_again() {
    let rig = Rig::new();
    rig.put(rig.home.join("sessions/s/s.jsonl"), include_str!("../../fixtures/session-v2-replay.jsonl"));
    rig.model.script([say("all-over")]);
    let chat = Terminal::chat(&rig, "--session-id s");
    chat.see("30 + corrected").see("Restored 1: notes.txt").see("touch made").see("y once");
    assert!(!rig.has("made"));
    chat.press("y").see("all-over");
    assert!(rig.has("made"));
}

#[test]
fn a_page_shows_the_call_that_a_terminal_left_unanswered() {
    let rig = Rig::new();
    rig.put(rig.home.join("sessions/s/s.jsonl"), include_str!("../../fixtures/session-v2-replay.jsonl"));
    let site = Site::start(&rig, &[]);
    let thread = site.owner().get("/api/threads/s");
    let last = &thread["events"].as_array().unwrap().last().unwrap()["payload"];
    assert_eq!(last["summary"], "touch made");
    assert_eq!(last["text"], "This call has not run, because the question about it was not answered.");
}

#[test]
fn an_undo_from_the_command_line_shows_in_the_replay() {
    let rig = Rig::new();
    rig.task(
        [call("write_file", json!({"path": "a", "content": "x"})), say("ok")],
        &[&ALLOW[..], &["--session-id", "s"]].concat(),
    );
    rig.run(&["undo"]).exits(0).says("the session s");
    assert_has!(rig.run(&["replay", "s"]).exits(0).out, "write_file a", "› kongming undo", "Removed");
    rig.turn("go on", "s").exits(0);
}

#[test]
fn a_question_stays_open_when_the_terminal_closes_and_no_mode_answers_it() {
    let rig = Rig::new();
    let choice = call("ask_user", json!({"question": "Which-one?", "options": ["left", "right"]}));
    rig.model.script([call("write_file", json!({"path": "made", "content": "x"})), choice, say("all-over")]);
    let first = Terminal::chat(&rig, "--session-id s");
    first.enter("go").see("y once").press("C-d").see("EXIT=0");

    let second = Terminal::chat(&rig, "--session-id s --approval auto_allow");
    second.see("it was waiting for approval when the session ended").see("y once");
    assert!(!rig.has("made"));
    second.press("y").see("2. right").press("C-d").see("EXIT=0");

    Terminal::chat(&rig, "--session-id s").see("Which-one?").see("Enter chooses").press("2").see("all-over");
    assert_eq!((rig.read("made").as_str(), rig.model.last().results().pop().unwrap().as_str()), ("x", "right"));
}

#[test]
fn a_script_that_resumes_past_an_open_question_tells_the_model_that_nothing_ran() {
    let rig = Rig::new();
    rig.model.script([call("write_file", json!({"path": "made", "content": "x"})), say("ok")]);
    Terminal::chat(&rig, "--session-id s").enter("go").see("y once").press("C-d").see("EXIT=0");
    rig.run(&["run", "--session-id", "s", "--approval", "auto_allow", "something else"]).exits(0);
    assert_eq!(rig.model.last().results(), ["Not run: the session ended while it waited for the user's answer."]);
    assert!(!rig.has("made"));
}

#[test]
fn a_result_carries_typed_details() {
    let rig = Rig::new();
    let made = calls([
        ("write_file", json!({"path": "a", "content": "x\n"})),
        ("run_shell", json!({"command": "exit 3"})),
        ("run_shell", json!({"command": "sleep 60", "timeout": 0.1})),
        ("read_file", json!({"path": "hidden"})),
    ]);
    let flags = ["--approval", "auto_allow", "--deny", "read_file(hidden)", "--output-format", "jsonl"];
    let events = rig.task([made, say("ok")], &flags).exits(0).events();
    let ends: Vec<_> =
        events.iter().filter(|event| event["kind"] == "tool.call.end").map(|event| &event["payload"]).collect();
    let [written, failed, late, refused] = ends[..] else { panic!("{ends:?}") };
    assert_eq!((&written["kind"], &written["path"]), (&json!("edit"), &json!(rig.work.join("a"))));
    assert_eq!(written["diff"], "@@ -0,0 +1 @@\n+x\n");
    assert_eq!((&failed["exit"], &late["exit"]), (&json!({"code": 3}), &json!("timed_out")));
    assert_eq!(refused["refusal"]["by"], "gate");
}

fn the_check_is_asked_about_and_the_turn_ends_with_a_receipt(rig: &Rig, host: &mut dyn Host) {
    rig.put("Makefile", "test:\n\ttouch checked\n");
    rig.put("test_a.py", "def test_old():\n    assert 1\n");
    rig.run(&["permissions", "allow", "edit_file"]).exits(0);
    rig.model.script([proof::edit("test_a.py", "def test_old", "def old"), say("all-done")]);
    host.send("tidy up");
    host.await_question();
    assert!(!rig.has("checked"));
    host.approve();
    wait_for("the check", || rig.has("checked").then_some(()));
    host.see_receipt();
}

fn a_replay_shows_the_receipt(rig: &Rig, host: &mut dyn Host) {
    the_check_is_asked_about_and_the_turn_ends_with_a_receipt(rig, host);
    settle(host);
    host.restart();
    host.see_receipt();
}

fn a_plan_ends_in_a_question_and_is_carried_out(rig: &Rig, host: &mut dyn Host) {
    rig.model.script([
        say("first-step"),
        call("write_file", json!({"path": "a.txt", "content": "x"})),
        say("carried-out"),
    ]);
    host.send("/approval plan");
    host.see("plan");
    host.send("think");
    host.see("first-step");
    host.choose_first_option();
    host.see("carried-out");
    let [planning, working, _] = &rig.model.requests()[..] else { panic!("{} requests", rig.model.count()) };
    assert_has!(planning.asked().concat(), "you can only read");
    assert_has!(working.asked().concat(), "Plan mode has ended", "Carry out the plan.");
    assert!(working.extends(planning) && rig.has("a.txt"));
}
