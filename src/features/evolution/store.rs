//! The files under `evolution/`, in the layout of the Python kongming-agent.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Lesson;
use super::lesson::OPEN;
use crate::config::Config;
use crate::system::fs::{append_lines, read_file, replace_private, wait_for_lock};

const FORMAT_VERSION: u64 = 1;
const LESSONS: &str = "evolution-nutrients.jsonl";
const STATE: &str = "evolution.state.json";
const MAX_MIB: u64 = 64;

#[derive(Clone)]
pub struct LessonStore {
    root: PathBuf,
}

fn file_error(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot use {}: {why}", path.display())
}

/// The Python kongming-agent's own versions are all read as the first.
fn refuse_newer(record: &Value, path: &Path) -> Result<(), String> {
    crate::system::text::check_version(record["kongming_format"].as_u64(), FORMAT_VERSION)
        .map_err(|newer| newer.explain(path.display()))
}

/// Makes a safe file name from an id, which may come from a file or from the user.
fn file_name(id: &str) -> String {
    format!(
        "{}.json",
        crate::system::text::clip(id, 200).replace(
            |c| c == '\0' || std::path::is_separator(c) || (c == ':' && crate::system::platform::IS_WINDOWS),
            "_"
        )
    )
}

impl LessonStore {
    pub fn new(config: &Config) -> Self {
        Self { root: config.settings.evolution.learning.root_path.clone() }
    }

    /// Every process holds this lock while it changes the files.
    pub(super) fn lock(&self) -> Result<File, String> {
        wait_for_lock(&self.root.join(".lock")).map_err(|error| file_error(&self.root, error))
    }

    fn read_text(path: &Path) -> Result<String, String> {
        match read_file(path, MAX_MIB) {
            Ok(bytes) => Ok(crate::system::text::Decoder::default().decode(&bytes)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(file_error(path, error)),
        }
    }

    /// Reads a JSON object. A missing file reads as an empty one.
    fn read(path: &Path) -> Result<Value, String> {
        let text = Self::read_text(path)?;
        let fields = serde_json::from_str(if text.is_empty() { "{}" } else { &text })
            .map_err(|error| file_error(path, format!("{error}; fix the file or move it away")))?;
        let record = Value::Object(fields);
        refuse_newer(&record, path)?;
        Ok(record)
    }

    fn write(path: &Path, mut record: Value) -> Result<(), String> {
        record["kongming_format"] = FORMAT_VERSION.into();
        replace_private(path, format!("{record:#}\n").as_bytes()).map_err(|error| file_error(path, error))
    }

    /// Returns the lessons, oldest first. A damaged line is skipped.
    pub fn all(&self) -> Result<Vec<Lesson>, String> {
        let path = self.root.join(LESSONS);
        let mut lessons = Vec::new();
        for line in Self::read_text(&path)?.lines() {
            let Ok(mut fields) = serde_json::from_str::<serde_json::Map<_, _>>(line) else { continue };
            // A null would fail to parse, while a missing field gets its default.
            fields.retain(|_, value| !value.is_null());
            let line = Value::Object(fields);
            refuse_newer(&line, &path)?;
            let Ok(mut lesson) = serde_json::from_value::<Lesson>(line) else { continue };
            lesson.status = self.decision(&lesson)?["decision"].as_str().unwrap_or(OPEN).to_owned();
            lessons.push(lesson);
        }
        Ok(lessons)
    }

    pub fn find(&self, id: &str) -> Result<Lesson, String> {
        let found = self.all()?.into_iter().rfind(|lesson| lesson.nutrient_id == id);
        found.ok_or(format!("there is no lesson \"{id}\"; `kongming evolve list --all` shows them"))
    }

    pub(super) fn record_review(&self, review: Value, lessons: &[Lesson]) -> Result<(), String> {
        let run_id = review["run_id"].as_str().unwrap_or_default();
        let review_path = self.root.join("reviews").join(file_name(run_id));
        Self::write(&review_path, review)?;

        let path = self.root.join(LESSONS);
        let mut lines = String::new();
        for lesson in lessons {
            let mut line = json!(lesson);
            line["kongming_format"] = FORMAT_VERSION.into();
            lines += &format!("{line}\n");
        }
        append_lines(&path, &lines).map(drop).map_err(|error| file_error(&path, error))
    }

    fn decisions_path(&self, lesson: &Lesson) -> PathBuf {
        self.root.join("decisions").join(file_name(&format!("evo-review:{}", lesson.source_run_id)))
    }

    pub(super) fn decision(&self, lesson: &Lesson) -> Result<Value, String> {
        let file = Self::read(&self.decisions_path(lesson))?;
        let mut items = file["items"].as_array().into_iter().flatten();
        Ok(items.find(|item| item["nutrient_id"] == lesson.nutrient_id).cloned().unwrap_or_default())
    }

    /// `None` makes the lesson open again.
    pub(super) fn record_decision(&self, lesson: &Lesson, item: Option<Value>) -> Result<(), String> {
        let path = self.decisions_path(lesson);
        let id = &lesson.nutrient_id;
        let mut file = Self::read(&path)?;
        let others = file["items"].as_array().into_iter().flatten().filter(|item| item["nutrient_id"] != *id).cloned();
        file["items"] = others.chain(item).collect();
        file["review_id"] = format!("evo-review:{}", lesson.source_run_id).into();
        Self::write(&path, file)
    }

    fn job_path(&self, lesson: &Lesson) -> PathBuf {
        self.root.join("apply-jobs").join(file_name(&format!("{}-{}", lesson.source_run_id, lesson.nutrient_id)))
    }

    pub(super) fn job(&self, lesson: &Lesson) -> Result<Value, String> {
        Self::read(&self.job_path(lesson))
    }

    pub(super) fn record_job(&self, lesson: &Lesson, job: &Value) -> Result<(), String> {
        Self::write(&self.job_path(lesson), job.clone())
    }

    /// Returns the number of the session's last entry that a review has read.
    pub fn reviewed_up_to(&self, session_id: &str) -> Result<u64, String> {
        Ok(Self::read(&self.root.join(STATE))?["sessions"][session_id]["last_reviewed_seq"].as_u64().unwrap_or(0))
    }

    /// Returns the number of open lessons, if there are any and a lesson was added within the last day.
    pub fn open_count_if_recent(&self) -> Option<usize> {
        let age = self.root.join(LESSONS).metadata().ok()?.modified().ok()?.elapsed().ok()?;
        if age.as_secs() >= 86_400 {
            return None;
        }
        let open = self.all().ok()?.iter().filter(|lesson| lesson.is_open()).count();
        (open > 0).then_some(open)
    }

    pub(super) fn record_state(&self, session_id: &str, changes: &Value) -> Result<(), String> {
        let path = self.root.join(STATE);
        let mut state = Self::read(&path)?;
        crate::config::merge(&mut state, &json!({"sessions": {session_id: changes}}));
        Self::write(&path, state)
    }
}
