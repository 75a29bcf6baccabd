//! The results that have not been delivered yet. A daemon delivers those that another process left behind.

use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Result;
use super::error::io_error;
use super::runs::Run;
use super::store::{self, Store, file_stems};
use crate::config::Home;
use crate::system::platform::{self, Lock};

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub run: Run,
    /// The whole result. The run has only an excerpt.
    pub text: String,
}

/// A message that this process is to deliver. If it is dropped before `finish`, a daemon takes it over.
pub struct Pending {
    pub message: Message,
    path: PathBuf,
    _lock: File,
}

impl Pending {
    fn claim(path: PathBuf) -> Result<Option<Self>> {
        let Some(lock) = File::open(&path).ok().filter(|file| platform::try_lock(file, Lock::Exclusive).is_ok()) else {
            return Ok(None);
        };
        Ok(store::read(&path)?.map(|message| Self { message, path, _lock: lock }))
    }

    pub fn finish(self) -> Result<()> {
        std::fs::remove_file(&self.path).map_err(io_error(&self.path))
    }
}

fn files(cron: &std::path::Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = cron.join("outbox");
    file_stems(&folder, ".json").map(move |name| folder.join(name + ".json"))
}

/// This needs no lock, so a daemon can ask whenever it wakes.
pub fn is_empty(home: &Home) -> bool {
    files(&store::folder(home)).next().is_none()
}

impl Store {
    pub fn add_to_outbox(&self, message: Message) -> Result<Option<Pending>> {
        let path = self.root.join(format!("outbox/{}.json", crate::system::text::random_id("result")));
        store::write(&path, &[message])?;
        Pending::claim(path)
    }

    /// Claims each message that no live process is delivering.
    pub fn claim_undelivered(&self) -> Vec<Result<Pending>> {
        files(&self.root).filter_map(|path| Pending::claim(path).transpose()).collect()
    }
}
