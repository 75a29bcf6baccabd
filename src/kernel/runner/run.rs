//! The state of one run, and the small steps that several of the Runner's jobs share.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::prover::Prover;
use super::{Halt, Journal, LoopDetector, ModelState};
use crate::kernel::event::Emitter;
use crate::kernel::spending::Spending;
use crate::kernel::{Access, Control, EventKind, Outcome, Parent, Part, Parts, Provider};

/// One task or side run, from `run.start` to `run.end`.
pub struct Run<'a> {
    pub parts: &'a Parts,
    pub journal: &'a mut Journal,
    pub control: &'a Control,
    pub models: &'a mut ModelState,
    pub cancel: CancellationToken,
    pub events: Emitter,
    pub outcome: Outcome,
    pub spending: Spending,
    pub parent: Option<&'a Parent>,

    // These four count the bad answers of one kind in a row.
    pub cut_offs: u32,
    pub empty_answers: u32,
    pub unclear_answers: u32,
    pub repeating_answers: u32,

    pub failed_checks: u32,
    pub prover: Option<Arc<dyn Prover>>,
    /// How often the model was told that its answer has the wrong format.
    pub corrections: u32,
    pub loop_detector: LoopDetector,
    /// Allow rules that hold for this run.
    pub grants: Vec<String>,
    /// The images that the calls of this step have returned.
    pub images: Vec<Part>,
    pub has_failed_to_compact: bool,
    pub has_moved_command: bool,
    /// The files that the calls of this step have read or written.
    pub touched_files: Vec<PathBuf>,
    /// Whether a hook has made the model go on after it had stopped.
    pub was_continued: bool,
    /// The next `seq` of the log when the run began. `None` if the run is no part of the conversation.
    pub first_seq: Option<u64>,
    /// The call whose question was open when the session ended, and is being asked again.
    pub reopened_call: Option<String>,
    /// A command that outlives the run holds a weak reference to this, to tell that the run has ended.
    pub alive: Arc<()>,
}

impl Run<'_> {
    pub fn provider(&self) -> Arc<dyn Provider> {
        self.models.provider(self.parts).clone()
    }

    pub async fn open_epoch(&mut self) -> Result<(), Halt> {
        Ok(self.journal.open_epoch(self.parts, self.provider().identity()).await?)
    }

    /// A sub-agent's changes are part of its parent's turn. An attempt has a turn of its own, for its own receipt.
    pub fn has_own_turn(&self) -> bool {
        self.parent.is_none() || self.prover.is_some()
    }

    pub fn begin_checkpoints(&self) {
        if !self.has_own_turn() {
            return;
        }
        let session_id = self.journal.session.id();
        let secret_filter = self.parts.approval.secret_filter(session_id);
        self.parts.checkpoints.begin(session_id, self.journal.history.next_seq(), secret_filter);
    }

    /// Stores what the commands that have moved to the background have changed since the last call.
    pub async fn checkpoint_moved_commands(&self) {
        if self.has_moved_command {
            self.parts.checkpoints.before(&Access::Internal).await;
            self.parts.checkpoints.after(&Access::Internal).await;
        }
    }

    pub fn warn(&self, text: String) {
        self.events.emit(EventKind::Warning { text });
    }
}
