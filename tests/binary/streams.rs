//! Answers as servers really send them.

use serde_json::json;

use crate::support::*;
use crate::*;

const DONE: &str = "data: [DONE]\n\n";

fn part(part: serde_json::Value) -> String {
    chunk(json!({"tool_calls": [part]}), None)
}

/// A whole call to read `path`, with these fields beside it.
fn read(path: &str, mut fields: serde_json::Value) -> String {
    fields["function"] = json!({"name": "read_file", "arguments": json!({"path": path}).to_string()});
    part(fields)
}

fn content(text: &str) -> String {
    chunk(json!({"content": text}), None)
}

fn stop() -> String {
    chunk(json!({}), Some("stop"))
}

#[track_caller]
fn reads_both(frames: &[String]) {
    let rig = Rig::new();
    rig.put("a", "ALPHA");
    rig.put("b", "BRAVO");
    assert_eq!(rig.results([stream([frames.concat(), stop()])]), ["ALPHA", "BRAVO"]);
}

#[track_caller]
fn answer(reply: Reply) -> serde_json::Value {
    Rig::new().task([reply], &["--output-format", "json"]).exits(0).json()
}

#[test]
fn calls_with_no_index() {
    reads_both(&[read("a", json!({"id": "x"})), read("b", json!({"id": "y"}))]);
    reads_both(&[
        part(json!({"index": 0, "id": "x", "function": {"name": "read_file", "arguments": "{\"path\""}})),
        part(json!({"function": {"arguments": ":\"a\"}"}})),
        read("b", json!({"index": 1, "id": "y"})),
    ]);
}

#[test]
fn calls_that_share_an_index_or_an_id_or_have_none() {
    for (first, second) in
        [(json!("x"), json!("y")), (json!("x"), json!("x")), (json!(""), json!("")), (json!(null), json!(null))]
    {
        reads_both(&[read("a", json!({"index": 0, "id": first})), read("b", json!({"index": 0, "id": second}))]);
        reads_both(&[read("a", json!({"index": 0, "id": first})), read("b", json!({"index": 1, "id": second}))]);
    }
}

#[test]
fn a_name_after_its_id_or_on_every_piece_and_interleaved_calls() {
    reads_both(&[
        part(json!({"index": 0, "id": "x"})),
        part(json!({"index": 1, "id": "y", "function": {"name": "read_file", "arguments": "{\"path\":"}})),
        read("a", json!({"index": 0})),
        part(json!({"index": 1, "id": "y", "function": {"name": "read_file", "arguments": "\"b\"}"}})),
    ]);
}

#[test]
fn arguments_as_an_object_absent_or_broken() {
    let rig = Rig::new();
    rig.put("a", "ALPHA");
    let frames = [
        part(json!({"index": 0, "function": {"name": "read_file", "arguments": {"path": "a"}}})),
        part(json!({"index": 1, "function": {"name": "list_dir"}})),
        part(json!({"index": 2, "function": {"name": "read_file", "arguments": "{'path'"}})),
        stop(),
    ];
    let results = rig.results([stream(frames)]);
    assert_eq!(results[..2], ["ALPHA", ".git/\na"]);
    assert_has!(results[2], "not valid JSON");
}

#[test]
fn a_finish_reason_that_does_not_match_the_answer() {
    for reason in ["tool_calls", "end", "eos_token"] {
        assert_eq!(answer(stream([chunk(json!({"content": "hi"}), Some(reason))]))["text"], "hi");
    }
}

#[test]
fn chunks_with_no_choices() {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4});
    let outcome = answer(stream([
        event(json!({"id": "x"})),
        content("hi"),
        stop(),
        event(json!({"choices": [], "usage": usage})),
    ]));
    assert_eq!((&outcome["usage"]["input_tokens"], &outcome["usage"]["cached_tokens"]), (&json!(9), &json!(4)));
}

#[test]
fn a_finish_reason_in_a_providers_own_words() {
    let rig = Rig::new();
    let half = |reason| stream([chunk(json!({"content": "half"}), Some(reason))]);
    rig.task([half("content_filter: PROHIBITED_CONTENT")], &[]).exits(1).says("content filter");
    for reason in ["abort", "null", "network_error"] {
        assert_eq!(rig.task([half(reason), say("whole")], &[]).exits(0).out, "whole\n", "{reason}");
    }
}

