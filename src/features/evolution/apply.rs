//! Turns a lesson into memory or a draft skill, and takes that back.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Lesson, Lessons};
use crate::agent::memory::{Memory, MemoryFile, Reach, Target, essence};
use crate::config::Config;
use crate::system::text::{choices, headline, sha256};

choices!(Choice { Memory = "accept_memory" | "memory", Skill = "accept_skill" | "skill", Ignore = "ignore" });

impl Lesson {
    pub fn usual_choice(&self) -> Choice {
        if self.kind == "workflow" { Choice::Skill } else { Choice::Memory }
    }

    /// One that names no workspace holds everywhere.
    fn place(&self, config: &Config) -> (Memory, MemoryFile) {
        let target = match (self.suggested_target.as_deref(), self.kind.as_str()) {
            (Some("user"), _) => Target::User,
            (_, "error") => Target::Errors,
            _ => Target::Memory,
        };
        let scope = if self.workspace.is_some() { Reach::Project } else { Reach::Global };
        (Memory::of(config, Path::new(self.workspace.as_deref().unwrap_or_default())), MemoryFile::new(target, scope))
    }
}

/// Returns the file that it went to. The job is stored first, so that doing it again after a crash is safe.
pub fn decide(lesson: &Lesson, choice: Choice, config: &Config) -> Result<Option<PathBuf>, String> {
    let (lessons, (memory, shelf)) = (Lessons::new(config), lesson.place(config));
    let _lock = lessons.lock()?;
    if lessons.decision(lesson)?["applied_path"].is_string() {
        return Err(format!("{} is applied already; revert it first", lesson.nutrient_id));
    }
    let mut item = json!({"nutrient_id": lesson.nutrient_id, "decision": choice, "applied_status": "skipped"});
    if choice == Choice::Ignore {
        return lessons.record_decision(lesson, Some(item)).map(|()| None);
    }
    let (text, is_retry) = (memory.admit(&lesson.content)?, lessons.job(lesson)?["status"] == "pending");
    let (path, is_there) = match choice {
        Choice::Skill => (draft_path(lesson, config), draft_path(lesson, config).exists()),
        _ => (
            memory.path(shelf),
            memory.notes("")?.iter().any(|note| note.shelf == shelf && essence(&note.text) == essence(&text)),
        ),
    };
    let mut job = json!({"decision": choice, "path": path.to_string_lossy(), "text": text, "is_ours": is_retry || !is_there, "status": "pending"});
    lessons.record_job(lesson, &job)?;
    if choice == Choice::Memory {
        memory.add(shelf, &text)?;
    } else if !is_there {
        let draft = format!(
            "---\ndescription: {}\n# A draft. Remove the next line to let the model choose it.\ndisable-model-invocation: true\n---\n\n{text}\n",
            json!(headline(&lesson.title, 200))
        );
        crate::system::fs::replace_private(&path, draft.as_bytes())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    (job["status"], item["applied_status"], item["applied_path"]) =
        ("done".into(), "applied".into(), job["path"].clone());
    lessons.record_decision(lesson, Some(item)).and_then(|()| lessons.record_job(lesson, &job))?;
    Ok(Some(path))
}

fn draft_path(lesson: &Lesson, config: &Config) -> PathBuf {
    let title = lesson.title.to_lowercase();
    let words: Vec<&str> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(40).collect();
    let name = format!("{name}-{}", &sha256(format!("{}{}", lesson.source_run_id, lesson.nutrient_id))[..4]);
    config.home.root.join("skills").join(name.trim_start_matches('-')).join("SKILL.md")
}

/// The lesson is open again. A draft may have been worked on, so it is hidden and not deleted.
pub fn revert(lesson: &Lesson, config: &Config) -> Result<(), String> {
    let (lessons, (memory, shelf)) = (Lessons::new(config), lesson.place(config));
    let _lock = lessons.lock()?;
    let (decision, mut job) = (lessons.decision(lesson)?, lessons.job(lesson)?);
    let Some(path) = decision["applied_path"].as_str() else {
        return if decision.is_null() {
            Err(format!("{} is still open", lesson.nutrient_id))
        } else {
            lessons.record_decision(lesson, None)
        };
    };
    let by_hand = || format!("the lesson is not in {path} as it was written; edit that file yourself");
    let (text, draft) = (job["text"].as_str().ok_or_else(by_hand)?, draft_path(lesson, config));
    if job["is_ours"] == true && decision["decision"] == Choice::Memory.as_str() {
        let first = text.lines().next().unwrap_or_default();
        if !memory.swap(shelf, text, None)?
            && memory.notes("")?.iter().any(|note| note.shelf == shelf && note.text.contains(first))
        {
            return Err(by_hand());
        }
    } else if let Some(folder) = draft.parent().filter(|folder| job["is_ours"] == true && folder.exists()) {
        let hidden = folder.with_file_name(format!(".reverted-{}", crate::system::process::now_ms()));
        std::fs::rename(folder, hidden).map_err(|error| format!("cannot move {}: {error}", folder.display()))?;
    }
    job["status"] = "reverted".into();
    lessons.record_job(lesson, &job).and_then(|()| lessons.record_decision(lesson, None))
}
