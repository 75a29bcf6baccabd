//! Gets a conversation past a provider that refuses a part of it: a picture, or text that its filter flags.
//! A provider does not say which part, so each attempt leaves out more. Only the choice that passes is stored.

use super::{Halt, Run};
use crate::kernel::{Fault, History, Message, Origin, Portion, ProviderError, Record, SetAside};

/// The search for what a provider refuses, within one request for an answer.
#[derive(Default)]
pub struct RefusalSearch {
    /// What the last attempt left out.
    pub left_out: Vec<SetAside>,
    attempts: usize,
    first_refusal: Option<ProviderError>,
}

impl Run<'_> {
    /// Chooses what the next attempt leaves out. With nothing left to try, the run ends.
    pub(super) async fn leave_out_more(
        &mut self,
        search: &mut RefusalSearch,
        error: ProviderError,
    ) -> Result<(), Halt> {
        let history = &self.journal.history;
        let fault = search.first_refusal.get_or_insert(error).fault;
        if let Some(choice) = choices(history, fault).into_iter().nth(search.attempts) {
            search.left_out = choice;
            search.attempts += 1;
            return Ok(());
        }

        let refusal = search.first_refusal.take().map(|error| error.message).unwrap_or_default();
        if fault == Fault::Picture {
            return Err(Halt::Failed(refusal));
        }
        let Some(request) = last_request(history).filter(|&index| index >= first_unanswered(history)) else {
            let advice = "Leaving out the latest messages did not help. Go back with /back, or choose another preset.";
            return Err(Halt::Failed(format!("{refusal} {advice}")));
        };
        let entry = history.source(request);
        self.journal.record(Record::SetAside(vec![SetAside { entry, part: Portion::All }])).await?;
        Err(Halt::Failed(format!(
            "{refusal} Your message was set aside, so the session can go on. Reword it, or choose another preset."
        )))
    }

    /// Once the provider has answered, stores what the last attempt left out, so that it stays out.
    pub(super) async fn keep_left_out(&mut self, search: RefusalSearch) -> Result<(), Halt> {
        let Some(ProviderError { fault, message, .. }) = search.first_refusal else { return Ok(()) };
        let messages = match search.left_out.len() {
            1 => "1 message".to_owned(),
            count => format!("{count} messages"),
        };
        self.journal.record(Record::SetAside(search.left_out)).await?;
        let what = if fault == Fault::Picture { "the pictures" } else { "the content" };
        self.warn(format!("{message} The model goes on without {what} of {messages}; the session's log keeps it"));
        Ok(())
    }
}

/// What to leave out, from the least to the most.
fn choices(history: &History, fault: Fault) -> Vec<Vec<SetAside>> {
    let newest = first_unanswered(history);
    let request = last_request(history);
    let pick = |from: usize, portion_at: &dyn Fn(usize) -> Option<Portion>| set_aside_from(history, from, portion_at);
    let all_but_request = |index| Some(if Some(index) == request { Portion::Untyped } else { Portion::All });
    let all_but_dialogue = |index: usize| match *history.messages()[index] {
        Message::Assistant { .. } => None,
        _ => Some(Portion::Untyped),
    };

    let recent = [
        pick(newest, &all_but_dialogue),
        pick(newest, &all_but_request),
        // The last answer is suspect too: the provider wrote it, but has not yet read it.
        pick(newest.saturating_sub(1), &all_but_request),
    ];
    let candidates: Vec<Vec<SetAside>> = match fault {
        Fault::Picture => [newest, 0].map(|from| pick(from, &|_| Some(Portion::Pictures))).into(),
        // A filter of answers may pass by chance, and that must not cost the whole conversation.
        Fault::FilteredAnswer => recent.into(),
        _ => recent.into_iter().chain([pick(0, &all_but_dialogue), pick(0, &all_but_request)]).collect(),
    };

    let mut choices = Vec::new();
    for candidate in candidates {
        if !candidate.is_empty() && !choices.contains(&candidate) {
            choices.push(candidate);
        }
    }
    choices
}

/// Picks a portion of each message from the index `from` on. A message that would stay the same is skipped.
fn set_aside_from(history: &History, from: usize, portion_at: &dyn Fn(usize) -> Option<Portion>) -> Vec<SetAside> {
    let mut picked = Vec::new();
    for (index, message) in history.messages().iter().enumerate().skip(from) {
        if let Some(part) = portion_at(index)
            && part.taken_from(message) != **message
        {
            picked.push(SetAside { entry: history.source(index), part });
        }
    }
    picked
}

/// The index of the first message that no answer follows.
fn first_unanswered(history: &History) -> usize {
    history.messages().iter().rposition(|message| matches!(**message, Message::Assistant { .. })).map_or(0, |at| at + 1)
}

fn last_request(history: &History) -> Option<usize> {
    history.messages().iter().rposition(|message| matches!(**message, Message::User { origin: Origin::Person, .. }))
}