#[test]
fn usage_in_each_providers_own_form() {
    let rig = Rig::new();
    let counts = |protocol: &str, frames: String| {
        let outcome =
            rig.task([stream([frames])], &["--model-preset", protocol, "--output-format", "json"]).exits(0).json();
        ["input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"]
            .map(|field| outcome["usage"][field].as_u64().unwrap())
    };
    let gemini = json!({"usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 105}});
    let kimi = json!({"choices": [{"usage": {"prompt_tokens": 9, "completion_tokens": 3, "cached_tokens": 4}}]});
    let openai = json!({"usage": {
        "prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12,
        "prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2},
        "completion_tokens_details": {"reasoning_tokens": 1},
    }});
    for (usage, expected) in [(gemini, [9, 0, 0, 96, 93]), (kimi, [9, 4, 0, 3, 0]), (openai, [9, 4, 2, 3, 1])] {
        assert_eq!(counts("openai", [content("hi"), stop(), event(usage)].concat()), expected);
    }
    let message = json!({"content": [{"type": "text", "text": "hi"}], "usage": {
        "input_tokens": 3, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 2,
        "output_tokens": 3, "output_tokens_details": {"thinking_tokens": 1},
    }});
    assert_eq!(counts("anthropic", message.to_string()), [9, 4, 2, 3, 1]);
    let response = json!({"output": [{"type": "message", "content": [{"text": "hi"}]}], "usage": {
        "input_tokens": 9, "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2},
        "output_tokens": 3, "output_tokens_details": {"reasoning_tokens": 1},
    }});
    assert_eq!(counts("openai-responses", response.to_string()), [9, 4, 2, 3, 1]);
}

#[test]
fn each_stop_reason_of_anthropic() {
    let (rig, flags) = (Rig::new(), ["--model-preset", "anthropic"]);
    let stopped =
        |reason| stream([json!({"content": [{"type": "text", "text": "a"}], "stop_reason": reason}).to_string()]);
    rig.task([stopped("pause_turn"), say("ok")], &flags).exits(0);
    assert_eq!(rig.model.count(), 2);
    rig.task([stopped("refusal")], &flags).exits(1).says("content filter");
    rig.task([stopped("model_context_window_exceeded")], &flags).exits(1).says("larger window");
}

#[test]
fn reasoning_that_only_looks_cumulative_is_kept_whole() {
    let rig = Rig::new();
    let thought =
        |text| chunk(json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "text": text}]}), None);
    rig.results([stream([thought("好"), thought("好想想"), read("a", json!({})), stop()])]);
    assert_eq!(rig.model.last().items()[2]["reasoning_details"][0]["text"], "好好想想");
}

#[test]
fn comments_blank_lines_and_a_body_that_is_no_stream() {
    assert_eq!(
        answer(stream([": keep-alive\n\n", "data: ping\n\n", &content("hi").replace('\n', "\r\n"), &stop()]))["text"],
        "hi"
    );
    let body = json!({"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]});
    assert_eq!(answer(stream(["\n\n", "\n", &body.to_string()]))["text"], "whole");
}

#[test]
fn an_error_inside_a_200() {
    let rig = Rig::new();
    let passing = [
        stream([content("half"), event(json!({"error": {"code": 502, "message": "upstream"}}))]),
        stream([json!({"base_resp": {"status_code": 1002, "status_msg": "rate limit"}}).to_string()]),
        stream([json!([{"error": {"code": 503, "message": "busy"}}]).to_string()]),
    ];
    assert_eq!(rig.task(passing.into_iter().chain([say("whole")]), &[]).exits(0).out, "whole\n");
    rig.task([stream([json!({"base_resp": {"status_code": 1008, "status_msg": "no balance"}}).to_string()])], &[])
        .exits(1)
        .says("no balance")
        .says("credit");
    let overloaded = event(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}));
    rig.task([stream([overloaded]), say("ok")], &["--model-preset", "anthropic"]).exits(0).says("Overloaded");
    let failed = event(
        json!({"type": "response.failed", "response": {"error": {"code": "invalid_prompt", "message": "no good"}}}),
    );
    rig.task([stream([failed])], &["--model-preset", "openai-responses"]).exits(1).says("no good");
}

