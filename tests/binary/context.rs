//! Large results, summaries, and windows that are smaller than they seem.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::*;
use crate::*;

const NOTES: &str = "## Goal\nTHE-SUMMARY of the work so far";

fn overflow() -> Reply {
    fail(400, json!({"error": {"code": "context_length_exceeded", "message": "too long"}}))
}

fn wants_summary(request: &Request) -> bool {
    request.asked().last().unwrap().contains("## Open work")
}

/// A model that reads so many files of 1,000 tokens, counts honestly, and refuses more than `limit` bytes.
fn reader(rig: &Rig, steps: usize, limit: usize, summary: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
    (0..steps).for_each(|step| {
        drop(rig.put(format!("{step}.txt"), format!("MARK-{step}.\n{}", "some words here\n".repeat(250))))
    });
    let step = AtomicUsize::new(0);
    rig.model.answer_with(move |request| {
        let reply = match () {
            () if request.raw.len() > limit => return overflow(),
            () if wants_summary(request) => summary(request),
            () => match step.fetch_add(1, Ordering::Relaxed) {
                step if step < steps => call("read_file", json!({"path": format!("{step}.txt")})).thinking("hm"),
                _ => say("done"),
            },
        };
        Reply { input_tokens: Some(request.raw.len() / 4), ..reply }
    });
}

/// Masking is off, so that a full window leads straight to a summary.
fn with_window(tokens: u64) -> Rig {
    let mut rig = Rig::new();
    rig.set("KONGMING_COMPACTOR_MASK_OLD_OUTPUT", "false");
    rig.catalog(json!({"context_window_tokens": tokens}));
    rig
}

