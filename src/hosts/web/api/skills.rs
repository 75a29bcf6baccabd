//! The skill console.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ApiState;
use super::texts::Edit;
use crate::agent::skills::GATES;
use crate::agent::skills::{FILE, Ledger, Place, Skill, Skills, Source, Versions, is_name};
use crate::config::Config;
use crate::features::support::http::with_settings;
use crate::features::support::http::{Answer, ApiError};
use crate::system::fs::find_named;
use crate::system::text::headline;

fn named(config: &Config, name: &str) -> Answer<Arc<Skill>> {
    let found = Skills::find(config).named(name).cloned();
    found.ok_or_else(|| ApiError::unknown(format!("there is no skill \"{}\".", headline(name, 70))))
}

fn is_own(skill: &Skill) -> bool {
    matches!(skill.source, Source::Home | Source::Project)
}

fn summary(Skill { name, description, source, .. }: &Skill) -> Value {
    json!({"name": name, "description": description, "source": source})
}

fn with_ledger<T>(
    config: &Config,
    skill: &Skill,
    work: impl FnOnce(&Versions, &mut Ledger) -> Result<T, String>,
) -> Answer<T> {
    let versions = Versions::of(skill, &config.home.root);
    let versions = versions.ok_or(ApiError::refused("a built-in skill has no versions. Save your own copy of it."))?;
    versions.change(&mut Vec::new(), |ledger| work(&versions, ledger)).map_err(ApiError::refused)
}

fn describe(config: &Config, skill: &Skill) -> Answer<Value> {
    let record =
        |versions: &Versions, ledger: &mut Ledger| Ok(versions.record(ledger, &config.workspace.to_string_lossy()));
    let mut described = summary(skill);
    described["history"] = json!(skill.folder().map(|_| with_ledger(config, skill, record)).transpose()?);
    described["text"] = skill.text().map_err(ApiError::refused)?.into();
    (described["is_editable"], described["gates"]) = (is_own(skill).into(), json!(GATES));
    Ok(described)
}

pub async fn list(State(threads): ApiState) -> Answer {
    with_settings(threads.config(), |config| {
        let all = Skills::find(config);
        let skills: Value = all.all().map(|skill| summary(skill)).collect();
        Ok(json!({"skills": skills, "faults": all.faults().collect::<Vec<_>>()}))
    })
    .await
}

pub async fn show(State(threads): ApiState, Path(name): Path<String>) -> Answer {
    with_settings(threads.config(), move |config| describe(config, &*named(config, &name)?)).await
}

/// One that is built in, or the team's, is copied into the home.
pub async fn save(State(threads): ApiState, Path(name): Path<String>, Json(edit): Json<Edit>) -> Answer {
    if !is_name(&name) {
        return Err(ApiError::refused("a skill's name has up to 64 letters, digits, \"-\" and \"_\"."));
    }
    with_settings(threads.config(), move |config| {
        let old = named(config, &name).ok();
        let own = old.as_deref().filter(|old| is_own(old)).and_then(Skill::folder);
        let folder = own.map_or(config.home.root.join("skills").join(&name), std::path::Path::to_owned);
        let new = Skill::parse(&edit.text, &Place::Folder(folder.clone()), Source::Home, config.settings.text.decoder);
        let new = new.map_err(|why| ApiError::refused(format!("that is no skill yet: {why}.")))?;
        if !new.name.eq_ignore_ascii_case(&name) {
            return Err(ApiError::refused(format!("its front matter names it \"{}\". Keep it \"{name}\".", new.name)));
        }
        let file = find_named(&folder, &[FILE]).unwrap_or(folder.join(FILE));
        match &old {
            // The text that is about to be replaced becomes a version.
            Some(old) if own.is_some() => with_ledger(config, old, |_, _| Ok(()))?,
            Some(old) if !folder.exists() => {
                old.copy_to(&folder)?;
                return crate::system::fs::replace(&file, edit.text.as_bytes())
                    .map_err(ApiError::from)
                    .and_then(|()| describe(config, &new));
            }
            _ => {}
        }
        edit.store(config, &file)?;
        describe(config, &new)
    })
    .await
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Change {
    Promote { version: Option<u32>, share: Option<u8> },
    Rollback,
    Disable { version: u32 },
    Enable { version: u32 },
}

pub async fn change(State(threads): ApiState, Path(name): Path<String>, Json(change): Json<Change>) -> Answer {
    with_settings(threads.config(), move |config| {
        let skill = named(config, &name)?;
        with_ledger(config, &skill, |_, ledger| match change {
            Change::Promote { share: Some(0 | 101..), .. } => Err("a share is 1 to 100 percent".to_owned()),
            Change::Promote { version, share } => ledger.promote(version, share.unwrap_or(10)).map(drop),
            Change::Rollback => ledger.roll_back(&config.workspace.to_string_lossy()).map(drop),
            Change::Disable { version } => ledger.set_disabled(version, true),
            Change::Enable { version } => ledger.set_disabled(version, false),
        })?;
        describe(config, &skill)
    })
    .await
}

#[derive(Deserialize)]
pub struct Pair {
    from: Option<u32>,
    to: Option<u32>,
}

pub async fn diff(State(threads): ApiState, Path(name): Path<String>, Query(Pair { from, to }): Query<Pair>) -> Answer {
    with_settings(threads.config(), move |config| {
        let compare = |versions: &Versions, ledger: &mut Ledger| versions.difference(ledger, from, to);
        Ok(json!(with_ledger(config, &*named(config, &name)?, compare)?))
    })
    .await
}
