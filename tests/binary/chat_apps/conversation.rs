//! What a paired person can say, and be asked.

use serde_json::json;

use super::*;
use crate::{assert_has, assert_lacks};

#[test]
fn messages_continue_one_thread_until_new_and_each_person_has_their_own() {
    let (rig, telegram, _daemon) = paired();
    telegram.write(ME, "one");
    told(&telegram, ME, "re one");
    telegram.write(ME, "<b>two</b>");
    told(&telegram, ME, "re <b>two</b>");
    assert_eq!(rig.model.last().answered(), ["re one"]);
    let plain = json!({"chat_id": "1001", "text": "re <b>two</b>", "link_preview_options": {"is_disabled": true}});
    assert_eq!(telegram.state().sent.last(), Some(&plain));

    pair(&rig, &telegram, 7);
    telegram.write(7, "mine");
    told(&telegram, 7, "re mine");
    assert_eq!(rig.model.last().answered(), [""; 0]);

    let first = channels(&rig, &["list"])[0]["thread"].clone();
    telegram.write(ME, "/new");
    telegram.write(ME, "three");
    told(&telegram, ME, "re three");
    assert_eq!(rig.model.last().answered(), [""; 0]);
    assert_ne!(channels(&rig, &["list"])[0]["thread"], first);
    telegram.write(ME, &format!("/resume {}", first.as_str().unwrap()));
    telegram.write(ME, "four");
    told(&telegram, ME, "re four");
    assert_eq!(rig.model.last().answered(), ["re one", "re <b>two</b>"]);
    assert_lacks!(telegram.texts(ME).concat(), "re mine");
}

#[test]
fn a_picture_is_explained_and_forwarded_words_are_no_command() {
    let (rig, telegram, _daemon) = paired();
    telegram.deliver(ME, json!({"photo": [{"file_id": "x"}], "caption": "look"}));
    told(&telegram, ME, "Only text");
    telegram.deliver(ME, json!({"text": "!touch made", "forward_origin": {"type": "hidden_user"}}));
    told(&telegram, ME, "re > !touch made");
    assert!(!rig.has("made"));
    telegram.write(ME, "!echo $((6 * 7))-mine");
    told(&telegram, ME, "42-mine");
}

#[test]
fn stop_interrupts_and_a_failure_is_told() {
    let (rig, telegram, _daemon) = paired();
    rig.model.script([stall("thinking"), fail(400, json!({"error": {"message": "no such model"}}))]);
    telegram.write(ME, "/stop");
    told(&telegram, ME, "Nothing is running");
    telegram.write(ME, "go");
    wait_for("a request", || (rig.model.count() == 1).then_some(()));
    telegram.write(ME, "/stop");
    told(&telegram, ME, "Interrupted");
    telegram.write(ME, "again");
    told(&telegram, ME, "no such model");
}

fn write(path: &str) -> Reply {
    call("write_file", json!({"path": path, "content": "its content"}))
}

#[test]
fn an_approval_is_answered_once_and_only_by_a_paired_person() {
    let (rig, telegram, _daemon) = paired();
    rig.model.script([write("a.txt"), write("b.txt"), say("over")]);
    telegram.write(ME, "go");
    let question = told(&telegram, ME, "write_file: a.txt");
    assert_has!(question, "+its content");
    let yes = command_in(&question, "/yes_");
    telegram.write(7, &yes);
    told(&telegram, 7, "only paired people");
    assert!(!rig.has("a.txt"));
    telegram.write(ME, &yes);
    let no = command_in(&told(&telegram, ME, "write_file: b.txt"), "/no_");
    telegram.write(ME, &yes);
    telegram.write(ME, &format!("{no} one is enough"));
    told(&telegram, ME, "no longer open");
    assert_has!(told(&telegram, ME, "Changed a.txt"), "over");
    assert_eq!((rig.has("a.txt"), rig.has("b.txt")), (true, false));
    assert_has!(rig.model.last().results()[1], "one is enough");
    assert_eq!(telegram.texts(ME).iter().filter(|text| text.contains("/yes_")).count(), 2);
}

#[test]
fn always_holds_for_the_session() {
    let (rig, telegram, _daemon) = paired();
    let edit = call("edit_file", json!({"path": "a.txt", "old_text": "its", "new_text": "new"}));
    rig.model.script([write("a.txt"), edit, say("all done")]);
    telegram.write(ME, "go");
    telegram.write(ME, &command_in(&told(&telegram, ME, "/always_"), "/always_"));
    told(&telegram, ME, "all done");
    assert_eq!(rig.read("a.txt"), "new content");
}

#[test]
fn a_choice_takes_a_number() {
    let (rig, telegram, _daemon) = paired();
    rig.model.script([call("ask_user", json!({"question": "Which?", "options": ["red", "blue"]})), say("all done")]);
    telegram.write(ME, "go");
    let answer = command_in(&told(&telegram, ME, "Which?\n1. red\n2. blue"), "/answer_");
    telegram.write(ME, &answer.replace("answer", "yes"));
    telegram.write(ME, &format!("{answer} 2"));
    told(&telegram, ME, "all done");
    assert_eq!(rig.model.last().results(), ["blue"]);
}
