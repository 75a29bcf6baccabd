//! `/proof`, `/bisect` and `/merge`.

use anyhow::Context;

use super::Effect;
use crate::agent::proof::Finding;
use crate::agent::worktree::Worktree;
use crate::agent::{Agent, merge_worktree};
use crate::conversation::Output;

pub async fn proof(agent: &mut Agent) -> anyhow::Result<Effect> {
    let (outcome, finding) = agent.test_old_code().await;
    Ok(finding.map_or(Effect::Ran(outcome), Effect::text))
}

pub async fn bisect(agent: &mut Agent, command: &str) -> anyhow::Result<Effect> {
    Ok(match agent.bisect(command.to_owned()).await {
        (_, Some(Finding { text, diffs })) if diffs.is_empty() => Effect::text(text),
        (_, Some(Finding { text, diffs })) => Effect::Show(vec![Output::Text(text), Output::Diffs(diffs)]),
        (outcome, None) => Effect::Ran(outcome),
    })
}

pub async fn merge(agent: &mut Agent) -> anyhow::Result<Effect> {
    let config = agent.config();
    let words = config.words();
    let tree = Worktree::in_use(config).with_context(|| words.get("worktree.none").to_owned())?;
    Ok(Effect::text(merge_worktree(&tree, &config.overrides).await?.describe(words)))
}
