//! Saves requests and responses as they went over the wire, without keys, to debug a provider.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Map, Value, json};

use crate::config::Model;
use crate::system::process::now_ms;
use crate::system::text::Redactor;

const PREFIX: &str = "raw-llm-";
const MAX_FILES: usize = 200;

#[derive(Clone)]
pub struct RawDump {
    pub folder: PathBuf,
    pub redactor: Redactor,
}

impl RawDump {
    pub(super) fn begin(&self, model: &Model, body: &[u8]) -> Exchange {
        let request = json!({
            "address": model.preset.address(),
            "protocol": model.preset.protocol,
            "body": serde_json::from_slice::<Value>(body).unwrap_or_default(),
        });
        Exchange {
            dump: self.clone(),
            started_ms: now_ms(),
            request,
            response: Value::Null,
            recorder: Recorder::default(),
        }
    }

    fn prune(&self) -> std::io::Result<()> {
        let names = self.folder.read_dir()?.flatten().map(|entry| entry.file_name());
        let mut dumps: Vec<_> = names.filter(|name| name.to_string_lossy().starts_with(PREFIX)).collect();
        dumps.sort_unstable();
        for name in dumps.iter().rev().skip(MAX_FILES) {
            std::fs::remove_file(self.folder.join(name))?;
        }
        Ok(())
    }
}

/// One request and its response. It is saved when dropped, so a failed one is saved too.
pub struct Exchange {
    dump: RawDump,
    started_ms: u64,
    request: Value,
    response: Value,
    recorder: Recorder,
}

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<u8>>>);

impl Recorder {
    pub fn record(&self, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(bytes);
    }
}

impl Exchange {
    pub fn record_response(&mut self, response: &reqwest::Response) -> Recorder {
        let headers = response.headers().iter().filter(|(name, _)| *name != "set-cookie");
        let headers: Map<String, Value> =
            headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect();
        self.response = json!({"status": response.status().as_u16(), "headers": headers});
        self.recorder.clone()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.response.is_object() {
            self.response["body"] =
                String::from_utf8_lossy(&self.recorder.0.lock().unwrap_or_else(PoisonError::into_inner)).into();
        }

        let record =
            json!({"version": 1, "started_ms": self.started_ms, "request": self.request, "response": self.response});
        let path = self.dump.folder.join(format!("{PREFIX}{}-{:08x}.json", self.started_ms, fastrand::u32(..)));
        let text = self.dump.redactor.redact(format!("{record:#}\n"));

        // A dump is only a debugging aid, so a failure to save it must not fail the run.
        if crate::system::fs::replace_private(&path, text.as_bytes()).is_ok() {
            let _ = self.dump.prune();
        }
    }
}
