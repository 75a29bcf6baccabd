//! The routes for reading and editing skills, and for choosing among their versions.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::texts::Edit;
use crate::agent::skills::{self, FILE, GATES, Ledger, Place, Skill, Skills, Source, Versions, is_name};
use crate::config::Config;
use crate::features::support::http::{ApiError, ApiResult, JsonResult, from_record, with_settings};
use crate::hosts::web::view::ApiState;
use crate::system::fs::find_named;
use crate::system::text::headline;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ListedSkill {
    name: String,
    description: String,
    source: Source,
}

impl ListedSkill {
    fn of(skill: &Skill) -> Self {
        Self { name: skill.name.clone(), description: skill.description.clone(), source: skill.source }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SkillDetails {
    #[serde(flatten)]
    listed: ListedSkill,
    /// Null for a built-in skill.
    history: Option<SkillHistory>,
    text: String,
    is_editable: bool,
    gates: &'static [&'static str],
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SkillHistory {
    name: String,
    serving: u32,
    rollout: Option<SkillRollout>,
    /// The version that this workspace is bound to.
    bound: Option<u32>,
    /// The version that `SKILL.md` holds.
    in_file: u32,
    versions: Vec<SkillVersion>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SkillRollout {
    version: u32,
    /// A percentage of sessions.
    share: u8,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SkillVersion {
    number: u32,
    digest: String,
    /// The version that was serving when this one was made.
    parent: Option<u32>,
    author: SkillAuthor,
    created_ms: u64,
    state: skills::State,
    disabled: bool,
    gates: Vec<Verdict>,
    notes: Vec<String>,
    uses: u64,
    errors: u64,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum SkillAuthor {
    Person,
    Model,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Verdict {
    gate: String,
    passed: bool,
    detail: String,
}

fn find_skill(config: &Config, name: &str) -> ApiResult<Arc<Skill>> {
    let found = Skills::find(config).named(name).cloned();
    found.ok_or_else(|| ApiError::not_found(format!("there is no skill \"{}\".", headline(name, 70))))
}

fn is_editable(skill: &Skill) -> bool {
    matches!(skill.source, Source::Home | Source::Project)
}

fn with_ledger<T>(
    config: &Config,
    skill: &Skill,
    work: impl FnOnce(&Versions, &mut Ledger) -> Result<T, String>,
) -> ApiResult<T> {
    let versions = Versions::of(skill, &config.home.root);
    let versions =
        versions.ok_or(ApiError::bad_request("a built-in skill has no versions. Save your own copy of it."))?;
    versions.change(&mut Vec::new(), |ledger| work(&versions, ledger)).map_err(ApiError::bad_request)
}

fn details(config: &Config, skill: &Skill) -> ApiResult<SkillDetails> {
    let history = if skill.folder().is_some() {
        let workspace = config.workspace.to_string_lossy();
        let record = with_ledger(config, skill, |versions, ledger| Ok(versions.record(ledger, &workspace)))?;
        Some(from_record(record)?)
    } else {
        None
    };
    let text = skill.text().map_err(ApiError::bad_request)?;
    Ok(SkillDetails { listed: ListedSkill::of(skill), history, text, is_editable: is_editable(skill), gates: &GATES })
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SkillList {
    skills: Vec<ListedSkill>,
    faults: Vec<String>,
}

/// Lists the skills, and says why some could not be read.
pub async fn list(State(threads): ApiState) -> JsonResult<SkillList> {
    with_settings(threads.config(), |config| {
        let found = Skills::find(config);
        let skills = found.all().map(|skill| ListedSkill::of(skill)).collect();
        Ok(SkillList { skills, faults: found.faults().cloned().collect() })
    })
    .await
}

/// Gives a skill and its versions.
pub async fn show(State(threads): ApiState, Path(name): Path<String>) -> JsonResult<SkillDetails> {
    with_settings(threads.config(), move |config| details(config, &*find_skill(config, &name)?)).await
}

/// Saves a skill's `SKILL.md`, or makes a new skill.
///
/// A skill that is built in, or belongs to the team, is copied into the user's home first.
pub async fn save(
    State(threads): ApiState,
    Path(name): Path<String>,
    Json(edit): Json<Edit>,
) -> JsonResult<SkillDetails> {
    if !is_name(&name) {
        return Err(ApiError::bad_request("a skill's name has up to 64 letters, digits, \"-\" and \"_\"."));
    }
    with_settings(threads.config(), move |config| {
        let old = find_skill(config, &name).ok();
        if edit.was.is_none() && old.as_deref().is_some_and(|old| !is_editable(old)) {
            let why = format!("there is a skill \"{name}\" already. Choose another name, or open that one to edit it.");
            return Err(ApiError(StatusCode::CONFLICT, why));
        }
        // A line that the skill had before is not the writer's, and must not keep them from saving.
        let before = old.as_deref().and_then(|old| old.text().ok()).unwrap_or_default();
        let added: Vec<&str> = edit.text.lines().map(|line| if before.contains(line) { "" } else { line }).collect();
        if let Some(finding) = skills::scan::text(FILE, &added.join("\n")).first() {
            return Err(ApiError::bad_request(format!(
                "it was not saved, since the scan found {finding}. Change that line."
            )));
        }
        let own_folder = old.as_deref().filter(|old| is_editable(old)).and_then(Skill::folder);
        let folder = own_folder.map_or(config.home.root.join("skills").join(&name), std::path::Path::to_owned);
        let new = Skill::parse(&edit.text, &Place::Folder(folder.clone()), Source::Home, config.settings.text.decoder);
        let new = new.map_err(|why| ApiError::bad_request(format!("that is no skill yet: {why}.")))?;
        if !new.name.eq_ignore_ascii_case(&name) {
            let why = format!("its front matter names it \"{}\". Keep it \"{name}\".", new.name);
            return Err(ApiError::bad_request(why));
        }
        let file = find_named(&folder, &[FILE]).unwrap_or(folder.join(FILE));
        match &old {
            // Opening the ledger records the text that is about to be replaced as a version.
            Some(old) if own_folder.is_some() => with_ledger(config, old, |_, _| Ok(()))?,
            Some(old) if !folder.exists() => {
                old.copy_to(&folder)?;
                crate::system::fs::replace(&file, edit.text.as_bytes())?;
                return details(config, &new);
            }
            _ => {}
        }
        edit.save(config, &file)?;
        details(config, &new)
    })
    .await
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RemovedSkill {
    /// The folder that has its files now.
    kept: String,
}

/// Removes one of the user's or the project's skills. Its files are set aside.
pub async fn remove(State(threads): ApiState, Path(name): Path<String>) -> JsonResult<RemovedSkill> {
    with_settings(threads.config(), move |config| {
        let skill = find_skill(config, &name)?;
        if !is_editable(&skill) {
            return Err(ApiError::bad_request("only a skill of your own or of the project can be removed."));
        }
        Ok(RemovedSkill { kept: config.home.show(&skills::install::remove(&skill, &config.home.root)?) })
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum SkillChange {
    Promote {
        version: Option<u32>,
        /// A percentage of sessions, 10 by default.
        share: Option<u8>,
    },
    Rollback,
    Disable {
        version: u32,
    },
    Enable {
        version: u32,
    },
}

/// Changes which version of a skill serves.
pub async fn change(
    State(threads): ApiState,
    Path(name): Path<String>,
    Json(change): Json<SkillChange>,
) -> JsonResult<SkillDetails> {
    with_settings(threads.config(), move |config| {
        let skill = find_skill(config, &name)?;
        with_ledger(config, &skill, |_, ledger| match change {
            SkillChange::Promote { share: Some(0 | 101..), .. } => Err("a share is 1 to 100 percent".to_owned()),
            SkillChange::Promote { version, share } => ledger.promote(version, share.unwrap_or(10)).map(drop),
            SkillChange::Rollback => ledger.roll_back(&config.workspace.to_string_lossy()).map(drop),
            SkillChange::Disable { version } => ledger.set_disabled(version, true),
            SkillChange::Enable { version } => ledger.set_disabled(version, false),
        })?;
        details(config, &skill)
    })
    .await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiffQuery {
    from: Option<u32>,
    to: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SkillDiff {
    from: Option<u32>,
    to: u32,
    diff: String,
    gates: Vec<Verdict>,
}

/// Compares two versions of a skill. By default, it compares the newest with its parent.
pub async fn diff(
    State(threads): ApiState,
    Path(name): Path<String>,
    Query(DiffQuery { from, to }): Query<DiffQuery>,
) -> JsonResult<SkillDiff> {
    with_settings(threads.config(), move |config| {
        let skill = find_skill(config, &name)?;
        from_record(with_ledger(config, &skill, |versions, ledger| versions.difference(ledger, from, to))?)
    })
    .await
}
