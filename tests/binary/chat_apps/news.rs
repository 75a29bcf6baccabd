//! What arrives unasked: scheduled results, their questions, and Sitian's news.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::*;
use crate::{assert_has, assert_lacks};

#[test]
fn a_scheduled_run_asks_there_and_its_result_arrives() {
    let (rig, telegram, _daemon) = paired();
    rig.model.script([call("write_file", json!({"path": "a.txt", "content": "x"})), say(&format!("done with {KEY}"))]);
    run_task(&rig, "nightly");
    telegram.write(ME, &command_in(&told(&telegram, ME, "about: nightly"), "/yes_"));
    assert_eq!(
        told(&telegram, ME, "done with"),
        "nightly · completed\ndone with [redacted key]\n\nChanged a.txt (+1 −0)"
    );
    assert!(rig.has("a.txt"));
}

#[test]
fn with_no_app_switched_on_nothing_is_stored() {
    let rig = echoing();
    rig.settings("scheduler: {deliver_command: touch delivered}");
    let daemon = Daemon::start(&rig);
    run_task(&rig, "nightly");
    wait_for("the delivery", || rig.has("delivered").then_some(()));
    daemon.stop();
    assert_lacks!(format!("{:?}", rig.stored_files()), "channels", "jobs.db", "questions");
}

#[test]
fn sitian_tells_of_each_item_once() {
    let (rig, telegram) = with_telegram();
    let watched = ["first", "second"].map(|name| {
        let source =
            json!({"id": name, "kind": "generic_channel", "path": rig.work.join(name), "scan_interval_sec": 1});
        std::fs::create_dir(rig.work.join(name)).map(|()| source).unwrap()
    });
    rig.settings(&json!({"sitian": {"sources": watched}}).to_string());
    rig.put("first/plan.md", "- [ ] borrow arrows\n");
    let daemon = Daemon::start(&rig);
    pair(&rig, &telegram, ME);
    assert_has!(told(&telegram, ME, "borrow arrows"), "Sitian has news", "[w-");
    wait_for_empty_outbox(&rig);
    daemon.stop();
    rig.put("second/plan.md", "- [ ] call the wind\n");
    let _daemon = Daemon::start(&rig);
    told(&telegram, ME, "call the wind");
    assert_eq!(telegram.texts(ME).concat().matches("borrow arrows").count(), 1);
}

#[test]
fn a_robot_gets_results_in_its_size_and_mentions_nobody() {
    let (mut rig, robot, taken) = (Rig::new(), Server::start(), Arc::new(Mutex::new(Vec::<String>::new())));
    let (counted, texts) = (robot.clone(), taken.clone());
    robot.answer_with(move |request| {
        let text = request.body["text"]["content"].as_str().unwrap();
        let code = match counted.count() {
            _ if request.path != "/cgi-bin/webhook/send?key=robot-key" => 93000,
            _ if request.body["msgtype"] != "text" || text.len() > 2048 => 40058,
            2 => 45009,
            _ => 0,
        };
        texts.lock().unwrap().extend((code == 0).then(|| text.to_owned()));
        fail(200, json!({"errcode": code, "errmsg": ""}))
    });
    switch_on(&mut rig, "WECOM", &robot.url);
    rig.set("WECOM_WEBHOOK_KEY", "robot-key");
    let body = "汉".repeat(1500);
    rig.model.script([say(&format!("<@all> {body} end"))]);
    let _daemon = Daemon::start(&rig);
    run_task(&rig, "nightly");
    let all = wait_for("the result", || Some(taken.lock().unwrap().concat()).filter(|all| all.ends_with("end")));
    assert_eq!(all, format!("nightly · completed\n<\u{200b}@all> {body} end"));
    rig.run(&["channels", "pair"]).exits(2);
}
