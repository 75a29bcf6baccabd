//! `task_flow`: runs a plan. Each step starts as soon as the steps that it depends on are done and checked.

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::payload::{check_range, required};
use super::run::{Answer, Failure, Run, read_only_tools, request_without_tools};
use super::strategy::{Mode, Report, Strategy, fill, object_schema, parse, section};
use crate::kernel::{ChildRequest, CommandLog, EventKind, Exit, PlanStep, Question, Reply, StepState};
use crate::system::text::{choices, clip, head_tokens, headline, tail_tokens};

pub const MODE: Mode =
    Mode { name: "task_flow", guide: prompt!("task_flow"), text_field: "objective", parse: parse::<TaskFlow> };

const MAX_PLANS: usize = 5;
const CHECK_SECONDS: u32 = 600;
/// The budget for the reports that a step receives, divided among the steps that it depends on.
const HANDOVER_TOKENS: u64 = 6000;
const REPORT_BYTES: usize = 16_000;

choices!(Progress {
    Pending = "pending",
    Running = "running",
    Completed = "completed",
    Failed = "failed",
    Skipped = "skipped",
});

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskFlow {
    objective: String,
    plan: Option<Plan>,
    plans: Vec<Plan>,
    /// A plan's number, from 1, or its title.
    choice: Value,
    planning: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Plan {
    title: String,
    #[serde(alias = "steps")]
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Proposal {
    plans: Vec<Plan>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Node {
    id: String,
    title: String,
    description: String,
    depends_on: Vec<String>,
    /// A command that does the whole step, in place of a child.
    command: String,
    check: String,
    /// How many times a child may try to fix what the check finds.
    retries: Option<usize>,
    role: Option<String>,
    model: Option<String>,
    tool_names: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Step {
    id: String,
    title: String,
    status: Progress,
    report: String,
    error: Option<String>,
}

impl Plan {
    fn ids(&self) -> Vec<String> {
        let id =
            |(at, node): (usize, &Node)| if node.id.is_empty() { format!("step-{}", at + 1) } else { node.id.clone() };
        self.nodes.iter().enumerate().map(id).collect()
    }

    /// Returns the indexes of each node's dependencies, or an `Err` if the plan cannot run.
    fn dependencies(&self) -> Result<Vec<Vec<usize>>, String> {
        check_range("the number of nodes in a plan", self.nodes.len(), 1..=128)?;
        let ids = self.ids();
        let mut dependencies = Vec::new();
        for (at, (node, id)) in self.nodes.iter().zip(&ids).enumerate() {
            required(&format!("nodes[{at}].title"), &node.title)?;
            check_range("retries", node.retries.unwrap_or(0), 0..=5)?;
            if ids[..at].contains(id) {
                return Err(format!("two nodes have the id \"{id}\""));
            }
            let index_of = |dependency: &String| {
                let unknown = || format!("\"{id}\" depends on \"{dependency}\", which is no node's id");
                ids.iter().position(|id| id == dependency).ok_or_else(unknown)
            };
            dependencies.push(node.depends_on.iter().map(index_of).collect::<Result<Vec<_>, _>>()?);
        }
        let mut left: Vec<usize> = (0..ids.len()).collect();
        while let Some(free) =
            left.iter().position(|&at| dependencies[at].iter().all(|dependency| !left.contains(dependency)))
        {
            left.remove(free);
        }
        let stuck: Vec<&str> = left.iter().map(|&at| ids[at].as_str()).collect();
        if stuck.is_empty() {
            Ok(dependencies)
        } else {
            Err(format!("depends_on has a cycle among {}", stuck.join(", ")))
        }
    }

    fn outline(&self) -> String {
        let titles: Vec<&str> = self.nodes.iter().map(|node| node.title.as_str()).collect();
        headline(format!("{}: {}", self.title, titles.join("; ")).trim_start_matches(": "), 300)
    }
}

fn validate(plans: &[Plan]) -> Result<(), String> {
    check_range("the number of plans", plans.len(), 1..=MAX_PLANS)?;
    plans.iter().try_for_each(|plan| plan.dependencies().map(drop))
}

fn options(plans: &[Plan]) -> Vec<String> {
    plans.iter().map(Plan::outline).collect()
}

fn pick(plans: &[Plan], words: &str) -> Result<usize, String> {
    let words = words.trim();
    let options = options(plans);
    let is_named = |&at: &usize| {
        options[at] == words || plans[at].title.eq_ignore_ascii_case(words) || words.parse() == Ok(at + 1)
    };
    let unknown = || format!("\"{}\" is neither the number nor the title of a plan", headline(words, 200));
    (0..plans.len()).find(is_named).ok_or_else(unknown)
}

fn publish_progress(run: &Run, steps: &[Step]) {
    let shown = |Step { title, status, .. }: &Step| match status {
        Progress::Pending => PlanStep { text: title.clone(), state: StepState::Pending },
        Progress::Running => PlanStep { text: title.clone(), state: StepState::Active },
        Progress::Completed => PlanStep { text: title.clone(), state: StepState::Done },
        Progress::Failed | Progress::Skipped => {
            PlanStep { text: format!("{title} ({status})"), state: StepState::Pending }
        }
    };
    run.parent.emit(EventKind::Plan { steps: steps.iter().map(shown).collect() });
    let progress = steps.iter().map(|step| json!({"id": step.id, "title": step.title, "status": step.status}));
    run.save("task_flow/progress.json", progress.collect());
}

impl TaskFlow {
    fn given(&self) -> Vec<Plan> {
        self.plan.iter().chain(&self.plans).cloned().collect()
    }

    fn chosen(&self) -> Option<String> {
        let choice = Some(&self.choice).filter(|choice| !choice.is_null())?;
        Some(choice.as_str().map_or_else(|| choice.to_string(), str::to_owned))
    }

    async fn propose(&self, run: &Run) -> Result<Vec<Plan>, String> {
        let node = object_schema(json!({
            "id": "string", "title": "string", "description?": "string", "depends_on?": ["string"], "check?": "string",
        }));
        let schema = object_schema(json!({"plans": [object_schema(json!({"title": "string", "nodes": [node]}))]}));
        let first = fill(prompt!("task_flow-plan"), &[("OBJECTIVE", &self.objective)]);
        let ask = |prompt| {
            run.launch(ChildRequest {
                tools: Some(read_only_tools()),
                ..request_without_tools("planner".to_owned(), prompt, schema.clone())
            })
        };
        let read = |answer: &Answer| answer.parse().and_then(|Proposal { plans }| validate(&plans).map(|()| plans));
        let work = async {
            let answer = ask(first.clone()).await?;
            let why = match read(&answer) {
                Ok(plans) => return Ok(plans),
                Err(why) => why,
            };
            let values = [("TASK", first.as_str()), ("ANSWER", clip(&answer.text, 20_000)), ("PROBLEM", &why)];
            Ok(read(&ask(fill(prompt!("task_flow-replan"), &values)).await?)?)
        };
        let planned = run.step("plan", "planning", "", work).await;
        planned
            .map_err(|failure| format!("There is no plan: {}. Resume, or give \"plan\" in the payload.", failure.why))
    }

    async fn choose(&self, run: &Run, plans: &[Plan]) -> Result<usize, String> {
        if plans.len() == 1 {
            return Ok(0);
        }
        let work = async {
            let prompt = format!("Which plan should be carried out? {}", headline(&self.objective, 200));
            let words = match self.chosen() {
                Some(words) => words,
                None if self.planning["interaction_mode"] == "auto" => return Ok(0),
                None => match run.parent.ask(Question::Choice { prompt, options: options(plans) }).await {
                    Some(Reply::Text(words)) => words,
                    Some(Reply::Nobody) => return Err("there is nobody to ask".to_owned().into()),
                    _ => return Err("the user chose none".to_owned().into()),
                },
            };
            Ok(pick(plans, &words)?)
        };
        run.step("choice", "choosing a plan", "", work).await.map_err(|_| {
            let options = options(plans)
                .iter()
                .zip(1..)
                .map(|(plan, number)| format!("{number}. {plan}"))
                .collect::<Vec<_>>()
                .join("\n");
            format!("No plan was chosen. Resume with --choice N, or with \"choice\": N in the payload.\n{options}")
        })
    }

    fn request(&self, node: &Node, before: &[&Step]) -> ChildRequest {
        let share = HANDOVER_TOKENS / before.len().max(1) as u64;
        let reports = before.iter().map(|step| format!("{}: {}", step.title, head_tokens(&step.report, share)));
        let check = Some(&node.check).filter(|check| !check.trim().is_empty());
        let notes = section("This command must pass afterwards", check) + &section("Reports of earlier steps", reports);
        let step = format!("{}\n{}", node.title, node.description);
        let values = [("OBJECTIVE", self.objective.as_str()), ("STEP", step.trim()), ("NOTES", &notes)];
        ChildRequest {
            name: headline(&node.title, 60),
            prompt: fill(prompt!("task_flow-step"), &values),
            role: node.role.clone(),
            model: node.model.clone(),
            tools: node.tool_names.clone(),
            ..ChildRequest::default()
        }
    }
}

/// Runs a step's command. If an earlier attempt has started the command, only the user can have it run again.
async fn run_once(run: &Run, key: &str, line: &str) -> Result<String, Failure> {
    const AGAIN: &str = "Run it again";
    const DONE: &str = "Count it as done";
    let log = run.commands(key);
    if log.ran_earlier(line) {
        let fact = format!(
            "An earlier attempt started `{}`, and it did not succeed or its end is unknown",
            headline(line, 200)
        );
        let question = Question::Choice {
            prompt: format!("{fact}."),
            options: ["Leave it", DONE, AGAIN].map(str::to_owned).into(),
        };
        match run.parent.ask(question).await {
            Some(Reply::Text(answer)) if answer == AGAIN => {}
            Some(Reply::Text(answer)) if answer == DONE => return Ok("The user counted it as done.".to_owned()),
            _ => return Err(format!("{fact}. Resume on a terminal to run it again, or to count it as done").into()),
        }
    }
    log.note(line)?;
    let result = run.call("run_shell", json!({"command": line, "timeout": CHECK_SECONDS})).await;
    let has_not_run = result.is_error && result.details.exit.is_none();
    if has_not_run && !log.ran_earlier(line) {
        log.clear();
    }
    let tail = |output: String| tail_tokens(&output, 2000).to_owned();
    Ok(result.into_text().map(tail).map_err(tail)?)
}

async fn run_node(run: &Run, at: usize, node: &Node, request: ChildRequest) -> Result<String, Failure> {
    let key = format!("step-{}", at + 1);
    let report = if node.command.trim().is_empty() {
        run.agent(&key, request.clone()).await?
    } else {
        run.step(&key, &request.name, &node.command, run_once(run, &key, &node.command)).await?
    };
    if node.check.trim().is_empty() {
        return Ok(report);
    }
    let commands = std::sync::Arc::new(run.commands(&format!("{key}-check")));
    let check = async {
        let mut text = report.clone();
        let mut left = node.retries.unwrap_or(1);
        loop {
            let arguments = json!({"command": node.check, "timeout": CHECK_SECONDS});
            let result = run.call("run_shell", arguments).await;
            // A child cannot fix a check that was refused or never finished.
            let has_exited = matches!(result.details.exit, Some(Exit::Code(_)));
            let Err(output) = result.into_text() else { return Ok(text) };
            if left == 0 || run.is_cancelled() || !has_exited {
                let why = format!("`{}` did not pass: {}", headline(&node.check, 100), tail_tokens(&output, 80));
                return Err(Failure { why, text });
            }
            left -= 1;
            let values = [("TASK", request.prompt.as_str()), ("OUTPUT", tail_tokens(&output, 2000))];
            let repair = ChildRequest {
                prompt: fill(prompt!("task_flow-mend"), &values),
                commands: Some(commands.clone()),
                ..request.clone()
            };
            text += &format!("\n\n{}", run.launch(repair).await?.text);
        }
    };
    run.step(&format!("step-{}-check", at + 1), &format!("checking {}", request.name), &report, check).await
}

#[async_trait]
impl Strategy for TaskFlow {
    fn validate(&self) -> Result<(), String> {
        let plans = self.given();
        if plans.is_empty() {
            return required("objective", &self.objective);
        }
        validate(&plans)?;
        if let Some(words) = self.chosen() {
            pick(&plans, &words)?;
        }
        Ok(())
    }

    fn roles(&self) -> Vec<&str> {
        self.plan
            .iter()
            .chain(&self.plans)
            .flat_map(|plan| &plan.nodes)
            .filter_map(|node| node.role.as_deref())
            .collect()
    }

    async fn run(&self, run: &Run) -> Result<Report, String> {
        let given = self.given();
        let plans = if given.is_empty() { self.propose(run).await? } else { given };
        run.save("task_flow/spec.json", json!({"objective": self.objective, "plans": plans}));
        let plan =
            plans.get(self.choose(run, &plans).await?).ok_or("The recorded choice is no plan. Start a new run.")?;
        run.save("task_flow/plan.json", json!(plan));
        let dependencies = plan.dependencies()?;
        let pending = |(node, id): (&Node, String)| {
            let title = run.parent.parts.redactor.redact(headline(&node.title, 200));
            Step { id, title, status: Progress::Pending, report: String::new(), error: None }
        };
        let mut steps: Vec<Step> = plan.nodes.iter().zip(plan.ids()).map(pending).collect();
        let mut running = FuturesUnordered::new();
        loop {
            for (at, node) in plan.nodes.iter().enumerate() {
                let before: Vec<&Step> = dependencies[at].iter().map(|&dependency| &steps[dependency]).collect();
                let is_ready = before.iter().all(|step| step.status == Progress::Completed);
                if steps[at].status == Progress::Pending && is_ready && running.len() < run.concurrency {
                    let request = self.request(node, &before);
                    running.push(async move { (at, run_node(run, at, node, request).await) });
                    steps[at].status = Progress::Running;
                }
            }
            if running.is_empty() {
                break;
            }
            publish_progress(run, &steps);
            if let Some((at, end)) = running.next().await {
                let step = &mut steps[at];
                match end {
                    Ok(report) => {
                        step.status = Progress::Completed;
                        step.report = report;
                        step.error = None;
                    }
                    Err(Failure { why, text }) => {
                        step.status = Progress::Failed;
                        step.report = text;
                        step.error = Some(why);
                    }
                }
            }
        }
        for step in steps.iter_mut().filter(|step| step.status == Progress::Pending) {
            step.status = Progress::Skipped;
            step.error = Some("a step that it depends on is not done".to_owned());
        }
        publish_progress(run, &steps);
        let done = steps.iter().filter(|step| step.status == Progress::Completed).count();
        let mut text = format!("{done} of {} steps completed.\n", steps.len());
        for Step { title, status, report, .. } in &steps {
            text += &format!("\n## {title} ({status})\n{}\n", clip(report, REPORT_BYTES / steps.len()));
        }
        Ok(Report { text, data: json!({"plan": plan.title, "steps": steps}), is_useful: done > 0 })
    }
}
