//! Prices by the hour, by the size of the prompt and in yuan, and waiting for the cheap hours.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::schedule::Daemon;
use crate::support::*;
use crate::*;

/// Peak hours between these numbers of seconds from now.
fn peak(from: i64, to: i64) -> Value {
    let at = |seconds| (Timestamp::now() + SignedDuration::from_secs(seconds)).strftime("%H:%M:%S").to_string();
    json!({"factor": 0.5, "peak_hours_utc": [format!("{}-{}", at(from), at(to))]})
}

/// An answer has 100 tokens of input and 10 of output, which each cost one dollar at the listed prices.
fn set_pricing(rig: &Rig, more: Value) {
    let mut pricing = json!({"input_per_mtok": 10_000, "output_per_mtok": 100_000});
    pricing.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    rig.catalog(json!({"pricing": pricing}));
}

fn cost(rig: &Rig, flags: &[&str]) -> (f64, String) {
    let result = rig.task([say("ok")], &[&["--json"], flags].concat()).exits(0).json();
    (result["cost"].as_f64().unwrap(), result["currency"].as_str().unwrap().to_owned())
}

#[test]
fn a_request_is_priced_by_its_hour_and_its_size() {
    let rig = Rig::new();
    let days =
        [-1, 0, 1].map(|days| (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%F").to_string());
    let mut on_holiday = peak(-3600, 3600);
    on_holiday["holidays"] = json!(days);
    let long = |above: u64| json!({"above_tokens": above, "input_factor": 2, "output_factor": 1.5});
    let cases = [
        (json!({"off_peak": peak(-3600, 3600)}), 2.0),
        (json!({"off_peak": peak(3600, -3600)}), 1.0),
        (json!({"off_peak": on_holiday}), 1.0),
        (json!({"long_prompt": long(100)}), 2.0),
        (json!({"long_prompt": long(99), "off_peak": peak(3600, 7200)}), 1.75),
    ];
    for (pricing, expected) in cases {
        set_pricing(&rig, pricing.clone());
        assert_eq!(cost(&rig, &[]).0, expected, "{pricing}");
    }
    set_pricing(&rig, json!({"off_peak": {"factor": 0.5, "peak_hours_utc": ["9 to 5"]}}));
    rig.task([], &[]).exits(2).says("such as 01:00-04:00");
}

#[test]
fn yuan_are_the_vendors_own_prices_and_are_never_converted() {
    let rig = Rig::new();
    set_pricing(&rig, json!({"yuan": {"input_per_mtok": 60_000, "output_per_mtok": 700_000}}));
    assert_eq!(cost(&rig, &[]), (2.0, "USD".to_owned()));
    rig.settings("model: {currency: CNY}");
    assert_eq!(cost(&rig, &[]), (13.0, "CNY".to_owned()));
    assert_has!(rig.run(&["models"]).exits(0).out, "2/8 CNY");
    set_pricing(&rig, json!({}));
    assert_eq!(cost(&rig, &[]), (2.0, "USD".to_owned()));
    assert_has!(rig.run(&["usage"]).out, "¥13.00 + $4.00");
}

#[test]
fn a_cheap_run_waits_and_can_be_interrupted_and_needs_such_hours() {
    let rig = Rig::new();
    rig.task([], &["--when", "cheap"]).exits(2).says("has no cheap hours");
    rig.run(&["schedule", "add", "1h", "go", "--when", "cheap"]).exits(2).says("has no cheap hours");
    set_pricing(&rig, json!({"off_peak": peak(-3600, 3)}));
    assert_eq!(cost(&rig, &["--when", "cheap"]).0, 1.0);

    set_pricing(&rig, json!({"off_peak": peak(-3600, 3600)}));
    rig.model.forget();
    let child = rig.start(&["run", "go", "--when", "cheap"]);
    wait_for("the wait", || {
        rig.read(rig.home.join("trace.jsonl")).rsplit("run.end").next().unwrap().contains("waiting until").then_some(())
    });
    signal(&child, rustix::process::Signal::INT);
    Ran::of(child).exits(130).says("when the cheap hours of openai begin");
    assert_eq!(rig.model.count(), 0);
}

#[test]
fn a_cheap_run_pauses_when_the_peak_begins() {
    let rig = Rig::new();
    let [start, end] = [5, 8].map(|seconds| Timestamp::now() + SignedDuration::from_secs(seconds));
    set_pricing(&rig, json!({"off_peak": peak(5, 8)}));
    rig.model.answer_with(move |request| {
        if !request.results().is_empty() {
            return say(if Timestamp::now().as_second() >= end.as_second() { "after the peak" } else { "in the peak" });
        }
        wait_for("the peak", || (Timestamp::now() > start + SignedDuration::from_secs(1)).then_some(()));
        call("list_dir", json!({}))
    });
    let result = rig.run(&["run", "go", "--when", "cheap", "--json"]).exits(0).json();
    assert_eq!((&result["text"], &result["cost"]), (&json!("after the peak"), &json!(2.0)));
}

#[test]
fn a_cheap_task_starts_when_the_peak_is_over_and_its_time_limit_does_not_run_before() {
    let rig = Rig::new();
    set_pricing(&rig, json!({"off_peak": peak(-3600, 8)}));
    rig.model.answer_with(|_| say("ok"));
    rig.run(&["schedule", "add", "1s", "go", "--when", "cheap", "--timeout", "5s", "--missed", "skip"]).exits(0);
    let _daemon = Daemon::start(&rig);
    let run = wait_for("the run", || {
        Some(rig.run(&["schedule", "runs", "go", "--json"]).json()[0].clone())
            .filter(|run| run["finished_at"].is_string())
    });
    assert_eq!((&run["status"], &rig.run(&["usage", "--json"]).json()["cost"]), (&json!("completed"), &json!(1.0)));
}

#[test]
fn pictures_enter_the_usage_and_count_towards_a_runs_limit() {
    let (rig, painter) = crate::images::with_painter();
    let path = rig.home.join("model-providers.yaml");
    let mut catalog: Value = serde_json::from_str(&rig.read(&path)).unwrap();
    let paint = catalog["providers"].as_array_mut().unwrap().last_mut().unwrap();
    paint["models"][0]["pricing"] = json!({"input_per_mtok": 0, "output_per_mtok": 1000, "per_image": 0.5});
    rig.put(&path, catalog.to_string());
    let mut picture = crate::images::inline();
    picture["usage"] = json!({"input_tokens": 7, "output_tokens": 500});
    painter.answer_with(move |_| stream([picture.to_string()]));

    rig.run(&["image", "cat"]).exits(0);
    let draw = call("generate_image", json!({"prompt": "dog", "path": "dog.png"}));
    rig.task([draw], &[&ALLOW[..], &["--max-cost", "0.9"]].concat()).exits(4).says("$1.00");
    let images = &rig.run(&["usage", "--json"]).json()["by"]["purpose"]["images"];
    assert_eq!(json!([images["calls"], images["output_tokens"], images["cost"]]), json!([2, 1000, 2.0]));
}

#[test]
fn usage_shows_the_speed_of_the_calls_that_were_timed() {
    let rig = Rig::new();
    let line = |tokens: u64, ms: Value| json!({"v": 1, "at_ms": 1, "session_id": "s", "preset_id": "p", "output_tokens": tokens, "duration_ms": ms});
    let lines = [line(100, json!(1000)), line(20, json!(2000)), line(999, Value::Null)];
    rig.put(rig.home.join("usage/1970-01.jsonl"), lines.map(|line| format!("{line}\n")).concat());
    assert_eq!(rig.run(&["usage", "--json"]).json()["tokens_per_second"], 40);
    assert_has!(rig.run(&["usage"]).out, "TOKENS/S", " 40");
}