#[test]
fn every_way_that_a_stream_ends() {
    assert_eq!(answer(stream([content("no done"), stop().trim_end().to_owned()]))["text"], "no done");
    assert_eq!(
        answer(Reply { ending: Ending::Hang, ..stream([&content("left open"), &stop(), DONE]) })["text"],
        "left open"
    );

    for ending in [Ending::Cut, Ending::Hang] {
        assert_eq!(answer(Reply { ending, ..stream([content("whole"), stop()]) })["text"], "whole");
    }

    let rig = Rig::new();
    rig.settings("stream: {read_timeout: 1}");
    let broken = [Ending::Clean, Ending::Cut, Ending::Hang].map(|ending| Reply { ending, ..stream([content("half")]) });
    assert_eq!(
        rig.task(broken.into_iter().chain([say("whole")]), &[]).exits(0).says("sent nothing for 1 s").out,
        "whole\n"
    );
    assert_lacks!(rig.model.last().raw, "half");
    for protocol in ["anthropic", "openai-responses"] {
        rig.task([stream([event(json!({"type": "ping"}))]), say("ok")], &["--model-preset", protocol])
            .exits(0)
            .says("ended before");
    }
}

#[test]
fn think_tags_stay_out_of_the_answer_and_go_back_to_the_model() {
    let whole = [content("<thi"), content("nk>想</think>\n\n诸葛"), stop()].concat().into_bytes();
    assert_eq!(answer(stream(whole.chunks(1)))["text"], "诸葛");
    assert_eq!(answer(stream([content("想\n</think>"), content("答"), stop()]))["text"], "答");

    let rig = Rig::new();
    rig.results([stream([content("<think>想</think>"), read("a", json!({})), stop()])]);
    assert_eq!(rig.model.last().answered(), ["<think>想</think>\n\n"]);
}

#[test]
fn blank_roles_zeroed_usage_and_cumulative_chunks() {
    let cumulative = |reasoning: &str, text: &str, tokens: u64| {
        let delta = json!({"role": "", "content": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": reasoning}]});
        event(json!({"choices": [{"delta": delta}], "usage": {"prompt_tokens": tokens}}))
    };
    let outcome = answer(stream([
        cumulative("let", "", 7),
        cumulative("let me", "", 0),
        cumulative("let me", "ha", 0),
        cumulative("let me", "ha ha", 0),
        stop(),
    ]));
    assert_eq!((&outcome["text"], &outcome["usage"]["input_tokens"]), (&json!("ha ha"), &json!(7)));
    assert_eq!(answer(stream([content("ha"), content("ha"), content("haha!"), stop()]))["text"], "hahahaha!");
}

#[test]
fn nothing_that_a_server_sends_causes_a_panic() {
    let rig = Rig::with_default_retries();
    rig.settings("retry: {max_retries: 0}");
    let huge = json!({"prompt_tokens": u64::MAX, "input_tokens": u64::MAX, "cache_read_input_tokens": u64::MAX});
    let bodies: [Vec<u8>; 7] = [
        b"".to_vec(),
        b"data: \xff\xfe\n\n".to_vec(),
        b"<html>".to_vec(),
        "[".repeat(10_000).into(),
        event(json!([])).into(),
        event(json!({"choices": [{"delta": {"tool_calls": [1, null], "reasoning_details": [7, {"text": 1}]}}], "usage": huge})).into(),
        event(json!({"type": "content_block_delta", "index": -1, "delta": 3, "usage": huge})).into(),
    ];
    for protocol in PROTOCOLS {
        for body in &bodies {
            rig.task([stream([body.clone()])], &["--model-preset", protocol]).exits(1);
        }
    }
}

#[test]
fn a_field_that_a_gateway_adds_again_replaces_the_first() {
    let choice = r#"{"delta":{"content":null,"content":"hi"},"finish_reason":null,"finish_reason":"stop"}"#;
    let usage = r#""usage":null,"usage":{"prompt_tokens":12,"completion_tokens":3}"#;
    let result = answer(stream([format!("data: {{\"choices\":[{choice}],{usage}}}\n\n")]));
    assert_eq!((&result["text"], &result["usage"]["input_tokens"]), (&json!("hi"), &json!(12)));
}
