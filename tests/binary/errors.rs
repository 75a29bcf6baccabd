//! Which failures are retried, and what a person is told.

use serde_json::json;

use crate::support::*;
use crate::*;

fn error(status: u16, code: &str, message: &str) -> Reply {
    fail(status, json!({"error": {"code": code, "message": message}}))
}

#[test]
fn what_can_pass_is_retried() {
    let rig = Rig::new();
    let passing = [
        error(408, "", "timeout"),
        error(429, "rate_limit_exceeded", "too many tokens: maximum context length a minute"),
        error(429, "1302", "并发过高"),
        error(529, "overloaded_error", "Overloaded"),
        error(402, "", "in-flight budget").with_header("retry-after", "0"),
        error(400, "", "odd").with_header("x-should-retry", "true"),
        Reply { status: 502, ..stream(["<html>Bad gateway</html>"]) },
    ];
    for failure in passing {
        assert_eq!(rig.task([failure, say("ok")], &[]).exits(0).says("Retry 1 of 3").out, "ok\n");
    }
    let before = rig.model.count();
    rig.task(vec![error(500, "", "the disk is on fire"); 9], &[])
        .exits(1)
        .says("the disk is on fire")
        .says("Gave up after 3 retries");
    assert_eq!(rig.model.count() - before, 4);
}

#[test]
fn what_cannot_pass_stops_at_once_with_the_way_out() {
    let rig = Rig::new();
    let spent = "no credit or quota";
    let full = "larger window";
    let cases = [
        (error(401, "", "bad key"), "SCRIPTED_KEY"),
        (error(400, "", "API key not valid. Please pass a valid API key."), "SCRIPTED_KEY"),
        (error(400, "", "Conversation roles must alternate user/assistant"), "quirks.alternate_roles"),
        (error(404, "", "no such model"), "openai-model"),
        (error(500, "", "final").with_header("x-should-retry", "false"), "final"),
        (error(302, "", "").with_header("location", "/login"), "moved to /login"),
        (error(402, "", "Prompt tokens limit exceeded"), spent),
        (error(429, "insufficient_quota", ""), spent),
        (error(429, "project_spend_limit_exceeded", ""), spent),
        (error(429, "1113", "欠费"), spent),
        (error(429, "", "usage limit exceeded (2056)"), "retry.wait_for_quota"),
        (error(429, "", "Quota exceeded, limit: 0"), spent),
        (error(400, "Arrearage", ""), spent),
        (error(403, "AllocationQuota.FreeTierOnly", ""), spent),
        (fail(429, json!({"error": {"type": "exceeded_current_quota_error"}})), spent),
        (error(403, "", "You've reached your usage limit for this billing cycle"), "retry.wait_for_quota"),
        (error(429, "1304", ""), "retry.wait_for_quota"),
        (error(429, "1308", ""), "retry.wait_for_quota"),
        (fail(429, json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}})), spent),
        (error(400, "", "prompt is too long: 9 > 8"), full),
        (error(400, "1261", "Prompt exceeds max length"), full),
        (error(400, "", "Range of input length should be [1, 9]"), full),
        (error(500, "", "the request exceeds the available context size"), full),
        (error(400, "context_length_exceeded", ""), full),
        (error(400, "", "This model's maximum context length is 8 tokens"), full),
        (error(400, "", "The input token count (9) exceeds the maximum"), full),
        (error(400, "", "context window exceeds limit"), full),
        (error(400, "", "Your request exceeded model token limit: 8"), full),
        (fail(400, json!({"error": "The number of tokens to keep is greater than the context length"})), full),
        (stream([chunk(json!({}), Some("model_context_window_exceeded"))]), full),
        (error(413, "", ""), full),
    ];
    for (failure, advice) in cases {
        let before = rig.model.count();
        rig.task([failure, say("never")], &[]).exits(1).says(advice);
        assert_eq!(rig.model.count() - before, 1, "{advice}");
    }
}

#[test]
fn a_code_can_mean_something_else_at_one_provider() {
    let rig = Rig::new();
    rig.catalog(json!({"quirks": {"transient_codes": ["insufficient_quota"]}}));
    rig.task([error(429, "insufficient_quota", "per minute"), say("ok")], &[]).exits(0);
    rig.task([stream([event(json!({"error": {"code": "insufficient_quota"}}))]), say("ok")], &[]).exits(0);
}

