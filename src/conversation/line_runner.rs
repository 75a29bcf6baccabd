//! Runs one typed line: a shell command, a slash command with its effect, or a message.

use super::commands::{self, Effect};
use super::event::{Event, Output};
use super::handle::Conversation;
use super::line::Line;
use super::op::{Author, Ended, Input};
use super::state::Job;
use super::{planning, replay};
use crate::agent::{Agent, Attempt, Request};
use crate::kernel::{Activity, Outcome, Part, Status};

/// Runs a line. If that ends with a plan, the user's answer gives the next line, and so on.
pub async fn run_with_plans(
    conversation: &Conversation,
    agent: &mut Agent,
    mut line: String,
    author: Author,
    mut attachments: Vec<Part>,
    mut attempt: Attempt,
) -> anyhow::Result<Ended> {
    if matches!(Line::parse(&line), Line::Message)
        && attachments.is_empty()
        && let Some(plan) = planning::edited(conversation, &line)
    {
        let Some(next) = planning::decide(conversation, agent, plan).await? else { return Ok(Ended::Done) };
        line = next;
    }
    loop {
        let first_seq = attempt.first_seq;
        let ended = run_line(conversation, agent, &line, author, std::mem::take(&mut attachments), attempt).await?;
        let Ended::Ran(outcome) = &ended else { return Ok(ended) };
        let was_asked = author == Author::Person && agent.history().prompts_from(first_seq) > 0;
        let Some(plan) = planning::proposed(conversation, agent, outcome).filter(|_| was_asked) else {
            return Ok(ended);
        };
        let Some(next) = planning::decide(conversation, agent, plan).await? else { return Ok(ended) };
        line = next;
        attempt = Attempt::first(agent.history().next_seq());
    }
}

async fn run_line(
    conversation: &Conversation,
    agent: &mut Agent,
    line: &str,
    author: Author,
    attachments: Vec<Part>,
    attempt: Attempt,
) -> anyhow::Result<Ended> {
    let parsed = Line::parse(line);
    match parsed {
        Line::Shell(command) if author == Author::Person => {
            return Ok(Ended::Ran(agent.run_user_command(command.to_owned()).await));
        }
        Line::Slash { name, argument } if let Some(command) = commands::find(name) => {
            if !command.sends_a_message {
                conversation.emit(Event::Command(line.to_owned()));
            }
            command.check_use(agent, argument, author, conversation.0.traits)?;
            if !command.is_replayed {
                let effect = command.run(agent, argument).await?;
                return apply(conversation, agent, effect);
            }
            agent.record(Activity::Command { line: agent.config().redactor().redact(line.to_owned()) }).await?;
            let effect = command.run(agent, argument).await;
            for activity in replay::activities_of(&effect) {
                agent.record(activity).await?;
            }
            return apply(conversation, agent, effect?);
        }
        _ => {}
    }
    let first_seq = attempt.first_seq;
    let mut request = commands::message(agent, line, author).await.inspect_err(|_| {
        if matches!(parsed, Line::Slash { .. }) {
            conversation.emit(Event::Command(line.to_owned()));
        }
    })?;
    request.message.extend(attachments);
    let outcome = agent.run(Request { attempt: Some(attempt), ..request }).await;
    agent.end_chat_run(author == Author::Person);
    if conversation.0.traits.has_draft && matches!(parsed, Line::Message) && is_unanswered(&outcome) {
        // The message is taken back as if it had not been sent, unless a steering message has joined it.
        let prompts: Vec<u64> =
            agent.history().prompts().rev().map(|(seq, _)| seq).take_while(|seq| *seq >= first_seq).collect();
        if let [seq] = prompts[..] {
            agent.rewind(seq).await?;
            return_waiting_lines(conversation);
            conversation.emit(Event::Returned { text: line.to_owned(), notice: None });
        }
    }
    Ok(Ended::Ran(outcome))
}

fn is_unanswered(outcome: &Outcome) -> bool {
    outcome.status == Status::Cancelled && outcome.turns == 0 && outcome.text.is_empty()
}

fn apply(conversation: &Conversation, agent: &mut Agent, effect: Effect) -> anyhow::Result<Ended> {
    let show = |output| conversation.emit(Event::Output(output));
    match effect {
        Effect::Ran(outcome) => return Ok(Ended::Ran(outcome)),
        Effect::Show(outputs) => {
            let quits = outputs.iter().any(|output| matches!(output, Output::Quit));
            for output in outputs {
                show(output);
            }
            if quits {
                return Ok(Ended::Quit);
            }
        }
        Effect::Choose { choices, notice } => {
            let choices = choices.over(conversation.current_choices()?);
            agent.choose(&choices)?;
            conversation.keep_choices(choices)?;
            show(Output::Text(notice(&agent.state())));
        }
        Effect::Opened { notice, clears_screen } => {
            if clears_screen {
                show(Output::ClearScreen);
            }
            // For a thread, the other session is another thread, which has a replay of its own.
            let log = agent.take_opened_log();
            if conversation.0.thread.is_none() {
                conversation.emit(Event::Replay(replay::events(&log)));
            }
            show(Output::Info(notice));
            ask_again_if_open(conversation, agent);
        }
        Effect::Draft { notice, text } => {
            // The lines that wait were meant to follow the message that has just been taken back.
            if conversation.0.traits.has_draft {
                return_waiting_lines(conversation);
            }
            conversation.emit(Event::Returned { text, notice: Some(notice) });
        }
    }
    Ok(Ended::Done)
}

/// Each goes to the front of the draft, so the last comes first.
pub fn return_waiting_lines(conversation: &Conversation) {
    for text in conversation.take_back().into_iter().rev().filter(|text| !text.is_empty()) {
        conversation.emit(Event::Returned { text, notice: None });
    }
}

/// A thread needs none of this: its stored job goes on, and that asks again.
pub fn ask_again_if_open(conversation: &Conversation, agent: &Agent) {
    let has_guest = agent.config().settings.guest.name.is_some();
    if conversation.0.traits.can_ask && !has_guest && agent.history().unanswered_call().is_some() {
        conversation.state().waiting.push_front(Job::new(Input::AskAgain));
        conversation.begin_next();
    }
}
