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
pub struct Lessons(PathBuf);

fn failed(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot use {}: {why}", path.display())
}

/// The Python kongming-agent's own versions are all read as the first.
fn refuse_newer(record: &Value, path: &Path) -> Result<(), String> {
    crate::system::text::check_version(record["kongming_format"].as_u64(), FORMAT_VERSION)
        .map_err(|newer| newer.explain(path.display()))
}

/// An id from a file or a person, made safe as a file's name.
fn file_name(id: &str) -> String {
    format!("{}.json", crate::system::text::clip(id, 200).replace(['/', '\0'], "_"))
}

impl Lessons {
    pub fn new(config: &Config) -> Self {
        Self(config.settings.evolution.learning.root_path.clone())
    }

    /// Held around every change, among all processes.
    pub(super) fn lock(&self) -> Result<File, String> {
        wait_for_lock(&self.0.join(".lock")).map_err(|error| failed(&self.0, error))
    }

    fn text(path: &Path) -> Result<String, String> {
        match read_file(path, MAX_MIB) {
            Ok(bytes) => Ok(crate::system::text::Decoder::default().decode(&bytes)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(failed(path, error)),
        }
    }

    /// An object, which is empty if there is no such file.
    fn read(path: &Path) -> Result<Value, String> {
        let text = Self::text(path)?;
        let record = serde_json::from_str::<serde_json::Map<_, _>>(if text.is_empty() { "{}" } else { &text });
        let record = record.map_err(|error| failed(path, format!("{error}; fix the file or move it away")))?.into();
        refuse_newer(&record, path).map(|()| record)
    }

    fn write(path: &Path, mut record: Value) -> Result<(), String> {
        record["kongming_format"] = FORMAT_VERSION.into();
        replace_private(path, format!("{record:#}\n").as_bytes()).map_err(|error| failed(path, error))
    }

    /// Oldest first. A damaged line costs only itself.
    pub fn all(&self) -> Result<Vec<Lesson>, String> {
        let (path, mut lessons) = (self.0.join(LESSONS), Vec::new());
        for mut line in
            Self::text(&path)?.lines().filter_map(|line| serde_json::from_str::<serde_json::Map<_, _>>(line).ok())
        {
            line.retain(|_, value| !value.is_null());
            let line = Value::Object(line);
            refuse_newer(&line, &path)?;
            let Ok(mut lesson) = serde_json::from_value::<Lesson>(line) else { continue };
            lesson.status = self.decision(&lesson)?["decision"].as_str().unwrap_or(OPEN).to_owned();
            lessons.push(lesson);
        }
        Ok(lessons)
    }

    pub fn named(&self, id: &str) -> Result<Lesson, String> {
        let found = self.all()?.into_iter().rfind(|lesson| lesson.nutrient_id == id);
        found.ok_or(format!("there is no lesson \"{id}\"; `kongming evolve list --all` shows them"))
    }

    pub(super) fn record_review(&self, review: Value, lessons: &[Lesson]) -> Result<(), String> {
        Self::write(&self.0.join("reviews").join(file_name(review["run_id"].as_str().unwrap_or_default())), review)?;
        let (path, mut lines) = (self.0.join(LESSONS), String::new());
        for mut line in lessons.iter().map(|lesson| json!(lesson)) {
            line["kongming_format"] = FORMAT_VERSION.into();
            lines += &format!("{line}\n");
        }
        append_lines(&path, &lines).map(drop).map_err(|error| failed(&path, error))
    }

    fn decisions(&self, lesson: &Lesson) -> PathBuf {
        self.0.join("decisions").join(file_name(&format!("evo-review:{}", lesson.source_run_id)))
    }

    pub(super) fn decision(&self, lesson: &Lesson) -> Result<Value, String> {
        let file = Self::read(&self.decisions(lesson))?;
        Ok(file["items"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|item| item["nutrient_id"] == lesson.nutrient_id)
            .cloned()
            .unwrap_or_default())
    }

    /// `None` makes the lesson open again.
    pub(super) fn record_decision(&self, lesson: &Lesson, item: Option<Value>) -> Result<(), String> {
        let (path, id) = (self.decisions(lesson), &lesson.nutrient_id);
        let mut file = Self::read(&path)?;
        let others = file["items"].as_array().into_iter().flatten().filter(|item| item["nutrient_id"] != *id).cloned();
        file["items"] = others.chain(item).collect();
        file["review_id"] = format!("evo-review:{}", lesson.source_run_id).into();
        Self::write(&path, file)
    }

    fn job_path(&self, lesson: &Lesson) -> PathBuf {
        self.0.join("apply-jobs").join(file_name(&format!("{}-{}", lesson.source_run_id, lesson.nutrient_id)))
    }

    pub(super) fn job(&self, lesson: &Lesson) -> Result<Value, String> {
        Self::read(&self.job_path(lesson))
    }

    pub(super) fn record_job(&self, lesson: &Lesson, job: &Value) -> Result<(), String> {
        Self::write(&self.job_path(lesson), job.clone())
    }

    /// The last entry of the session that a review has read.
    pub fn reviewed_up_to(&self, session_id: &str) -> Result<u64, String> {
        Ok(Self::read(&self.0.join(STATE))?["sessions"][session_id]["last_reviewed_seq"].as_u64().unwrap_or(0))
    }

    /// How many are open, if any has come within the last day.
    pub fn news(&self) -> Option<usize> {
        let age = self.0.join(LESSONS).metadata().ok()?.modified().ok()?.elapsed().ok()?;
        let all = (age.as_secs() < 86_400).then(|| self.all().ok())??;
        Some(all.iter().filter(|lesson| lesson.is_open()).count()).filter(|&open| open > 0)
    }

    pub(super) fn record_state(&self, session_id: &str, news: &Value) -> Result<(), String> {
        let path = self.0.join(STATE);
        let mut state = Self::read(&path)?;
        crate::config::merge(&mut state, &json!({"sessions": {session_id: news}}));
        Self::write(&path, state)
    }
}
