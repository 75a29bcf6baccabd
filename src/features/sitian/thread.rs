//! How a session ended, in one form for every agent, and what that leaves to do.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::{Cause, Finding, Quoter};
use super::logs::{Stamp, list, text};
use crate::system::text::headline;

/// A turn that has been silent for less than this may still be running.
const QUIET_MS: u64 = 10 * 60 * 1000;
const OUTPUT_LINES: usize = 10;
const TEST_PROGRAMS: &[&str] = &["pytest", "jest", "vitest", "rspec", "phpunit", "tox", "ctest", "mocha"];
const TEST_HOSTS: &[&str] = &[
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "make", "just", "mvn", "gradle", "gradlew", "dotnet", "swift",
    "mix", "rake", "bazel", "flutter", "zig", "node", "python", "python3",
];
const TEST_WRAPPERS: &[&str] = &["timeout", "time", "env", "uv", "poetry", "run", "npx", "bundle", "exec"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Thread {
    pub stamp: Stamp,
    pub id: String,
    pub project: String,
    pub title: String,
    /// Why its log could not be read.
    pub trouble: Option<String>,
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

/// A thread while its log is read. Its text is not yet fit to store.
#[derive(Default)]
pub struct Reading {
    pub thread: Thread,
    commands: HashMap<String, String>,
    /// The last call that set the plan, and the plan to go back to if that call is refused.
    replaced: Option<(String, Vec<(String, String)>)>,
}

impl Reading {
    pub fn asked(&mut self, prompt: &str) {
        if self.thread.title.is_empty() {
            prompt.clone_into(&mut self.thread.title);
        }
        (self.thread.asked, self.thread.ending) = (prompt.to_owned(), Ending::Working);
    }

    pub fn said(&mut self, answer: &str) {
        let is_choice = |line: &str| {
            line.starts_with("- ") || line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(". ")
        };
        let is_question = |line: &str| line.trim_end_matches(['*', '_', ')', '）', '"', '”']).ends_with(['?', '？']);
        let mut lines = answer.lines().map(str::trim).filter(|line| !line.is_empty()).rev();
        if let Some(last) = lines.find(|line| is_question(line) || !is_choice(line)) {
            self.thread.ending = if is_question(last) { Ending::Question(last.to_owned()) } else { Ending::Settled };
        }
    }

    pub fn settled(&mut self) {
        self.thread.ending = Ending::Settled;
    }

    pub fn failed(&mut self, error: &str) {
        self.thread.ending = Ending::Error(error.to_owned());
    }

    /// The agents' tools differ in name, and little in shape.
    pub fn called(&mut self, id: &str, tool: &str, input: &Value) {
        self.thread.ending = Ending::Working;
        match tool {
            "run_shell" | "Bash" if is_test(text(&input["command"])) => {
                self.commands.insert(id.to_owned(), text(&input["command"]).to_owned());
            }
            "ask_user" | "AskUserQuestion" | "request_user_input" => {
                let question = input["question"].as_str().or(input["questions"][0]["question"].as_str());
                self.thread.ending = question.map_or(Ending::Working, |question| Ending::Question(question.to_owned()));
            }
            "update_plan" | "TodoWrite" => {
                self.replaced = Some((id.to_owned(), std::mem::take(&mut self.thread.plan)));
                let field = |step: &Value, keys: &[&str]| keys.iter().map(|key| text(&step[key])).collect::<String>();
                let steps = ["steps", "plan", "todos"].iter().flat_map(|key| list(&input[key]));
                let open = steps.filter(|step| !is_done(&field(step, &["state", "status"])));
                self.thread.plan =
                    open.map(|step| (String::new(), field(step, &["text", "step", "content"]))).collect();
            }
            "TaskUpdate" if is_done(text(&input["status"])) => {
                self.thread.plan.retain(|(id, _)| id != text(&input["taskId"]));
            }
            _ => {}
        }
    }

    pub fn planned(&mut self, id: &str, step: &str) {
        self.thread.plan.push((id.to_owned(), step.to_owned()));
    }

    /// `Err` is a command that ran and failed; `None` a call that says nothing of the code, such as a refused one.
    pub fn returned(&mut self, id: &str, result: Option<Result<&str, &str>>) {
        self.thread.ending = Ending::Working;
        if let Some((_, plan)) = self.replaced.take_if(|(call, _)| call == id && result.is_none()) {
            self.thread.plan = plan;
        }
        if let (Some(command), Some(result)) = (self.commands.remove(id), result) {
            self.ran(&command, result);
        }
    }

    pub fn ran(&mut self, command: &str, result: Result<&str, &str>) {
        if !is_test(command) {
            return;
        }
        // `cargo test | tail` exits with 0 whatever the tests did.
        let reports_failure =
            |output: &&str| output.lines().any(|line| line.starts_with("FAIL") || line.contains("result: FAILED"));
        let failure = result.map_or_else(Some, |output| Some(output).filter(reports_failure)).map(|output| {
            let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
            lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().map(|&line| line.to_owned()).collect()
        });
        self.thread.test = Some((command.to_owned(), failure));
    }

    /// What came before a gap in the log may have been settled within it.
    pub fn skip_ahead(&mut self) {
        let Thread { id, project, title, .. } = std::mem::take(self).thread;
        self.thread = Thread { id, project, title, ..Thread::default() };
    }

    pub fn finish(self, quoter: &Quoter) -> Thread {
        let mut thread = self.thread;
        thread.plan.truncate(50);
        let mut texts = vec![&mut thread.id, &mut thread.title, &mut thread.asked];
        if let Ending::Question(said) | Ending::Error(said) = &mut thread.ending {
            texts.push(said);
        }
        if let Some((command, output)) = &mut thread.test {
            texts.extend(output.iter_mut().flatten().chain([command]));
        }
        texts.extend(thread.plan.iter_mut().flat_map(|(id, step)| [id, step]));
        texts.into_iter().for_each(|text| *text = quoter.line(text));
        thread
    }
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
            || (TEST_HOSTS.contains(&program)
                && words.take(3).any(|word| word.starts_with("test") || word.ends_with("test")))
    })
}

/// `threads` are by place, latest first.
pub fn findings(agent: &str, threads: &[(String, Thread)], now_ms: u64) -> Vec<Finding> {
    let mut found = Vec::new();
    for (index, (place, thread)) in threads.iter().enumerate().filter(|(_, (_, thread))| !thread.title.is_empty()) {
        let mut add = |cause, subject: &str, details: &[String]| {
            let asked = (!thread.asked.is_empty()).then(|| format!("user: {}", thread.asked));
            let session = format!("{agent} session {}: {}", thread.id, headline(&thread.title, 100));
            found.push(Finding {
                cause,
                place: place.clone(),
                project: thread.project.clone(),
                subject: subject.to_owned(),
                evidence: [session].into_iter().chain(asked).chain(details.iter().cloned()).collect(),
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
            let ran_it = |(_, later): &(String, Thread)| {
                later.project == thread.project && later.test.as_ref().is_some_and(|(same, _)| same == command)
            };
            if !threads[..index].iter().any(ran_it) {
                add(Cause::FailingTest, command, output);
            }
        }
        if let Some((_, next)) = thread.plan.first() {
            add(Cause::Plan, next, &thread.plan.iter().map(|(_, step)| format!("[ ] {step}")).collect::<Vec<_>>());
        }
    }
    found
}
