//! Builds the command line from the registered subcommands, with a help that lists them in groups.

use std::ffi::OsString;

use anyhow::Context;
use clap::{ArgMatches, Command};

use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand};

const ABOUT: &str = "A general-purpose agent for the terminal. With no command: `cli` on a terminal, `run` on a pipe";

const EXAMPLES: &str = "\
Examples:
  kongming init                           choose a model
  kongming                                chat
  kongming \"fix the failing test\"         chat, starting with this message
  kongming --continue                     go on with the latest session
  git diff | kongming run \"review this\"   one task, with the answer on stdout";

const HEADINGS: [(Group, &str); 8] = [
    (Group::Everyday, "Everyday"),
    (Group::Setup, "Set-up"),
    (Group::Safety, "Permissions"),
    (Group::Extending, "Extending the agent"),
    (Group::Unattended, "Work while you are away"),
    (Group::Documents, "Documents and pictures"),
    (Group::Serving, "Browsers, editors, chat apps and other machines"),
    (Group::Measuring, "Measuring"),
];

/// The built-in subcommands in their own order, and then those of the features by name.
fn subcommands() -> Vec<&'static Subcommand> {
    let mut lists = SUBCOMMANDS.to_vec();
    lists.sort_by_key(|list| list.first().map(|first| (first.name != "cli", first.name)));
    lists.into_iter().flatten().collect()
}

pub fn command() -> Command {
    let all = subcommands();
    let named = |it: &Subcommand| Command::new(it.name).about(it.about).visible_aliases(it.aliases);
    let top_level = all.iter().filter(|subcommand| !matches!(subcommand.group, Group::Under(_))).map(|parent| {
        let nested = all.iter().filter(|subcommand| subcommand.group == Group::Under(parent.name));
        // The arguments of nested subcommands are added at once, because clap would add the parent's global arguments a
        // second time to a deferred command. In the parent's help they follow its own subcommands.
        let nested = nested.map(|nested| (nested.arguments)(named(nested)).display_order(100));
        named(parent).defer(parent.arguments).subcommands(nested)
    });
    Command::new("kongming")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .max_term_width(100)
        .subcommand_required(true)
        .subcommands(top_level)
        .after_help(EXAMPLES)
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}Options:\n{{options}}{{after-help}}",
            listing(&all)
        ))
}

fn listing(all: &[&Subcommand]) -> String {
    let mut text = String::new();
    for (group, heading) in HEADINGS {
        text += &format!("{heading}:\n");
        for Subcommand { name, about, aliases, .. } in all.iter().filter(|subcommand| subcommand.group == group) {
            let aliases: String = aliases.iter().map(|alias| format!(" [alias: {alias}]")).collect();
            text += &format!("  {name:<12} {about}{aliases}\n");
        }
        text.push('\n');
    }
    text
}

/// Returns the subcommand that the arguments name, and its own arguments. After a mistake or `--help`, the process
/// exits.
pub fn parse(arguments: Vec<OsString>) -> anyhow::Result<(&'static Subcommand, ArgMatches)> {
    let (name, mut matches) =
        command().get_matches_from(arguments).remove_subcommand().context("no command was given")?;
    let all = subcommands();
    let is_nested_one = |subcommand: &&Subcommand| {
        matches!(subcommand.group, Group::Under(parent) if parent == name)
            && matches.subcommand_name() == Some(subcommand.name)
    };
    if let Some(nested) = all.iter().copied().find(is_nested_one)
        && let Some((_, own)) = matches.remove_subcommand()
    {
        return Ok((nested, own));
    }
    let is_named = |subcommand: &&Subcommand| subcommand.name == name && !matches!(subcommand.group, Group::Under(_));
    Ok((all.into_iter().find(is_named).context("there is no such command")?, matches))
}
