//! Turns a lesson into memory or a draft skill, and takes that back.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Lesson, LessonStore};
use crate::agent::memory::{Memory, MemoryFile, Reach, Target, normalize_for_comparison};
use crate::config::Config;
use crate::system::text::{choices, headline, sha256};

choices!(Choice { Memory = "accept_memory" | "memory", Skill = "accept_skill" | "skill", Ignore = "ignore" });

impl Lesson {
    pub fn default_choice(&self) -> Choice {
        if self.kind == "workflow" { Choice::Skill } else { Choice::Memory }
    }

    /// A lesson that names no workspace applies everywhere.
    fn memory_file(&self, config: &Config) -> (Memory, MemoryFile) {
        let target = match (self.suggested_target.as_deref(), self.kind.as_str()) {
            (Some("user"), _) => Target::User,
            (_, "error") => Target::Errors,
            _ => Target::Memory,
        };
        let scope = if self.workspace.is_some() { Reach::Project } else { Reach::Global };
        let workspace = Path::new(self.workspace.as_deref().unwrap_or_default());
        (Memory::of(config, workspace), MemoryFile::new(target, scope))
    }
}

/// Returns the file that the lesson went to. The job is stored first, so that doing it again after a crash is safe.
pub fn decide(lesson: &Lesson, choice: Choice, config: &Config) -> Result<Option<PathBuf>, String> {
    let lessons = LessonStore::new(config);
    let (memory, file) = lesson.memory_file(config);
    let _lock = lessons.lock()?;
    if lessons.decision(lesson)?["applied_path"].is_string() {
        return Err(format!("{} is applied already; revert it first", lesson.nutrient_id));
    }

    let mut decision = json!({"nutrient_id": lesson.nutrient_id, "decision": choice, "applied_status": "skipped"});
    if choice == Choice::Ignore {
        lessons.record_decision(lesson, Some(decision))?;
        return Ok(None);
    }

    let text = memory.admit(&lesson.content)?;
    let is_retry = lessons.job(lesson)?["status"] == "pending";
    let path = if choice == Choice::Skill { draft_path(lesson, config) } else { memory.path(file) };
    let exists_already = if choice == Choice::Skill {
        path.exists()
    } else {
        memory
            .notes("")?
            .iter()
            .any(|note| note.file == file && normalize_for_comparison(&note.text) == normalize_for_comparison(&text))
    };
    let mut job = json!({
        "decision": choice,
        "path": path.to_string_lossy(),
        "text": text,
        // A revert must not remove what was there before the lesson.
        "is_ours": is_retry || !exists_already,
        "status": "pending",
    });
    lessons.record_job(lesson, &job)?;

    if choice == Choice::Memory {
        job["replaced"] = memory.add(file, &text, lesson.replaces.as_deref())?.replaced.into();
    } else if !exists_already {
        write_draft(&path, &lesson.title, &text)?;
    }

    job["status"] = "done".into();
    decision["applied_status"] = "applied".into();
    decision["applied_path"] = job["path"].clone();
    lessons.record_decision(lesson, Some(decision))?;
    lessons.record_job(lesson, &job)?;
    Ok(Some(path))
}

/// The entries of the memory whose place the lesson has taken.
pub(super) fn replaced_by(lesson: &Lesson, lessons: &LessonStore) -> Vec<String> {
    lessons
        .job(lesson)
        .ok()
        .and_then(|mut job| serde_json::from_value(job.get_mut("replaced")?.take()).ok())
        .unwrap_or_default()
}

fn write_draft(path: &Path, title: &str, text: &str) -> Result<(), String> {
    let description = json!(headline(title, 200));
    let draft = format!(
        "---\ndescription: {description}\n# A draft. Remove the next line to let the model choose it.\n\
         disable-model-invocation: true\n---\n\n{text}\n"
    );
    crate::system::fs::replace_private(path, draft.as_bytes())
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn draft_path(lesson: &Lesson, config: &Config) -> PathBuf {
    let title = lesson.title.to_lowercase();
    let words: Vec<&str> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(40).collect();
    let name = format!("{name}-{}", &sha256(format!("{}{}", lesson.source_run_id, lesson.nutrient_id))[..4]);
    config.home.root.join("skills").join(name.trim_start_matches('-')).join("SKILL.md")
}

/// Makes the lesson open again. The user may have worked on a draft skill, so it is hidden and not deleted.
pub fn revert(lesson: &Lesson, config: &Config) -> Result<(), String> {
    let lessons = LessonStore::new(config);
    let (memory, file) = lesson.memory_file(config);
    let _lock = lessons.lock()?;
    let decision = lessons.decision(lesson)?;
    let mut job = lessons.job(lesson)?;
    if decision.is_null() {
        return Err(format!("{} is still open", lesson.nutrient_id));
    }
    let Some(path) = decision["applied_path"].as_str() else { return lessons.record_decision(lesson, None) };

    let was_edited = || format!("the lesson is not in {path} as it was written; edit that file yourself");
    let text = job["text"].as_str().ok_or_else(was_edited)?;
    if job["is_ours"] == true {
        if decision["decision"] == Choice::Memory.as_str() {
            let is_removed = memory.swap(file, text, None)?;
            let first_line = text.lines().next().unwrap_or_default();
            if !is_removed && memory.notes("")?.iter().any(|note| note.file == file && note.text.contains(first_line)) {
                return Err(was_edited());
            }
            for old in replaced_by(lesson, &lessons) {
                memory.add(file, &old, None)?;
            }
        } else {
            hide_draft(&draft_path(lesson, config))?;
        }
    }

    job["status"] = "reverted".into();
    lessons.record_job(lesson, &job)?;
    lessons.record_decision(lesson, None)
}

fn hide_draft(draft: &Path) -> Result<(), String> {
    let Some(folder) = draft.parent().filter(|folder| folder.exists()) else { return Ok(()) };
    let hidden = folder.with_file_name(format!(".reverted-{}", crate::system::process::now_ms()));
    std::fs::rename(folder, hidden).map_err(|error| format!("cannot move {}: {error}", folder.display()))
}
