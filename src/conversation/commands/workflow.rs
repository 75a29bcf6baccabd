//! `/workflow`, and the words for a run that `kongming workflow` shares.

use anyhow::anyhow;
use serde_json::{Value, json};

use super::{Effect, first_word};
use crate::agent::Agent;
use crate::config::parse_data;
use crate::features::workflows;
use crate::system::process::local_time;
use crate::system::text::table;

const LISTED: usize = 40;

pub async fn workflow(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let (root, (verb, rest)) = (agent.config.workflows_folder(), first_word(line));
    let arguments = match verb {
        "" | "list" => {
            let modes: Vec<Vec<String>> =
                workflows::modes().lines().map(|line| line.splitn(2, ": ").map(str::to_owned).collect()).collect();
            return Ok(Effect::Text(
                format!("{}\n\n{}", table(&modes), runs(&workflows::list(&root))).trim_end().to_owned(),
            ));
        }
        "describe" => return workflows::describe(rest).map(Effect::Text).map_err(|why| anyhow!(why)),
        "show" => {
            let run = workflows::show(&root, rest).map_err(|why| anyhow!(why))?;
            let text = run["report"].as_str().unwrap_or_default().to_owned();
            return Ok(Effect::Several(vec![Effect::Text(heading(&run)), Effect::Markdown(text)]));
        }
        "cancel" => {
            return workflows::cancel(&root, rest).map(|()| Effect::Text(rest.to_owned())).map_err(|why| anyhow!(why));
        }
        "resume" => json!({"action": "resume", "workflow_id": rest}),
        _ => {
            let (mode, text) = if verb == "run" { first_word(rest) } else { (verb, rest) };
            let payload = payload(text).map_err(|why| anyhow!(why))?;
            workflows::check(mode, &payload).map_err(|why| anyhow!(why))?;
            json!({"mode": mode, "payload": payload})
        }
    };
    let (Ok(text) | Err(text)) = agent.run_workflow(arguments).await.1;
    Ok(Effect::Markdown(workflows::readable(&text).to_owned()))
}

/// A JSON object or list, or plain words.
pub fn payload(text: &str) -> Result<Value, String> {
    let text = text.trim();
    let is_list = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['"', '{']));
    if is_list || ["{", "//", "```"].iter().any(|start| text.starts_with(start)) {
        return parse_data(text).map_err(|why| format!("cannot read the payload: {why}."));
    }
    Ok(text.into())
}

pub fn runs(runs: &[Value]) -> String {
    let row = |run: &Value| {
        let fields = ["workflow_id", "mode", "status"].map(|key| run[key].as_str().unwrap_or_default().to_owned());
        fields.into_iter().chain([local_time(run["created_ms"].as_u64().unwrap_or(0)).to_string()]).collect()
    };
    table(&runs.iter().take(LISTED).map(row).collect::<Vec<_>>())
}

fn heading(run: &Value) -> String {
    format!("{}\n{}", runs(std::slice::from_ref(run)), run["dir"].as_str().unwrap_or_default())
}

pub fn report(run: &Value) -> String {
    format!("{}\n\n{}", heading(run), run["report"].as_str().unwrap_or_default()).trim_end().to_owned()
}
