//! From a plan to the work, in the terminal.

use serde_json::json;

use crate::support::*;
use crate::*;

const QUESTION: &str = "or a number";

fn write() -> Reply {
    call("write_file", json!({"path": "a.txt", "content": "x"}))
}

#[test]
fn a_remark_goes_on_planning_and_an_edited_plan_is_carried_out_as_written() {
    let rig = Rig::new();
    rig.model.script([say("first-plan"), say("second-plan"), write(), say("all-done")]);
    let terminal = Terminal::chat(&rig, "--approval plan go");
    terminal.see(QUESTION).enter("更简单些").see("second-plan").see(QUESTION);
    assert_eq!(rig.model.last().asked().pop().unwrap(), "更简单些");

    terminal.press("4").see("› second-plan").enter(" and tests").see(QUESTION);
    assert_eq!(rig.model.count(), 2);
    terminal.press("2").see("→ Carry it out, and ask").see("y once").press("y").see("all-done").see("· interactive");
    assert_eq!(
        rig.model.last().asked().pop().unwrap(),
        "Carry out this plan, which I have edited:\n\nsecond-plan and tests"
    );
}

#[test]
fn a_message_in_place_of_the_edited_plan_is_sent_as_it_is() {
    let rig = Rig::new();
    rig.model.script([say("first-plan"), say("Which one?")]);
    let terminal = Terminal::chat(&rig, "--approval plan go");
    terminal.see(QUESTION).press("4").see("› first-plan").press("C-c").enter("what is b?").see("Which one?");
    assert_eq!(rig.model.last().asked().pop().unwrap(), "what is b?");
}

#[test]
fn a_question_of_the_models_own_is_no_plan_and_a_script_is_never_asked() {
    let rig = Rig::new();
    rig.model.script([say("Which file?")]);
    assert_lacks!(Terminal::chat(&rig, "--approval plan go").see("Which file?").idle().text(), "Carry it out");
    assert_eq!(rig.task([say("the-plan")], &["--approval", "plan"]).exits(0).out, "the-plan\n");
}

#[test]
fn the_model_is_told_of_each_change_of_mode_once_and_its_prompt_never_says_so() {
    let rig = Rig::new();
    for mode in ["plan", "plan", "auto_allow", "auto_allow"] {
        rig.task([say("ok")], &["--session-id", "s", "--approval", mode]).exits(0);
    }
    let last = rig.model.last();
    let told = ["you can only read", "Plan mode has ended"].map(|words| last.raw.matches(words).count());
    assert_eq!((told, last.asked().concat().matches("Plan mode").count()), ([1, 1], 2));
    assert!(rig.model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_run_shows_its_plan_and_a_sub_agent_has_none() {
    let rig = Rig::new();
    let plan = call("update_plan", json!({"steps": [{"text": "look", "state": "active"}]}));
    let replies = [plan, call("spawn_subagent", json!({"prompt": "go"})), say("child"), say("ok")];
    rig.task(replies, &[]).exits(0).says("[active] look");
    assert!(!rig.model.requests()[2].tools().contains(&"update_plan".to_owned()));
}
