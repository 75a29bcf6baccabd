//! How a session ended, in one form for every agent, and what that leaves to do.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::{Cause, Finding};
use super::logs::{FileStamp, list, text};
use super::text_cleaner::TextCleaner;
use crate::system::text::headline;

/// A turn that has been silent for less than this may still be running.
const QUIET_MS: u64 = 10 * 60 * 1000;
const OUTPUT_LINES: usize = 10;
const TEST_PROGRAMS: &[&str] = &["pytest", "jest", "vitest", "rspec", "phpunit", "tox", "ctest", "mocha"];
const PROGRAMS_WITH_TEST_SUBCOMMAND: &[&str] = &[
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "make", "just", "mvn", "gradle", "gradlew", "dotnet", "swift",
    "mix", "rake", "bazel", "flutter", "zig", "node", "python", "python3",
];
const TEST_WRAPPERS: &[&str] = &["timeout", "time", "env", "uv", "poetry", "run", "npx", "bundle", "exec"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Thread {
    pub stamp: FileStamp,
    pub id: String,
    pub project: String,
    pub title: String,
    /// Why its log could not be read.
    #[serde(rename = "trouble")]
    pub read_error: Option<String>,
    /// The user's last message.
    asked: String,
    ending: Ending,
    /// The last test command, and the end of its output if it failed.
    test: Option<(String, Option<Vec<String>>)>,
    /// The steps that are not done, each with an id.
    plan: Vec<(String, String)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    #[default]
    Settled,
    Working,
    Question(String),
    Error(String),
}

/// Builds a thread from the events of its log. The text is not safe to store until `finish` has cleaned it.
#[derive(Default)]
pub struct ThreadBuilder {
    pub thread: Thread,
    /// The test commands that have not returned yet, by the id of their call.
    pending_tests: HashMap<String, String>,
    /// The last call that set the plan, and the plan to go back to if that call is refused.
    previous_plan: Option<(String, Vec<(String, String)>)>,
}

impl ThreadBuilder {
    pub fn on_user_message(&mut self, prompt: &str) {
        if self.thread.title.is_empty() {
            prompt.clone_into(&mut self.thread.title);
        }
        self.thread.asked = prompt.to_owned();
        self.thread.ending = Ending::Working;
    }

    /// An answer counts as a question if it ends with one. A list of choices may follow the question.
    pub fn on_answer(&mut self, answer: &str) {
        let is_choice = |line: &str| {
            line.starts_with("- ") || line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(". ")
        };
        let is_question = |line: &str| line.trim_end_matches(['*', '_', ')', '）', '"', '”']).ends_with(['?', '？']);
        let mut lines = answer.lines().map(str::trim).filter(|line| !line.is_empty()).rev();
        if let Some(last) = lines.find(|line| is_question(line) || !is_choice(line)) {
            self.thread.ending = if is_question(last) { Ending::Question(last.to_owned()) } else { Ending::Settled };
        }
    }

    pub fn on_turn_end(&mut self) {
        self.thread.ending = Ending::Settled;
    }

    pub fn on_error(&mut self, error: &str) {
        self.thread.ending = Ending::Error(error.to_owned());
    }

    /// Handles the tools of every agent, because they differ in name but little in their arguments.
    pub fn on_tool_call(&mut self, id: &str, tool: &str, input: &Value) {
        self.thread.ending = Ending::Working;
        match tool {
            "run_shell" | "Bash" if is_test(text(&input["command"])) => {
                self.pending_tests.insert(id.to_owned(), text(&input["command"]).to_owned());
            }
            "ask_user" | "AskUserQuestion" | "request_user_input" => {
                let question = input["question"].as_str().or(input["questions"][0]["question"].as_str());
                self.thread.ending = question.map_or(Ending::Working, |question| Ending::Question(question.to_owned()));
            }
            "update_plan" | "TodoWrite" => {
                self.previous_plan = Some((id.to_owned(), std::mem::take(&mut self.thread.plan)));
                self.thread.plan = open_steps(input);
            }
            "TaskUpdate" if is_done(text(&input["status"])) => {
                self.thread.plan.retain(|(id, _)| id != text(&input["taskId"]));
            }
            _ => {}
        }
    }

    pub fn on_step_added(&mut self, id: &str, step: &str) {
        self.thread.plan.push((id.to_owned(), step.to_owned()));
    }

    /// `Err` means that a command ran and failed. `None` means that the call says nothing about the code, as when it
    /// was refused.
    pub fn on_tool_result(&mut self, id: &str, result: Option<Result<&str, &str>>) {
        self.thread.ending = Ending::Working;
        if let Some((_, plan)) = self.previous_plan.take_if(|(call, _)| call == id && result.is_none()) {
            self.thread.plan = plan;
        }
        if let (Some(command), Some(result)) = (self.pending_tests.remove(id), result) {
            self.on_command_result(&command, result);
        }
    }

    pub fn on_command_result(&mut self, command: &str, result: Result<&str, &str>) {
        if !is_test(command) {
            return;
        }
        let failure = match result {
            Err(output) => Some(last_lines(output)),
            // `cargo test | tail` exits with 0 whatever the tests did.
            Ok(output) if reports_test_failure(output) => Some(last_lines(output)),
            Ok(_) => None,
        };
        self.thread.test = Some((command.to_owned(), failure));
    }

    /// Forgets all open work, because it may have been finished in the part of the log that is skipped.
    pub fn on_gap(&mut self) {
        let Thread { id, project, title, .. } = std::mem::take(self).thread;
        self.thread = Thread { id, project, title, ..Thread::default() };
    }

    pub fn finish(self, cleaner: &TextCleaner) -> Thread {
        let mut thread = self.thread;
        thread.plan.truncate(50);

        let mut texts = vec![&mut thread.id, &mut thread.title, &mut thread.asked];
        if let Ending::Question(message) | Ending::Error(message) = &mut thread.ending {
            texts.push(message);
        }
        if let Some((command, output)) = &mut thread.test {
            texts.extend(output.iter_mut().flatten().chain([command]));
        }
        texts.extend(thread.plan.iter_mut().flat_map(|(id, step)| [id, step]));

        for text in texts {
            *text = cleaner.line(text);
        }
        thread
    }
}

/// Reads the unfinished steps from a call that sets the whole plan. Such steps have no ids.
fn open_steps(input: &Value) -> Vec<(String, String)> {
    // Each agent uses one of the keys, and the others read as empty.
    let field = |step: &Value, keys: &[&str]| keys.iter().map(|key| text(&step[key])).collect::<String>();
    let steps = ["steps", "plan", "todos"].iter().flat_map(|key| list(&input[key]));
    let open = steps.filter(|step| !is_done(&field(step, &["state", "status"])));
    open.map(|step| (String::new(), field(step, &["text", "step", "content"]))).collect()
}

fn reports_test_failure(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("FAIL") || line.contains("result: FAILED"))
}