#[test]
fn a_large_result_enters_as_a_preview_and_can_be_read_whole() {
    for backend in ["file", "sqlite", "memory"] {
        let rig = Rig::on(backend);
        let whole: String = (1..=9000).map(|number| format!("第{number}行\n")).collect();
        rig.put("big", &whole);
        rig.model.answer_with(|request| {
            let latest = request.results().pop().unwrap_or_default();
            let number = |name: &str| latest.split(name).nth(1)?.split([',', ')']).next()?.parse::<u64>().ok();
            match number("entry=") {
                _ if latest.is_empty() => call("run_shell", json!({"command": "cat big"})),
                Some(entry) => call("recall", json!({"entry": entry, "offset": number("offset=")})),
                None => say("done"),
            }
        });
        rig.run(&["run", "go", "--approval", "auto_allow"]).exits(0);
        let results = rig.model.last().results();
        assert!(results[0].len() < 12_000 && results[0].ends_with("第9000行"));
        let pages = results.iter().map(|page| page.split("\n[").next().unwrap().trim_end());
        assert_eq!(pages.collect::<Vec<_>>().join("\n"), whole.trim_end());
        assert!(rig.model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    }
}

#[test]
fn a_full_window_is_summarised_in_the_middle_of_a_turn() {
    for protocol in PROTOCOLS {
        let rig = with_window(16_000);
        rig.turn("先做这个", "s").exits(0);
        reader(&rig, 40, usize::MAX, |_| say(NOTES));
        let flags = ["run", "THE-TASK", "--session-id", "s", "--model-preset", protocol];
        rig.run(&flags).exits(0).says("summarised older turns");
        let last = rig.model.last();
        assert_has!(last.asked()[0], "先做这个", "THE-TASK", "THE-SUMMARY");
        assert_has!(last.results().concat(), "MARK-39.");
        assert_lacks!(last.raw, "MARK-0.");

        rig.model.script([call("recall", json!({"query": "mark-0."})), say("ok")]);
        rig.run(&flags).exits(0);
        assert_has!(rig.model.last().results().pop().unwrap(), "(tool): MARK-0. some words");
        assert_has!(rig.run(&["sessions", "export", "s"]).out, "MARK-0.");
    }
}

#[test]
fn nearly_all_input_is_a_prefix_of_the_request_before() {
    let rig = with_window(100_000);
    reader(&rig, 100, 400_000, |_| say(NOTES));
    rig.run(&["run", "go", "--max-turns", "200"]).exits(0).says("summarised");
    let requests = rig.model.requests();
    let shared = requests
        .windows(2)
        .map(|pair| pair[0].raw.bytes().zip(pair[1].raw.bytes()).take_while(|(a, b)| a == b).count());
    let share = shared.sum::<usize>() as f64 / requests.iter().map(|request| request.raw.len()).sum::<usize>() as f64;
    assert!(share >= 0.95, "{share}");
    let summary = requests.iter().position(wants_summary).unwrap();
    assert!(requests[summary].extends(&requests[summary - 1]));
}

#[test]
fn an_overflow_is_summarised_with_less_input_if_need_be() {
    let rig = Rig::new();
    rig.settings("compactor: {preset_id: anthropic}");
    reader(&rig, 50, 80_000, |request| if request.raw.len() > 20_000 { overflow() } else { say(NOTES) });
    rig.run(&["run", "go"]).exits(0);
    let requests = rig.model.requests();
    assert!(requests.iter().all(|request| wants_summary(request) == (request.protocol() == "anthropic")));
    assert_eq!(requests.iter().filter(|request| request.raw.len() > 80_000).count(), 1, "the real window is learned");
    assert!(rig.run(&["usage", "--json"]).json()["by"]["purpose"]["compaction"]["calls"].as_u64() >= Some(2));
}

#[test]
fn a_summary_that_fails_or_says_nothing_replaces_nothing() {
    let useless = [
        say("## Goal\n## Open work\n-"),
        Reply { cut_off: true, ..say(NOTES) },
        Reply { text: NOTES.into(), ..call("list_dir", json!({})) },
        say(&"longer than the conversation ".repeat(5000)),
        fail(400, json!({})),
        overflow(),
    ];
    for summary in useless {
        let rig = with_window(16_000);
        reader(&rig, 40, 64_000, move |_| summary.clone());
        rig.run(&["run", "go", "--session-id", "s"]).exits(1).says("stays as it is").says("Nothing is lost");
        assert!(rig.model.requests().iter().filter(|request| wants_summary(request)).count() <= 6);
        rig.catalog(json!({}));
        rig.turn("more", "s").exits(0);
        assert_has!(rig.model.last().results()[0], "MARK-0.");
    }
}

#[test]
fn a_message_that_can_never_fit_does_not_spoil_the_session() {
    let rig = with_window(8000);
    reader(&rig, 0, 32_000, |_| say(NOTES));
    rig.pipe(&["run", "HEAD", "--session-id", "s"], "很长".repeat(50_000)).exits(1).says("send less at once");
    rig.run(&["run", "again", "--session-id", "s"]).exits(0);
    assert_has!(rig.model.last().asked()[0], "HEAD", "THE-SUMMARY");
}

#[test]
fn with_the_compactor_off_only_a_person_summarises() {
    let rig = Rig::new();
    rig.settings("compactor: {enabled: false}");
    reader(&rig, 20, 64_000, |_| say(NOTES));
    rig.run(&["run", "go", "--session-id", "s"]).exits(1).says("compactor.enabled");
    reader(&rig, 0, 64_000, |_| say(NOTES));
    let chat =
        rig.pipe(&["cli", "--session-id", "s"], "/context\n/compact the dates\n/context\nnext\n/back 2").exits(0);
    assert_has!(chat.out, "Tool results", "Summary", "only /compact summarises", "go\nWent back");
    assert_has!(rig.model.requests().into_iter().rfind(wants_summary).unwrap().raw, "keep: the dates");
    rig.turn("hi", "short").exits(0);
    rig.pipe(&["cli", "--session-id", "short"], "/compact").exits(1).says("too short");
}

#[test]
fn a_local_server_is_asked_for_its_window() {
    let listings = [
        ("/v1/models", json!({"data": [{"id": "any.gguf", "meta": {"n_ctx": 65536, "n_ctx_train": 999_999}}]})),
        (
            "/v1/models",
            json!({"data": [{"id": "other", "max_model_len": 4096}, {"id": "openai-model", "max_model_len": 65536}]}),
        ),
        ("/api/ps", json!({"models": [{"name": "openai-model:latest", "context_length": 65536}]})),
    ];
    for (path, listing) in listings {
        let rig = Rig::new();
        rig.catalog(
            json!({"context_window_tokens": null, "quirks": {"window_path": (path == "/api/ps").then_some(path)}}),
        );
        rig.model.serve_page(path, stream([listing.to_string()]));
        rig.model.script([say("ok")]);
        assert_has!(rig.pipe(&["cli"], "hi\n/context").exits(0).out, "of 65536 tokens");
        assert!(rig.model.last().tools().contains(&"update_plan".into()), "so large a window gets the full profile");
    }
}

#[test]
fn the_results_of_one_step_are_never_summarised_unread() {
    let rig = Rig::new();
    rig.catalog(json!({"context_window_tokens": 32_000}));
    let reads = (0..4).map(|number| {
        let path = rig.put(number.to_string(), format!("第{number}个文件的一行，长度刚好合适。\n").repeat(400));
        ("read_file", json!({"path": path}))
    });
    let results = rig.results([calls(reads)]);
    assert!(
        rig.model.count() == 2
            && results.iter().zip(0..).all(|(result, number)| result.contains(&format!("第{number}个")))
    );
}

#[test]
fn old_output_is_masked_before_anything_is_summarised_and_the_cache_ends_only_there() {
    for protocol in PROTOCOLS {
        let mut rig = with_window(16_000);
        rig.env.remove("KONGMING_COMPACTOR_MASK_OLD_OUTPUT");
        reader(&rig, 36, usize::MAX, |_| say(NOTES));
        let ran = rig.run(&["run", "go", "--session-id", "s", "--model-preset", protocol]).exits(0);
        let (_, after_masking) = ran.err.split_once("left out old tool output").unwrap();
        assert_has!(after_masking, "summarised older turns");

        let requests = rig.model.requests();
        let until_summary = &requests[..requests.iter().position(wants_summary).unwrap()];
        let breaks: Vec<&Request> =
            until_summary.windows(2).filter(|pair| !pair[1].extends(&pair[0])).map(|pair| &pair[1]).collect();
        let [masked] = breaks[..] else { panic!("the cache ended {} times", breaks.len()) };
        let results = masked.results();
        assert_has!(results.last().unwrap(), "some words here");

        let entry: u64 = results[0].split(' ').find_map(|word| word.parse().ok()).unwrap();
        rig.task([call("recall", json!({"entry": entry})), say("ok")], &["--session-id", "s"]).exits(0);
        assert_has!(rig.model.last().results().pop().unwrap(), "MARK-0.");
    }
}
