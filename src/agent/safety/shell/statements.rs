//! Walks bash's syntax tree, following `cd` through chains, branches and subshells.

use std::path::Path;

use tree_sitter::Node;

use super::flow::{Flow, union};
use super::reader::{MAX_WORDS, Reader};
use super::script::{Folders, Redirect, Script, SimpleCommand};
use super::syntax::{children, parse_tree, text};
use super::word::Word;
use crate::agent::safety::places::Places;
use crate::system::platform;

pub fn parse(line: &str, cwd: &Path, places: &Places) -> Script {
    let mut reader = Reader::new(places);
    let (line, is_understood) = super::dialects::as_bash(line, platform::dialect());
    reader.line(&line, vec![Some(cwd.to_owned())]);
    reader.script.is_broken |= !is_understood;
    reader.script
}

impl Reader<'_> {
    pub(super) fn line(&mut self, source: &str, folders: Folders) -> Flow {
        let Some(tree) = parse_tree(source, self.deadline) else {
            self.script.is_broken = true;
            return Flow::unchanged(folders);
        };

        // The grammar fails on `<<E 2>&1 | …`. That redirect touches no file, so the line is parsed again without it.
        let may_parse_without_redirect =
            source.contains("<<") && source.contains(" 2>&1 |") && !source.contains(" 2>&1 2>&1 |");
        if tree.root_node().has_error() && may_parse_without_redirect {
            return self.line(&source.replace(" 2>&1 |", " |"), folders);
        }

        // The grammar takes a carriage return for a space, and ends a word at a line continuation. Bash does neither.
        let splits_a_word = source.match_indices("\\\n").any(|(at, _)| {
            !source[..at].ends_with(char::is_whitespace) && !source[at + 2..].starts_with(char::is_whitespace)
        });
        self.script.is_opaque |= splits_a_word || source.contains('\r');
        self.script.is_broken |= tree.root_node().has_error();
        self.statement(tree.root_node(), source, folders)
    }

    pub(super) fn statement(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Flow {
        let unchanged = Flow::unchanged(folders.clone());
        let flow = self.nested(|reader| match node.kind() {
            "program" | "compound_statement" | "do_group" => Some(reader.sequence(node, source, folders)),
            "list" => reader.list(node, source, folders),
            "pipeline" => {
                reader.pipeline(node, source, &folders);
                None
            }
            "command"
            | "redirected_statement"
            | "declaration_command"
            | "unset_command"
            | "variable_assignment"
            | "variable_assignments" => Some(reader.command(node, source, folders)),
            "subshell" | "command_substitution" | "process_substitution" => {
                let variables = reader.variables.clone();
                reader.sequence(node, source, folders);
                reader.variables = variables;
                None
            }
            "file_redirect" => Some(reader.command(node, source, folders)),
            _ => Some(reader.branching(node, source, folders)),
        });
        flow.flatten().unwrap_or(unchanged)
    }

    fn sequence(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Flow {
        let mut flow = Flow::unchanged(folders);
        for child in children(node) {
            let folders = flow.either();
            let after = self.statement(child, source, folders.clone());
            let runs_in_background = child.next_sibling().is_some_and(|next| next.kind() == "&");
            flow = if runs_in_background { Flow::unchanged(folders) } else { after };
        }
        flow
    }

    fn list(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Option<Flow> {
        let parts: Vec<Node<'_>> = children(node).into_iter().filter(|part| part.kind() != "comment").collect();
        let left = self.statement(*parts.first()?, source, folders);
        Some(if node.child(1)?.kind() == "&&" {
            let right = self.statement(*parts.get(1)?, source, left.passed);
            Flow { passed: right.passed, failed: union(left.failed, right.failed) }
        } else {
            let right = self.statement(*parts.get(1)?, source, left.failed);
            Flow { passed: union(left.passed, right.passed), failed: right.failed }
        })
    }

    fn pipeline(&mut self, node: Node<'_>, source: &str, folders: &Folders) {
        let mut upstream: Vec<String> = Vec::new();
        // After a here-document, the grammar gives a pipeline that starts with `|`. Its input counts as from `cat`.
        if node.child(0).is_some_and(|first| !first.is_named()) {
            upstream.push("cat".to_owned());
        }

        for stage in children(node) {
            let first = self.script.commands.len();
            self.statement(stage, source, folders.clone());
            let own = &mut self.script.commands[first..];
            for command in own.iter_mut() {
                command.piped_from.extend(upstream.iter().cloned());
            }
            upstream.extend(own.iter().map(SimpleCommand::program));
            upstream.sort_unstable();
            upstream.dedup();
        }
    }

    /// Reads a condition, a loop, a function or any other node, each of whose parts may or may not run.
    fn branching(&mut self, node: Node<'_>, source: &str, mut folders: Folders) -> Flow {
        let first = self.script.commands.len();
        if let Some(variable) = node.child_by_field_name("variable").map(|variable| text(variable, source)) {
            // `for PATH in …` changes which program every later command runs.
            self.script.is_opaque |= variable.contains(char::is_uppercase);
            self.variables.insert(variable.to_owned(), None);
            let values: Vec<Node<'_>> = node.children_by_field_name("value", &mut node.walk()).collect();
            let words = values.into_iter().map(|value| self.word(value, source, &folders));
            let words: Vec<Word> = [Word::plain("for")].into_iter().chain(words).take(MAX_WORDS).collect();
            self.word_count += words.len();
            self.script.loops.push(SimpleCommand { words, folders: folders.clone(), ..SimpleCommand::default() });
        }
        if node.kind() == "heredoc_body" {
            // The grammar does not see backticks here, but bash runs them.
            for inner in text(node, source).replace("\\`", "").split('`').skip(1).step_by(2) {
                self.line(inner, folders.clone());
            }
        }
        for child in children(node) {
            folders = union(folders.clone(), self.statement(child, source, folders).either());
        }
        if node.kind() == "function_definition" {
            let name = node.child_by_field_name("name").map_or("", |name| text(name, source));
            let recursive: Vec<&SimpleCommand> =
                self.script.commands[first..].iter().filter(|command| command.program() == name).collect();
            let forks = recursive.iter().any(|call| !call.piped_from.is_empty())
                || text(node, source).replace("&&", "").replace(">&", "").contains('&');
            self.script.has_fork_bomb |= !recursive.is_empty() && forks;
            self.script.is_opaque = true;
        }
        Flow::unchanged(folders)
    }

    fn command(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Flow {
        let first = self.script.commands.len();
        let mut command = SimpleCommand { folders: folders.clone(), ..SimpleCommand::default() };
        let mut later = Vec::new();

        // A redirect may apply to a compound statement, whose commands are read first.
        let body = node.child_by_field_name("body").filter(|body| body.kind() != "command");
        let compound = body.map(|body| self.statement(body, source, folders));
        match body {
            Some(body) => {
                for part in children(node).into_iter().filter(|part| *part != body) {
                    self.add_part(part, source, &mut command, &mut later);
                }
            }
            None => self.add_part(node, source, &mut command, &mut later),
        }
        command.built_from = self.script.commands[first..].iter().map(SimpleCommand::program).collect();

        let mut flow = match compound {
            Some(flow) => {
                // The grammar attaches the redirect of `a && b > file` to the whole list, and any words after the file
                // to the redirect. Those words belong to the last command.
                let last = self.script.commands[first..].last().cloned().unwrap_or_default();
                if !command.words.is_empty() || command.input.is_some() {
                    self.add_command(SimpleCommand {
                        words: [last.words, std::mem::take(&mut command.words)].concat(),
                        input: command.input.take(),
                        ..last
                    });
                }
                if body.is_some_and(|body| body.kind() == "list") {
                    command.folders = flow.passed.clone();
                }
                self.add_command(command);
                flow
            }
            None => self.add_command(command),
        };
        for rest in later {
            flow = self.statement(rest, source, flow.either());
        }
        flow
    }

    /// Adds one part of a command to it. `later` gets what follows a here-document on its line.
    fn add_part<'t>(&mut self, node: Node<'t>, source: &str, command: &mut SimpleCommand, later: &mut Vec<Node<'t>>) {
        let folders = command.folders.clone();
        match node.kind() {
            "command" | "redirected_statement" | "variable_assignments" | "declaration_command" | "unset_command" => {
                if let Some(keyword) = node.child(0)
                    && !keyword.is_named()
                {
                    command.words.push(Word::plain(keyword.kind()));
                }
                for part in children(node) {
                    self.add_part(part, source, command, later);
                }
            }
            "variable_assignment" => command.assignments.push(self.assignment(node, source, &folders)),
            "file_redirect" => self.add_file_redirect(node, source, &folders, command),
            "herestring_redirect" => {
                command.input = children(node).last().map(|part| self.word(*part, source, &folders))
            }
            "heredoc_redirect" => self.add_heredoc(node, source, command, later),
            "comment" => {}
            _ => command.words.extend(self.word(node, source, &folders).split()),
        }
    }

    /// Returns the assignment as `NAME=value`, and remembers the variable for the rest of the line.
    fn assignment(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let name = node.child_by_field_name("name").map_or("", |name| text(name, source));
        let value = match node.child_by_field_name("value") {
            Some(value) => self.word(value, source, folders),
            None => Word::plain(""),
        };

        // An assignment before a program holds for that program alone.
        if node.parent().is_none_or(|parent| parent.kind() != "command") {
            let is_known = value.is_known && !text(node, source).contains("+=");
            let known = is_known.then(|| value.text.clone());
            // A variable that gets two different values may hold either, depending on the branches taken.
            let is_reassigned = self.variables.get(name).is_some_and(|earlier| *earlier != known);
            self.variables.insert(name.to_owned(), if is_reassigned { None } else { known });
        }
        Word { text: format!("{name}={}", value.text), ..value }
    }

    fn add_file_redirect(&mut self, node: Node<'_>, source: &str, folders: &Folders, command: &mut SimpleCommand) {
        let operator = node.children(&mut node.walk()).find(|part| !part.is_named()).map_or("", |part| part.kind());
        let mut words = children(node)
            .into_iter()
            .filter(|part| part.kind() != "file_descriptor")
            .map(|part| self.word(part, source, folders));

        // `>&-` closes a descriptor and `2>&1` copies one. Neither names a file.
        if !operator.ends_with('-')
            && let Some(target) = words.next()
        {
            let is_descriptor = operator.ends_with('&')
                && target.is_known
                && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
            if !is_descriptor {
                command.redirects.push(Redirect {
                    target,
                    writes: operator.contains('>'),
                    appends: operator.contains(">>"),
                });
            }
        }
        command.words.extend(words);
    }

    fn add_heredoc<'t>(
        &mut self,
        node: Node<'t>,
        source: &str,
        command: &mut SimpleCommand,
        later: &mut Vec<Node<'t>>,
    ) {
        let is_quoted = children(node)
            .iter()
            .any(|part| part.kind() == "heredoc_start" && text(*part, source).contains(['\'', '"', '\\']));
        for part in children(node) {
            match part.kind() {
                "heredoc_start" | "heredoc_end" | "file_descriptor" => {}
                "heredoc_body" => {
                    command.input = Some(Word::plain(text(part, source)));
                    // Bash runs the substitutions in the body, unless the delimiter is quoted.
                    if !is_quoted {
                        later.push(part);
                    }
                }
                _ if part.kind() == "pipeline" || node.child_by_field_name("right") == Some(part) => later.push(part),
                _ => self.add_part(part, source, command, later),
            }
        }
    }
}
