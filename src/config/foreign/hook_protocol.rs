//! What a hook that was written for Claude Code reads on stdin, and what its answers mean.

use std::path::Path;

use serde_json::{Value, json};

use super::claude_tools;
use super::hooks::ClaudeHook;
use crate::config::ApprovalMode;
use crate::kernel::{HookEvent, NETWORK, Reaction, Verdict};

/// One event as Claude Code would describe it.
pub struct HookInput {
    event_name: &'static str,
    /// The names that a matcher is compared with.
    names: Vec<String>,
    our_tool: String,
    pub json: Value,
}

impl HookInput {
    /// `data` is our own payload of the event. `None` if Claude Code has no such event.
    pub fn new(event: HookEvent, data: &Value, cwd: &Path, mode: ApprovalMode) -> Option<Self> {
        let permission_mode = match mode {
            ApprovalMode::Plan => "plan",
            ApprovalMode::AcceptEdits => "acceptEdits",
            ApprovalMode::AutoAllow | ApprovalMode::Llm => "auto",
            ApprovalMode::AutoDeny => "dontAsk",
            ApprovalMode::Interactive => "default",
        };
        let mut json =
            json!({"session_id": data["session_id"], "cwd": cwd.to_string_lossy(), "permission_mode": permission_mode});
        let our_tool = data["tool_name"].as_str().unwrap_or_default();
        let mut names = Vec::new();
        if !our_tool.is_empty() {
            names = claude_tools::names(our_tool);
            json["tool_name"] = names[0].into();
            json["tool_input"] =
                claude_tools::their_input(our_tool, &data["tool_input"], data["tool_path"].as_str().map(Path::new));
            json["tool_use_id"] = data["tool_call_id"].clone();
        }

        let result = data["tool_result"].as_str().unwrap_or_default();
        let event_name = match event {
            HookEvent::PreToolUse if our_tool != NETWORK => "PreToolUse",
            HookEvent::PostToolUse if data["tool_is_error"] == true => {
                json["error"] = result.into();
                "PostToolUseFailure"
            }
            HookEvent::PostToolUse => {
                json["tool_response"] = claude_tools::their_response(our_tool, &json["tool_input"], result);
                "PostToolUse"
            }
            HookEvent::PromptSubmit => {
                json["prompt"] = data["message_content"].clone();
                "UserPromptSubmit"
            }
            HookEvent::Stop => {
                json["stop_hook_active"] = data["was_continued"].clone();
                json["last_assistant_message"] = data["message_content"].clone();
                if data["is_sub_agent"] == true { "SubagentStop" } else { "Stop" }
            }
            HookEvent::SessionStart => {
                let source = if data["is_resumed"] == true { "resume" } else { "startup" };
                json["source"] = source.into();
                names.push(source);
                "SessionStart"
            }
            HookEvent::SessionEnd => {
                json["reason"] = "other".into();
                "SessionEnd"
            }
            _ => return None,
        };
        json["hook_event_name"] = event_name.into();
        Some(Self {
            event_name,
            names: names.into_iter().map(str::to_owned).collect(),
            our_tool: our_tool.to_owned(),
            json,
        })
    }

    pub fn is_for(&self, hook: &ClaudeHook) -> bool {
        hook.event_name == self.event_name && hook.matches(&self.names.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// A log in Claude Code's format. It holds only the answer with which the model has just stopped, if there is one.
    pub fn transcript(&self) -> String {
        let Some(text) = self.json["last_assistant_message"].as_str() else { return String::new() };
        let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}]});
        format!("{}\n", json!({"type": "assistant", "message": message}))
    }
}

#[derive(Default)]
pub struct HookAnswer {
    pub reaction: Reaction,
    /// What the user should be told.
    pub notices: Vec<String>,
    /// The hook wants the whole run to end.
    pub ends_run: bool,
}

impl HookAnswer {
    /// Exit code 2 blocks. Otherwise a JSON object on stdout decides, and any other failure blocks nothing.
    pub fn read(hook: &ClaudeHook, input: &HookInput, code: Option<i32>, stdout: &str, stderr: &str) -> Self {
        let mut answer = Self::default();
        let json = serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object);
        match (code, json) {
            (Some(2), _) => answer.block(hook.event, stderr),
            (Some(_), Some(json)) => answer.read_json(hook.event, input, &json),
            (Some(0), None) if matches!(hook.event, HookEvent::PromptSubmit | HookEvent::SessionStart) => {
                answer.remark(stdout)
            }
            (Some(0), None) => {}
            _ => answer.notices.push(format!("it failed. {stderr}").trim_end().to_owned()),
        }
        answer
    }

    fn read_json(&mut self, event: HookEvent, input: &HookInput, json: &Value) {
        let specific = &json["hookSpecificOutput"];
        self.notices.extend(json["systemMessage"].as_str().map(str::to_owned));
        self.remark(specific["additionalContext"].as_str().unwrap_or_default());
        if json["continue"] == false {
            let reason = json["stopReason"].as_str().unwrap_or("it has ended the run");
            self.notices.push(reason.to_owned());
            self.ends_run = !matches!(event, HookEvent::Stop | HookEvent::SessionStart | HookEvent::SessionEnd);
            if self.ends_run {
                self.block(event, reason);
            }
            return;
        }

        let reason = specific["permissionDecisionReason"].as_str().or(json["reason"].as_str()).unwrap_or_default();
        match specific["permissionDecision"].as_str().or(json["decision"].as_str()) {
            Some("deny" | "block") => self.block(event, reason),
            Some("allow" | "approve") => self.reaction.verdict = Some((Verdict::Allow, reason.to_owned())),
            Some("ask") => self.reaction.verdict = Some((Verdict::Ask, reason.to_owned())),
            _ => {}
        }
        if specific["updatedInput"].is_object() {
            self.reaction.arguments = Some(claude_tools::our_arguments(&input.our_tool, &specific["updatedInput"]));
        }
    }

    fn block(&mut self, event: HookEvent, reason: &str) {
        let reason = if reason.trim().is_empty() { "it gave no reason" } else { reason.trim() };
        match event {
            HookEvent::PreToolUse | HookEvent::PromptSubmit | HookEvent::Stop => {
                self.reaction.refusal = Some(reason.to_owned())
            }
            HookEvent::PostToolUse => self.remark(reason),
            _ => self.notices.push(reason.to_owned()),
        }
    }

    fn remark(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.reaction.remarks.push(text.trim().to_owned());
        }
    }
}
