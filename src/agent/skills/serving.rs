//! Gives a session its version of each skill, and counts how the runs that used it ended.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::resources::Resources;
use super::skill::Place;
use super::{Skill, Versions};
use crate::config::Config;
use crate::kernel::{SecretFilter, Status};
use crate::system::fs::resolve;
use crate::system::text::sha256;

pub struct Serving {
    /// `None` in an eval's trial, which must use exactly the text that it was given and so has no versions.
    home: Option<PathBuf>,
    workspace: String,
    run: Mutex<Run>,
}

#[derive(Default)]
struct Run {
    /// Sub-agents get the versions of this session too.
    session: String,
    used: Vec<(Arc<Skill>, u32)>,
    notices: Vec<String>,
}

impl Serving {
    pub fn new(config: &Config) -> Self {
        let home = config.library.is_none().then(|| config.home.root.clone());
        Self { home, workspace: config.workspace.to_string_lossy().into_owned(), run: Mutex::default() }
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn versions<'a>(&self, skill: &'a Skill) -> Option<Versions<'a>> {
        Versions::of(skill, self.home.as_ref()?)
    }

    pub fn enter(&self, session: &str) {
        session.clone_into(&mut self.run().session);
    }

    /// If its versions cannot be used, the skill still works as its `SKILL.md` has it.
    pub fn version_of(&self, skill: &Arc<Skill>, is_secret: &SecretFilter) -> Arc<Skill> {
        let Some(versions) = self.versions(skill) else { return skill.clone() };
        if skill.text().is_err() {
            return skill.clone();
        }

        let Run { session, used, notices } = &mut *self.run();
        let chosen = versions.change(notices, |ledger| {
            let number = ledger.choose(&self.workspace, session);
            Ok((number, self.within_reach(versions.skill(ledger, number)?, skill, is_secret)?))
        });
        match chosen {
            Ok((number, version)) => {
                used.retain(|(other, _)| other.name != skill.name);
                used.push((skill.clone(), number));
                Arc::new(version)
            }
            Err(why) => {
                notices.push(format!("the skill {} ran as its SKILL.md has it: {why}", skill.name));
                skill.clone()
            }
        }
    }

    /// The sandbox hides the stored versions. So an older version's files are copied to where commands can run them,
    /// apart from those that would be secret in the skill's own folder.
    fn within_reach(&self, mut version: Skill, skill: &Skill, is_secret: &SecretFilter) -> Result<Skill, String> {
        let (Some(home), Some(stored), Some(own)) = (&self.home, version.folder(), skill.folder()) else {
            return Ok(version);
        };
        let Some(resources) = (stored != own).then(|| Resources::of(stored)).flatten() else { return Ok(version) };
        let own = resolve(own, own, own);
        let is_wanted = |name: &Path| !is_secret(&own.join(name));
        let wanted: Vec<&String> = resources.names().filter(|name| is_wanted(name.as_ref())).collect();
        let folder = home.join("skill-files").join(&sha256(format!("{}{wanted:?}", stored.display()))[..16]);
        resources
            .copy(stored, &folder, is_wanted)
            .and_then(|()| Resources::link_unversioned(&own, &folder, is_wanted))
            .map_err(|error| format!("cannot write {}: {error}", folder.display()))?;
        version.place = Place::Folder(folder);
        Ok(version)
    }

    /// Ends a run, and returns what the user should be told.
    pub fn finish_run(&self, status: Status) -> Vec<String> {
        let Run { used, notices, .. } = &mut *self.run();
        if status == Status::Cancelled {
            // A cancelled run says nothing about the skills that it used.
            used.clear();
        }
        for (skill, number) in used.drain(..) {
            let Some(versions) = self.versions(&skill) else { continue };
            let counted = versions.change(notices, |ledger| Ok(ledger.count(number, status != Status::Completed)));
            match counted {
                Ok(None) => {}
                Ok(Some(why)) => {
                    notices.push(format!("rolled back version {number} of the skill {}: {why}", skill.name))
                }
                Err(why) => notices.push(format!("a use of the skill {} was not counted: {why}", skill.name)),
            }
        }
        std::mem::take(notices)
    }
}
