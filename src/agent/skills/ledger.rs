//! One skill's versions, and the rules for which one a session gets. It touches no file. These types are a stored
//! format.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::system::text::{choices, sha256};

/// The checks that a proposed version has to pass, in order.
pub const GATES: [&str; 5] = ["static", "security", "dynamic", "regression", "gain"];

pub(super) const FORMAT_VERSION: u32 = 2;
const MAX_PINS: usize = 2000;
const MIN_USES: u64 = 30;
const MAX_ERROR_RATE: f64 = 0.05;

choices!(Author { Person = "person", Model = "model" });
choices!(State {
    Written = "written",
    Rejected = "rejected",
    Staged = "staged",
    Promoted = "promoted",
    RolledBack = "rolled_back",
});

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub digest: String,
    /// The digest of its other files. `None` if they are not kept, so that it uses those in the skill's folder.
    #[serde(default)]
    pub resources: Option<String>,
    /// The version that was current when this one was made.
    pub parent: Option<u32>,
    pub author: Author,
    pub created_ms: u64,
    pub state: State,
    pub disabled: bool,
    pub gates: Vec<Verdict>,
    /// Why it was made, and why it was rolled back.
    pub notes: Vec<String>,
    pub uses: u64,
    pub errors: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub gate: String,
    pub passed: bool,
    pub detail: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rollout {
    pub version: u32,
    /// In percent of sessions.
    pub share: u8,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub(super) version: u32,
    pub versions: Vec<Version>,
    /// The version that `SKILL.md` holds.
    pub in_file: u32,
    /// The digest of the other files in the skill's folder.
    #[serde(default)]
    pub(super) resources: Option<String>,
    /// The latest version that reached all sessions.
    stable: u32,
    rollout: Option<Rollout>,
    /// The versions that each workspace was bound to. The last one applies, and unbinding goes back to the one before.
    bindings: BTreeMap<String, Vec<u32>>,
    /// Each session's version, oldest first.
    pins: VecDeque<(String, u32)>,
}

impl Version {
    fn can_serve(&self) -> bool {
        !self.disabled && !matches!(self.state, State::Rejected | State::RolledBack)
    }

    fn error_rate(&self) -> f64 {
        self.errors as f64 / self.uses.max(1) as f64
    }
}

impl Ledger {
    pub fn get(&self, number: u32) -> Result<&Version, String> {
        let missing = || format!("there is no version {number}; `kongming skills history` lists them");
        self.versions.iter().find(|version| version.number == number).ok_or_else(missing)
    }

    fn edit(&mut self, number: u32, change: impl FnOnce(&mut Version)) {
        if let Some(version) = self.versions.iter_mut().find(|version| version.number == number) {
            change(version);
        }
    }

    fn can_serve(&self, number: u32) -> bool {
        self.get(number).is_ok_and(Version::can_serve)
    }

    /// Returns that version if it can serve, or else its nearest ancestor that can.
    fn fallback(&self, from: Option<u32>) -> Option<u32> {
        let mut number = from?;
        while !self.can_serve(number) {
            // A parent is always older. Checking that keeps a damaged ledger from causing an endless loop.
            number = self.get(number).ok()?.parent.filter(|&parent| parent < number)?;
        }
        Some(number)
    }

    /// The one that a session gets when no binding or rollout says otherwise.
    pub fn current(&self) -> u32 {
        self.fallback(Some(self.stable)).unwrap_or(self.in_file)
    }

    pub fn rollout(&self) -> Option<Rollout> {
        self.rollout.filter(|rollout| self.can_serve(rollout.version))
    }

    pub fn bound(&self, workspace: &str) -> Option<u32> {
        self.bindings.get(workspace)?.last().copied().filter(|&number| self.can_serve(number))
    }

    pub(super) fn add(&mut self, text: &str, author: Author, state: State, parent: Option<u32>) -> &mut Version {
        let inherited = parent.and_then(|parent| self.get(parent).ok()).filter(|_| author == Author::Model);
        let resources = inherited.map_or(&self.resources, |parent| &parent.resources).clone();
        self.versions.push_mut(Version {
            resources,
            number: self.versions.last().map_or(1, |last| last.number.saturating_add(1)),
            digest: sha256(text),
            parent,
            author,
            created_ms: crate::system::process::now_ms(),
            state,
            disabled: false,
            gates: Vec::new(),
            notes: Vec::new(),
            uses: 0,
            errors: 0,
        })
    }

