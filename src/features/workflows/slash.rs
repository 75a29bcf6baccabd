//! `/workflow`, and the parsing and formatting that it shares with `kongming workflow`.

use anyhow::anyhow;
use serde_json::{Value, json};

use super::tool::Workflows;
use super::{modes, store};
use crate::agent::Agent;
use crate::config::parse_data;
use crate::conversation::Output;
use crate::conversation::commands::Effect;
use crate::conversation::first_word;
use crate::system::process::local_time;
use crate::system::text::table;

const LISTED: usize = 40;

pub async fn workflow(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let root = agent.config().workflows_folder();
    let (verb, rest) = first_word(line);
    let arguments = match verb {
        "" | "list" => {
            let modes: Vec<_> =
                modes::summaries().map(|(name, summary)| vec![name.to_owned(), summary.to_owned()]).collect();
            return Ok(Effect::text(
                format!("{}\n\n{}", table(&modes), runs(&store::list(&root))).trim_end().to_owned(),
            ));
        }
        "describe" => return modes::describe(rest).map(Effect::text).map_err(|why| anyhow!(why)),
        "show" => {
            let run = store::show(&root, rest).map_err(|why| anyhow!(why))?;
            let text = run["report"].as_str().unwrap_or_default().to_owned();
            return Ok(Effect::Show(vec![Output::Text(heading(&run)), Output::Markdown(text)]));
        }
        "cancel" => {
            return store::cancel(&root, rest).map(|()| Effect::text(rest.to_owned())).map_err(|why| anyhow!(why));
        }
        "resume" => json!({"action": "resume", "workflow_id": rest}),
        _ => {
            let (mode, text) = if verb == "run" { first_word(rest) } else { (verb, rest) };
            let payload = payload(text).map_err(|why| anyhow!(why))?;
            modes::check(mode, &payload).map_err(|why| anyhow!(why))?;
            json!({"mode": mode, "payload": payload})
        }
    };
    let (_, output) = agent.call(Workflows::NAME, arguments).await;
    Ok(Effect::markdown(output.details.text_for_user(&output.text).to_owned()))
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
