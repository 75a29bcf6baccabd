//! Walks bash's syntax tree, following `cd` through chains, branches and subshells.

use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Folders, Reader, Redirect, Simple, Word};

/// Linux passes no longer argument to a shell.
const MAX_LINE_BYTES: usize = 128 * 1024;
const MAX_DEPTH: usize = 200;
const MAX_COMMANDS: usize = 2000;
pub const MAX_WORDS: usize = 5000;
/// The grammar takes quadratic memory for a pipeline that does not parse.
const MAX_BARS: usize = 4000;
const MAX_FOLDERS: usize = 8;

/// Where the shell may be after a statement that succeeded, and after one that failed.
pub struct Flow {
    pub passed: Folders,
    pub failed: Folders,
}

impl Flow {
    pub fn stays(folders: Folders) -> Self {
        Self { passed: folders.clone(), failed: folders }
    }

    fn either(self) -> Folders {
        union(self.passed, self.failed)
    }
}

pub fn union(mut folders: Folders, more: Folders) -> Folders {
    for folder in more {
        let folder = folder.filter(|_| folders.len() < MAX_FOLDERS);
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn tree(source: &str, deadline: Instant) -> Option<Tree> {
    if source.len() > MAX_LINE_BYTES || source.matches('|').count() > MAX_BARS {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut go_on =
        |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut go_on);
    // The scanner can run on for long between two of those calls, so at the deadline its input ends too.
    let mut read = |at: usize, _| {
        let rest = source.as_bytes().get(at..).filter(|_| Instant::now() < deadline).unwrap_or_default();
        &rest[..rest.len().min(4096)]
    };
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| Instant::now() < deadline)
}

impl Reader<'_> {
    pub(super) fn line(&mut self, source: &str, folders: Folders) -> Flow {
        let Some(tree) = tree(source, self.deadline) else {
            self.script.is_broken = true;
            return Flow::stays(folders);
        };
        // The grammar fails on `<<E 2>&1 | …`, and that redirect touches no file.
        let is_cured = source.contains("<<") && source.contains(" 2>&1 |") && !source.contains(" 2>&1 2>&1 |");
        if tree.root_node().has_error() && is_cured {
            return self.line(&source.replace(" 2>&1 |", " |"), folders);
        }
        // To the grammar a carriage return is a space, and a continued line ends a word. To bash neither is so.
        let splits_a_word = source.match_indices("\\\n").any(|(at, _)| {
            !source[..at].ends_with(char::is_whitespace) && !source[at + 2..].starts_with(char::is_whitespace)
        });
        self.script.is_opaque |= splits_a_word || source.contains('\r');
        self.script.is_broken |= tree.root_node().has_error();
        self.statement(tree.root_node(), source, folders)
    }

    /// Runs `read` one level down, unless that is too deep.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH || self.script.commands.len() >= MAX_COMMANDS || self.words >= MAX_WORDS {
            self.script.is_broken = true;
            return None;
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        Some(result)
    }

    pub(super) fn statement(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Flow {
        let unchanged = Flow::stays(folders.clone());
        let flow = self.nested(|reader| match node.kind() {
            "program" | "compound_statement" | "do_group" => Some(reader.sequence(node, source, folders)),
            "list" => reader.list(node, source, folders),
            "pipeline" => reader.pipeline(node, source, &folders),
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
        children(node).into_iter().fold(Flow::stays(folders), |before, child| {
            let folders = before.either();
            let after = self.statement(child, source, folders.clone());
            if child.next_sibling().is_some_and(|next| next.kind() == "&") { Flow::stays(folders) } else { after }
        })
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

    fn pipeline(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Option<Flow> {
        // After a here-document the grammar gives a pipeline that starts with its bar.
        let mut upstream: Vec<String> =
            node.child(0).filter(|first| !first.is_named()).map(|_| "cat".to_owned()).into_iter().collect();
        for stage in children(node) {
            let first = self.script.commands.len();
            self.statement(stage, source, folders.clone());
            let own = &mut self.script.commands[first..];
            own.iter_mut().for_each(|command| command.piped_from.extend(upstream.iter().cloned()));
            upstream.extend(own.iter().map(Simple::program));
            upstream.sort_unstable();
            upstream.dedup();
        }
        None
    }

    /// Conditions, loops, functions and anything else: each part may run, or not.
    fn branching(&mut self, node: Node<'_>, source: &str, mut folders: Folders) -> Flow {
        let first = self.script.commands.len();
        if let Some(variable) = node.child_by_field_name("variable").map(|variable| text(variable, source)) {
            // `for PATH in …` changes what every later command is.
            self.script.is_opaque |= variable.contains(char::is_uppercase);
            self.variables.insert(variable.to_owned(), None);
            let values: Vec<Node<'_>> = node.children_by_field_name("value", &mut node.walk()).collect();
            let words = values.into_iter().map(|value| self.word(value, source, &folders));
            let words: Vec<Word> = [Word::plain("for")].into_iter().chain(words).take(MAX_WORDS).collect();
            self.words += words.len();
            self.script.loops.push(Simple { words, folders: folders.clone(), ..Simple::default() });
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
            let recursive: Vec<&Simple> =
                self.script.commands[first..].iter().filter(|command| command.program() == name).collect();
            let forks = recursive.iter().any(|call| !call.piped_from.is_empty())
                || text(node, source).replace("&&", "").replace(">&", "").contains('&');
            self.script.has_fork_bomb |= !recursive.is_empty() && forks;
            self.script.is_opaque = true;
        }
        Flow::stays(folders)
    }

    fn command(&mut self, node: Node<'_>, source: &str, folders: Folders) -> Flow {
        let (first, mut command, mut later) =
            (self.script.commands.len(), Simple { folders: folders.clone(), ..Simple::default() }, Vec::new());
        let body = node.child_by_field_name("body").filter(|body| body.kind() != "command");
        let compound = body.map(|body| self.statement(body, source, folders));
        match body {
            Some(body) => children(node)
                .into_iter()
                .filter(|part| *part != body)
                .for_each(|part| self.gather(part, source, &mut command, &mut later)),
            None => self.gather(node, source, &mut command, &mut later),
        }
        command.built_from = self.script.commands[first..].iter().map(Simple::program).collect();
        let flow = match compound {
            Some(flow) => {
                // The grammar hangs `a && b > file` on the whole list, and the words after the file on the redirect.
                let last = self.script.commands[first..].last().cloned().unwrap_or_default();
                if !command.words.is_empty() || command.input.is_some() {
                    self.run(Simple {
                        words: [last.words, std::mem::take(&mut command.words)].concat(),
                        input: command.input.take(),
                        ..last
                    });
                }
                command.folders =
                    if body.is_some_and(|body| body.kind() == "list") { flow.passed.clone() } else { command.folders };
                self.run(command);
                flow
            }
            None => self.run(command),
        };
        later.into_iter().fold(flow, |flow, rest| self.statement(rest, source, flow.either()))
    }

    /// Adds one part of a command to it. `later` gets what follows a here-document on its line.
    fn gather<'t>(&mut self, node: Node<'t>, source: &str, command: &mut Simple, later: &mut Vec<Node<'t>>) {
        let folders = command.folders.clone();
        match node.kind() {
            "command" | "redirected_statement" | "variable_assignments" | "declaration_command" | "unset_command" => {
                command.words.extend(
                    node.child(0).filter(|keyword| !keyword.is_named()).map(|keyword| Word::plain(keyword.kind())),
                );
                children(node).into_iter().for_each(|part| self.gather(part, source, command, later));
            }
            "variable_assignment" => {
                let name = node.child_by_field_name("name").map_or("", |name| text(name, source));
                let value = node
                    .child_by_field_name("value")
                    .map_or(Word::plain(""), |value| self.word(value, source, &folders));
                // One before a program holds for that program alone.
                if node.parent().is_none_or(|parent| parent.kind() != "command") {
                    let known =
                        Some(value.text.clone()).filter(|_| value.is_known && !text(node, source).contains("+="));
                    let is_second = self.variables.get(name).is_some_and(|earlier| *earlier != known);
                    self.variables.insert(name.to_owned(), known.filter(|_| !is_second));
                }
                command.assignments.push(Word { text: format!("{name}={}", value.text), ..value });
            }
            "file_redirect" => {
                let operator =
                    node.children(&mut node.walk()).find(|part| !part.is_named()).map_or("", |part| part.kind());
                let mut words = children(node)
                    .into_iter()
                    .filter(|part| part.kind() != "file_descriptor")
                    .map(|part| self.word(part, source, &folders));
                if !operator.ends_with('-')
                    && let Some(target) = words.next().filter(|target| {
                        !(operator.ends_with('&')
                            && target.text.chars().all(|c| c.is_ascii_digit() || c == '-')
                            && target.is_known)
                    })
                {
                    command.redirects.push(Redirect {
                        target,
                        writes: operator.contains('>'),
                        appends: operator.contains(">>"),
                    });
                }
                command.words.extend(words);
            }
            "herestring_redirect" => {
                command.input = children(node).last().map(|part| self.word(*part, source, &folders))
            }
            "heredoc_redirect" => {
                let is_quoted = children(node)
                    .iter()
                    .any(|part| part.kind() == "heredoc_start" && text(*part, source).contains(['\'', '"', '\\']));
                for part in children(node) {
                    match part.kind() {
                        "heredoc_start" | "heredoc_end" | "file_descriptor" => {}
                        "heredoc_body" => {
                            command.input = Some(Word::plain(text(part, source)));
                            later.extend((!is_quoted).then_some(part));
                        }
                        _ if part.kind() == "pipeline" || node.child_by_field_name("right") == Some(part) => {
                            later.push(part)
                        }
                        _ => self.gather(part, source, command, later),
                    }
                }
            }
            "comment" => {}
            _ => command.words.extend(self.word(node, source, &folders).split()),
        }
    }
}
