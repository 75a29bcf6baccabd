//! The board's questions as messages, and the commands that answer them.

use super::store::Store;
use crate::config::Words;
use crate::conversation::questions::{OpenQuestion, QuestionStore};
use crate::conversation::threads::{ThreadView, Threads};
use crate::kernel::{ApprovalLevel, Question, Reply, Scope};
use crate::system::text::{choices, clip, reveal};

const DIFF_BYTES: usize = 3000;

choices!(Verb { Yes = "yes", No = "no", Always = "always", All = "all", Answer = "answer" });

/// Sends each open question once to each paired user, for as long as the threads exist.
pub async fn relay(threads: &Threads<impl ThreadView>, store: &Store, warn: fn(&str)) {
    let mut changed = threads.changed.subscribe();
    loop {
        let open = threads.board.open_questions();
        let open: Vec<_> = open.iter().map(|posted| (posted.id.clone(), describe(posted, store.words))).collect();
        if let Err(error) =
            store.chats(|_| true).and_then(|chats| store.post_once("question", &chats, &open, |new| new))
        {
            warn(&format!("a question may not have reached the chat apps: {error:#}"));
        }
        if changed.changed().await.is_err() {
            return;
        }
    }
}

/// The commands come last, so whoever can answer has been sent all that comes before.
fn describe(posted: &OpenQuestion, words: Words) -> String {
    let mut lines = vec![words.fill("channels.asks", &[&posted.title])];
    match &posted.question {
        Question::Approval { tool, summary, diff, reason, needs, child, .. } => {
            lines.push(format!("{tool}: {summary}"));
            if let Some(diff) = diff {
                lines.push(clip(diff, DIFF_BYTES).trim_end().to_owned());
                if diff.len() > DIFF_BYTES {
                    lines.push(words.get("channels.diff_cut").to_owned());
                }
            }
            let asker = child.as_ref().map(|child| format!("{child}: ")).unwrap_or_default();
            lines.push(format!("({asker}{})", words.reason(reason)));
            if *needs == ApprovalLevel::Unconfined {
                lines.push(words.get("channels.unconfined").to_owned());
            }
        }
        Question::Choice { prompt, options } => {
            lines.push(prompt.clone());
            lines.extend(options.iter().zip(1..).map(|(option, number)| format!("{number}. {option}")));
        }
    }
    reveal(&format!("{}\n\n{}", lines.join("\n"), ways_to_answer(posted, words)))
}

fn ways_to_answer(OpenQuestion { id, question, .. }: &OpenQuestion, words: Words) -> String {
    let ways = match (question, question.rules()) {
        (Question::Choice { .. }, _) => words.fill("channels.choose", &[id, id]),
        (_, []) => words.fill("channels.approve", &[id, id]),
        (_, rules) => {
            let always = words.fill("channels.always", &[id, &rules.join(", ")]);
            format!("{}\n{always}", words.fill("channels.approve", &[id, id]))
        }
    };
    if question.offers_all_commands() { format!("{ways}\n{}", words.fill("channels.all", &[id])) } else { ways }
}

/// Returns the verb and the question's id, if the command has a form such as `yes_ID`.
pub fn command(name: &str) -> Option<(Verb, &str)> {
    let (verb, id) = name.split_once('_')?;
    Some((verb.parse().ok()?, id))
}

/// Returns what to tell the user.
pub fn answer(board: &QuestionStore, verb: Verb, id: &str, text: &str, words: Words) -> anyhow::Result<String> {
    let Some(posted) = board.open_questions().into_iter().find(|posted| posted.id == id) else {
        return Ok(words.get("channels.closed").to_owned());
    };
    let reply = match (verb, &posted.question) {
        (Verb::Yes, Question::Approval { .. }) => Reply::Yes,
        (Verb::Always, question) if !question.rules().is_empty() => Reply::Always(Scope::Thread),
        (Verb::All, question) if question.offers_all_commands() => Reply::AllCommands(Scope::Thread),
        (Verb::No, _) => Reply::No { note: (!text.is_empty()).then(|| text.to_owned()) },
        (Verb::Answer, Question::Choice { options, .. }) if !text.is_empty() => {
            let numbered = text.parse::<usize>().ok().and_then(|number| options.get(number.checked_sub(1)?));
            Reply::Text(numbered.map_or(text, String::as_str).to_owned())
        }
        _ => return Ok(ways_to_answer(&posted, words)),
    };
    let is_first = board.answer(id, &reply)?;
    Ok(if is_first { words.get("channels.answered") } else { words.get("channels.closed") }.to_owned())
}