fn last_lines(output: &str) -> Vec<String> {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().map(|&line| line.to_owned()).collect()
}

fn is_done(state: &str) -> bool {
    matches!(state, "done" | "completed" | "deleted" | "cancelled")
}

fn is_test(line: &str) -> bool {
    line.split(['&', ';', '|', '\n', '(']).any(|command| {
        let is_prefix = |word: &&str| {
            word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit()) || TEST_WRAPPERS.contains(word)
        };
        let mut words = command.split_whitespace().skip_while(is_prefix);
        let program = words.next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        TEST_PROGRAMS.contains(&program)
            || (program.contains("test") && program.ends_with(".sh"))
            || (PROGRAMS_WITH_TEST_SUBCOMMAND.contains(&program)
                && words.take(3).any(|word| word.starts_with("test") || word.ends_with("test")))
    })
}

/// `threads` holds each thread with the place of its log, latest first.
pub fn findings(agent: &str, threads: &[(String, Thread)], now_ms: u64) -> Vec<Finding> {
    let mut found = Vec::new();
    for (index, (place, thread)) in threads.iter().enumerate() {
        if thread.title.is_empty() {
            continue;
        }
        let mut add = |cause, subject: &str, details: &[String]| {
            let mut evidence = vec![format!("{agent} session {}: {}", thread.id, headline(&thread.title, 100))];
            if !thread.asked.is_empty() {
                evidence.push(format!("user: {}", thread.asked));
            }
            evidence.extend_from_slice(details);
            found.push(Finding {
                cause,
                place: place.clone(),
                project: thread.project.clone(),
                subject: subject.to_owned(),
                evidence,
                thread_id: Some(thread.id.clone()),
                at_ms: thread.stamp.at_ms,
            });
        };

        add(Cause::Activity, &format!("{agent}: {}", thread.title), &[]);
        match &thread.ending {
            Ending::Question(question) => add(Cause::Question, question, &[format!("assistant: {question}")]),
            Ending::Error(error) => add(Cause::Stopped, &thread.title, &[format!("error: {error}")]),
            Ending::Working if now_ms.saturating_sub(thread.stamp.at_ms) < QUIET_MS => continue,
            Ending::Working => add(Cause::Stopped, &thread.title, &[]),
            Ending::Settled => {}
        }

        if let Some((command, Some(output))) = &thread.test {
            let ran_same_test = |(_, later): &(String, Thread)| {
                later.project == thread.project && later.test.as_ref().is_some_and(|(same, _)| same == command)
            };
            // A later session that ran the same test has the newer result.
            if !threads[..index].iter().any(ran_same_test) {
                add(Cause::FailingTest, command, output);
            }
        }

        if let Some((_, next)) = thread.plan.first() {
            let steps: Vec<String> = thread.plan.iter().map(|(_, step)| format!("[ ] {step}")).collect();
            add(Cause::Plan, next, &steps);
        }
    }
    found
}