    /// Records the text of `SKILL.md` if the user has edited it. The edit then serves every session.
    /// Returns the promoted version that it replaces, if any, because the edit lacks that version's changes.
    pub(super) fn record_file_text(&mut self, text: &str) -> Option<u32> {
        let digest = sha256(text);
        if self.get(self.in_file).is_ok_and(|known| known.digest == digest) {
            return None;
        }

        let current = self.fallback(Some(self.stable));
        let newest = self.rollout().map(|rollout| rollout.version).or(current).filter(|&number| number != self.in_file);
        self.in_file = self.serve_edit(text);

        newest.filter(|&number| number != self.in_file && self.get(number).is_ok_and(|it| it.author == Author::Model))
    }

    /// Notes the digest of the files in the skill's folder, and returns whether the user has changed them. Versions from
    /// before such files were kept have always used the ones that are there now.
    pub(super) fn record_resources(&mut self, digest: Option<String>) -> bool {
        let before = std::mem::replace(&mut self.resources, digest);
        if before.is_none() {
            for version in self.versions.iter_mut().filter(|version| version.resources.is_none()) {
                version.resources.clone_from(&self.resources);
            }
        }
        before.is_some() && before != self.resources
    }

    /// Gives every session this text with the files in the skill's folder. Returns the number of that version.
    pub(super) fn serve_edit(&mut self, text: &str) -> u32 {
        let (digest, parent) = (sha256(text), self.fallback(Some(self.stable)));
        let is_same =
            |known: &&Version| known.digest == digest && known.resources == self.resources && known.can_serve();
        self.stable = match self.versions.iter().rfind(is_same) {
            Some(known) => known.number,
            None => self.add(text, Author::Person, State::Written, parent).number,
        };
        self.rollout = None;
        self.pins.clear();
        self.stable
    }

    /// Chooses the version for a session, and pins the session to it.
    pub(super) fn choose(&mut self, workspace: &str, session: &str) -> u32 {
        if let Some(bound) = self.bound(workspace) {
            return bound;
        }
        let pinned = self.pins.iter().find(|(id, _)| id == session).map(|&(_, number)| number);
        if let Some(pinned) = pinned.filter(|&number| self.can_serve(number)) {
            return pinned;
        }

        let includes_session = |rollout: &Rollout| {
            self.get(rollout.version).is_ok_and(|version| percentile(&version.digest, session) < rollout.share)
        };
        let number = self.rollout().filter(includes_session).map_or(self.current(), |rollout| rollout.version);

        self.pins.retain(|(id, _)| id != session);
        self.pins.drain(..self.pins.len().saturating_sub(MAX_PINS - 1));
        self.pins.push_back((session.to_owned(), number));
        number
    }

    /// Counts a use. If that rolls the version back, returns why.
    pub(super) fn count(&mut self, number: u32, is_error: bool) -> Option<String> {
        self.edit(number, |version| {
            version.uses = version.uses.saturating_add(1);
            version.errors = version.errors.saturating_add(is_error.into());
        });

        let new = self.get(number).ok().filter(|new| new.state == State::Promoted && new.uses >= MIN_USES)?;
        let old = self.get(self.fallback(new.parent)?).ok()?;
        if new.error_rate() <= MAX_ERROR_RATE.max(old.error_rate()) {
            return None;
        }

        let why = format!(
            "{} of its {} uses failed, against {} of {} for version {}",
            new.errors, new.uses, old.errors, old.uses, old.number
        );
        self.retire(number, format!("rolled back automatically: {why}"));
        Some(why)
    }

    fn retire(&mut self, number: u32, note: String) {
        self.edit(number, |version| {
            version.state = State::RolledBack;
            version.notes.push(note);
        });
        self.rollout.take_if(|rollout| rollout.version == number);
    }

    /// Gives a version to `share` percent of sessions. Without a number, it takes the one that is being rolled out, or
    /// else the latest that is staged.
    pub fn promote(&mut self, number: Option<u32>, share: u8) -> Result<u32, String> {
        let current = self.current();
        let running = self.rollout().map(|rollout| rollout.version);
        let staged = self.versions.iter().rfind(|version| version.state == State::Staged);
        let number = number.or(running).or(staged.map(|version| version.number));
        let number = number.ok_or("no version is staged; `kongming skills evolve` makes one")?;

        let version = self.eligible(number)?;
        if number == current {
            return Err(format!("version {number} serves every session already"));
        }
        if let Some(running) = running.filter(|&running| running != number) {
            return Err(format!("version {running} is being rolled out; promote it to all, or roll it back, first"));
        }
        if version.parent != Some(current) {
            return Err(format!(
                "version {number} was not made from version {current}, which serves now, and would undo its changes; evolve the skill again"
            ));
        }

        self.edit(number, |version| {
            // The old errors would roll the version back again at once.
            if version.state == State::RolledBack {
                version.uses = 0;
                version.errors = 0;
            }
            version.state = State::Promoted;
        });
        if share < 100 {
            self.rollout = Some(Rollout { version: number, share });
            self.stable = current;
        } else {
            self.rollout = None;
            self.stable = number;
        }
        Ok(number)
    }

