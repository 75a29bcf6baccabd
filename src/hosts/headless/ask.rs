//! Asks the user a run's questions on the controlling terminal, if there is one.

use crate::conversation::Conversation;
use crate::kernel::{ApprovalLevel, Question, Reply, Scope};
use crate::system::console;
use crate::system::process::Terminal;
use crate::system::text::reveal;

pub fn answer_later(id: u64, question: Question, conversation: Conversation) {
    tokio::spawn(async move {
        if let Some(reply) = conversation.cancellation().run_until_cancelled(ask(question)).await {
            conversation.answer(id, reply);
        }
    });
}

async fn ask(question: Question) -> Reply {
    let Some(mut terminal) = Terminal::open() else { return Reply::Nobody };
    let replied = match &question {
        Question::Approval { tool, summary, diff, reason, rules, needs, offers_all_commands, child, .. } => {
            let asker = child.as_ref().map(|child| format!("{child}: ")).unwrap_or_default();
            let sandbox_note = if *needs == ApprovalLevel::Unconfined { " outside the sandbox" } else { "" };
            let offer = if rules.is_empty() {
                String::new()
            } else {
                format!("a saves {}{sandbox_note} for this session, p for this project.\n", rules.join(" and "))
            };
            let all = if *offers_all_commands {
                "s runs all ordinary commands of this session in the sandbox.\n"
            } else {
                ""
            };
            let diff = diff.as_deref().unwrap_or_default();
            let prompt = format!("\n{tool}: {summary}\n{diff}{offer}{all}Allow? ({asker}{reason}) [y/N] ");
            let reply = terminal.ask(&reveal(&prompt)).await.map(|line| match line.to_lowercase().as_str() {
                "y" | "yes" | "ｙ" | "是" | "好" => Reply::Yes,
                "a" if !rules.is_empty() => Reply::Always(Scope::Thread),
                "p" if !rules.is_empty() => Reply::Always(Scope::Project),
                "s" if *offers_all_commands => Reply::AllCommands(Scope::Thread),
                "" | "n" | "no" | "ｎ" | "否" | "不" => Reply::No { note: None },
                _ => Reply::No { note: Some(line) },
            });
            if let Some((rules, scope)) = reply.as_ref().ok().and_then(|reply| question.saved_by(reply)) {
                for rule in rules {
                    console::note(&saved_rule_notice(&rule, scope));
                }
            }
            reply
        }
        Question::Choice { prompt, options } => {
            let listed: String =
                options.iter().zip(1..).map(|(option, number)| format!("  {number}. {option}\n")).collect();
            terminal.ask(&reveal(&format!("\n{prompt}\n{listed}? "))).await.map(|line| {
                let numbered = line.parse::<usize>().ok().and_then(|number| options.get(number.checked_sub(1)?));
                if line.is_empty() { Reply::No { note: None } } else { Reply::Text(numbered.cloned().unwrap_or(line)) }
            })
        }
    };
    replied.unwrap_or(Reply::Nobody)
}

fn saved_rule_notice(rule: &str, scope: Scope) -> String {
    let quoted = shlex::try_quote(rule).unwrap_or(rule.into());
    reveal(&match scope {
        Scope::Project => format!("Allowed in this project: {rule}. To undo: kongming permissions remove {quoted}"),
        Scope::Thread => format!("Allowed in this session: {rule}. To undo, in its chat: /permissions remove {rule}"),
    })
}