#[test]
fn a_router_shows_what_the_provider_behind_it_said() {
    let rig = Rig::new();
    for raw in ["one tool at most".to_owned(), json!({"error": {"message": "one tool at most"}}).to_string()] {
        let body = json!({"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}});
        rig.task([fail(400, body)], &[]).exits(1).says("HTTP 400: one tool at most.");
    }
}

#[test]
fn doctor_finds_a_key_that_is_refused_with_400() {
    let rig = Rig::new();
    rig.model.serve_page("/v1/models", error(400, "", "Please pass a valid API key"));
    assert_has!(rig.run(&["doctor"]).out, "Check the key in SCRIPTED_KEY");
}

#[test]
fn a_wait_of_hours_ends_the_run_and_says_when_to_come_back() {
    let rig = Rig::new();
    rig.task([error(429, "", "later").with_header("retry-after", "18000")], &[]).exits(1).says("5 h 0 min, until 20");
    rig.task([error(429, "", "later").with_header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")], &[])
        .exits(1)
        .says("Resume the session later");
    rig.task([error(429, "", "later").with_header("retry-after", "1e300")], &[])
        .exits(1)
        .says("Resume the session later");
    rig.task([fail(429, json!([{"error": {"details": [{"retryDelay": "7200s"}]}}]))], &[]).exits(1).says("2 h 0 min");
}

#[test]
fn an_unreachable_address_is_named_with_no_retry() {
    let (rig, nowhere) = (Rig::new(), unused_address());
    rig.catalog(json!({"base_url": nowhere}));
    for arguments in [&["run", "hi"][..], &["cli", "hi"], &["cli", "--smoke"]] {
        let ran =
            rig.run(arguments).exits(1).says(&format!("no model is reachable at {nowhere}")).says("kongming init");
        assert_lacks!(ran.err, "Retry");
    }
}

#[test]
fn a_key_that_the_model_says_or_a_search_cuts_is_redacted() {
    let rig = Rig::new();
    rig.put("wide", format!("{}{KEY}", "x".repeat(385)));
    let ran = rig
        .task([call("grep", json!({"pattern": format!("x|{KEY}")})), say(KEY)], &["--output-format", "json", "-v"])
        .exits(0);
    assert_lacks!([ran.out, ran.err, rig.stored_text()].concat(), &KEY[..12]);
}

#[test]
fn a_key_never_leaves_through_an_error_a_result_or_a_file() {
    let mut rig = Rig::new();
    rig.set("KONGMING_TRACE_RAW_LLM", "1");
    rig.put("leak.txt", format!("key={KEY}"));
    rig.model.script([call("read_file", json!({"path": "leak.txt"})), error(401, "", &format!("Incorrect key {KEY}"))]);
    let ran = rig.run(&["run", &format!("my key is {KEY}"), "--output-format", "jsonl", "-v"]).exits(1);
    assert_eq!(rig.model.last().results(), ["key=[redacted key]"]);
    assert_lacks!([ran.out, ran.err, rig.stored_text(), rig.model.last().raw].concat(), KEY);
    let dumps: Vec<_> =
        rig.stored_files().into_iter().filter(|path| path.parent().unwrap().ends_with("debug")).collect();
    assert_eq!(dumps.len(), 2);
    assert_has!(
        dumps.iter().map(|dump| rig.read(dump)).collect::<String>(),
        "\"status\": 401",
        "Incorrect key",
        "leak.txt"
    );
}

#[test]
fn reasoning_that_is_no_longer_accepted_is_left_behind_once() {
    let cases = [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block", "signature"),
        ("openai-responses", "The encrypted content gAAA could not be verified", "encrypted_content"),
    ];
    for (protocol, refusal, seal) in cases {
        let (rig, flags) = (Rig::new(), ["--model-preset", protocol, "--session-id", "s"]);
        rig.task([say("one").thinking("hm")], &flags).exits(0);
        rig.task([error(400, "", refusal), say("two")], &flags).exits(0);
        let is_sealed = |request: &Request| json!(request.items()).to_string().contains(seal);
        assert_eq!(rig.model.requests().iter().map(is_sealed).collect::<Vec<_>>(), [false, true, false]);
        rig.task([error(400, "", refusal), error(400, "", refusal)], &flags).exits(1).says(refusal);
    }
}
