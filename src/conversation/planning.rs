//! The question with which a plan ends: carry it out, edit it, or go on planning.

use super::event::{Event, Output};
use super::handle::Conversation;
use crate::agent::Agent;
use crate::config::{ApprovalMode, Choices};
use crate::kernel::{Outcome, Question, Reply, Status};

#[derive(Clone, Copy)]
enum Answer {
    CarryOut(ApprovalMode),
    Edit,
    GoOnPlanning,
}

/// Each with the key of its phrase.
const ANSWERS: [(&str, Answer); 5] = [
    ("plan.accept_edits", Answer::CarryOut(ApprovalMode::AcceptEdits)),
    ("plan.interactive", Answer::CarryOut(ApprovalMode::Interactive)),
    ("plan.auto_allow", Answer::CarryOut(ApprovalMode::AutoAllow)),
    ("plan.edit", Answer::Edit),
    ("plan.go_on", Answer::GoOnPlanning),
];

#[derive(Clone, Copy)]
pub enum Plan<'a> {
    /// The model's last answer.
    Proposed(&'a str),
    /// The user's version of it, which the model has not seen.
    Edited(&'a str),
}

/// The plan with which a run has ended, if it has and there is someone to ask about it.
pub fn proposed<'o>(conversation: &Conversation, agent: &Agent, outcome: &'o Outcome) -> Option<Plan<'o>> {
    let text = outcome.text.trim();
    let is_only_a_question = !text.contains('\n') && text.ends_with(['?', '？']);
    let has_plan = outcome.status == Status::Completed && !text.is_empty() && !is_only_a_question;
    let can_ask = conversation.0.traits.can_ask || conversation.0.thread.is_some();
    (has_plan && can_ask && agent.history().is_planning() && is_in_plan_mode(conversation))
        .then_some(Plan::Proposed(text))
}

/// The user's version of the plan, if that is what this message is. One that has none of the plan's lines is a new
/// message, since the user may have cleared the draft.
pub fn edited<'l>(conversation: &Conversation, message: &'l str) -> Option<Plan<'l>> {
    let plan = conversation.state().plan_in_draft.take()?;
    let has_a_line_of_it = plan.lines().map(str::trim).any(|line| line.len() > 3 && message.contains(line));
    (has_a_line_of_it && is_in_plan_mode(conversation)).then_some(Plan::Edited(message))
}

fn is_in_plan_mode(conversation: &Conversation) -> bool {
    conversation.state().agent.as_ref().is_some_and(|agent| agent.approval.get() == ApprovalMode::Plan)
}

/// Asks what is to become of the plan, and changes the mode to suit. Returns the line that is to be sent next, if any.
pub async fn decide(conversation: &Conversation, agent: &mut Agent, plan: Plan<'_>) -> anyhow::Result<Option<String>> {
    let words = agent.config().words();
    let options = ANSWERS.map(|(phrase, _)| words.get(phrase).to_owned()).into();
    let reply = tokio::select! {
        biased;
        // A user who has sent another line has moved on.
        () = conversation.has_line() => None,
        reply = agent.ask_user(Question::Choice { prompt: words.get("plan.question").to_owned(), options }) => reply,
    };
    let answer = match &reply {
        Some(Reply::Text(text)) => {
            ANSWERS.iter().find(|(phrase, _)| words.get(phrase) == text).map(|(_, answer)| *answer)
        }
        _ => None,
    };

    Ok(match (answer, plan, reply) {
        (Some(Answer::CarryOut(mode)), ..) => {
            let choices = Choices { approval: Some(mode), ..Choices::default() }.over(conversation.current_choices()?);
            agent.choose(&choices)?;
            conversation.keep_choices(choices)?;
            conversation.emit(Event::Output(Output::Info(words.fill("now.approval", &[&mode]))));
            Some(match plan {
                Plan::Proposed(_) => words.get("plan.carry_out").to_owned(),
                Plan::Edited(text) => words.fill("plan.carry_out_edited", &[&text]),
            })
        }
        (Some(Answer::GoOnPlanning), Plan::Edited(text), _) => Some(text.to_owned()),
        (None, Plan::Proposed(_), Some(Reply::Text(remark))) => Some(remark),
        (None, Plan::Edited(text), Some(Reply::Text(remark))) => Some(format!("{text}\n\n{remark}")),
        // The user's own version is stored nowhere yet, so it goes back to them even if they gave no answer.
        (Some(Answer::Edit), Plan::Proposed(text), _) | (_, Plan::Edited(text), _) => {
            conversation.state().plan_in_draft = Some(text.to_owned());
            conversation
                .emit(Event::Returned { text: text.to_owned(), notice: Some(words.get("plan.editing").to_owned()) });
            None
        }
        (_, Plan::Proposed(_), _) => None,
    })
}