    /// Returns the version that no longer serves.
    pub fn roll_back(&mut self, workspace: &str) -> Result<u32, String> {
        let number = self.rollout().map_or(self.current(), |rollout| rollout.version);
        if let Some(bound) = self.bound(workspace).filter(|&bound| bound != number && self.rollout().is_none()) {
            return Err(format!("this project is bound to version {bound}; `kongming skills unbind` undoes that"));
        }
        self.fallback(self.get(number)?.parent).ok_or("there is no earlier version to go back to")?;
        self.retire(number, "rolled back on request".to_owned());
        Ok(number)
    }

    pub fn set_disabled(&mut self, number: u32, disabled: bool) -> Result<(), String> {
        let parent = self.get(number)?.parent;
        if disabled && number == self.current() && self.fallback(parent).is_none() {
            return Err(format!("no version could serve in place of version {number}; remove the skill instead"));
        }
        self.edit(number, |version| version.disabled = disabled);
        Ok(())
    }

    pub fn bind(&mut self, workspace: &str, number: u32) -> Result<(), String> {
        if self.eligible(number)?.state == State::RolledBack {
            return Err(format!("version {number} was rolled back; promote it again first"));
        }
        let bindings = self.bindings.entry(workspace.to_owned()).or_default();
        bindings.push(number);
        bindings.dedup();
        Ok(())
    }

    /// Undoes the latest binding.
    pub fn unbind(&mut self, workspace: &str) -> Result<(), String> {
        self.bindings.get_mut(workspace).and_then(Vec::pop).ok_or("this project is bound to no version")?;
        self.bindings.retain(|_, numbers| !numbers.is_empty());
        Ok(())
    }

    /// Returns the version, unless it was rejected or is disabled.
    fn eligible(&self, number: u32) -> Result<&Version, String> {
        match self.get(number)? {
            Version { state: State::Rejected, .. } => Err(format!("version {number} failed a gate, and never serves")),
            Version { disabled: true, .. } => Err(format!("version {number} is disabled; enable it first")),
            version => Ok(version),
        }
    }
}

/// Maps a session to a number from 0 to 99. The version's digest is hashed too, so that the same sessions do not try
/// every new version.
fn percentile(digest: &str, session: &str) -> u8 {
    let hash = u64::from_str_radix(&sha256(format!("{digest}\n{session}"))[..15], 16).unwrap_or_default();
    (hash % 100) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rolling_out(share: u8) -> Ledger {
        let mut ledger = Ledger::default();
        ledger.record_file_text("old");
        ledger.add("new", Author::Model, State::Staged, Some(1));
        assert_eq!(ledger.promote(None, share), Ok(2));
        ledger
    }

    #[test]
    fn a_share_is_that_share_and_a_larger_one_includes_it() {
        let chosen = |share| {
            let mut ledger = rolling_out(share);
            (0..1000).filter(|session| ledger.choose("/", &format!("s{session}")) == 2).collect::<Vec<_>>()
        };
        let (few, half) = (chosen(10), chosen(50));
        assert!((70..130).contains(&few.len()) && (450..550).contains(&half.len()), "{} {}", few.len(), half.len());
        assert!(few.iter().all(|session| half.contains(session)));
    }

    #[test]
    fn a_rollback_needs_enough_uses_and_a_rate_that_is_both_high_and_worse() {
        // Errors and uses of the old version, then of the new.
        for (old, new, is_rolled_back) in [
            ((0, 0), (29, 29), false),
            ((0, 0), (2, 30), true),
            ((0, 50), (1, 30), false),
            ((5, 50), (3, 30), false),
            ((5, 50), (4, 30), true),
        ] {
            let mut ledger = rolling_out(10);
            for (number, (errors, uses)) in [(1, old), (2, new)] {
                for at in 0..uses {
                    ledger.count(number, at < errors);
                }
            }
            assert_eq!(ledger.rollout().is_none(), is_rolled_back, "{old:?} {new:?}");
        }
        let mut ledger = rolling_out(10);
        assert_eq!((1..=41).find(|&at| ledger.count(2, at > 38).is_some()), Some(41), "2 of 40 is not over 5%");
    }

    #[test]
    fn only_the_latest_sessions_are_remembered() {
        let mut ledger = rolling_out(10);
        for session in 0..MAX_PINS + 5 {
            assert!(ledger.choose("/", &session.to_string()) > 0);
        }
        assert_eq!((ledger.pins.len(), &*ledger.pins[0].0), (MAX_PINS, "5"));
    }
}
