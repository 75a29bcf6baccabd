//! Commands that run other commands (`sudo`, `xargs`, `bash -c`, `find -exec`), and `cd`.

use super::syntax::{Flow, MAX_WORDS, union};
use super::{Folders, Reader, Simple, Word};
use crate::agent::safety::danger::{DANGER, Wrapper};

impl Reader<'_> {
    /// Lists the command, and whatever it would run in turn.
    pub(super) fn run(&mut self, mut command: Simple) -> Flow {
        // Past the limit, `nested` marks the line as broken.
        command.words.truncate(MAX_WORDS.saturating_sub(self.words));
        command.redirects.truncate(MAX_WORDS.saturating_sub(self.words));
        self.words += command.words.len() + command.assignments.len() + command.redirects.len();
        let (program, position) = (command.program(), self.script.commands.len());
        self.script.is_opaque |=
            command.words.first().is_some_and(|name| !name.is_known || (name.is_pattern && name.text != "["));
        self.script.commands.push(command.clone());
        // A program of the same name in the project is not the wrapper that we know.
        let is_the_systems =
            command.words.first().is_some_and(|name| !name.text.contains('/')) && command.assignments.is_empty();
        let flow = self.nested(|reader| match (program.as_str(), DANGER.wrappers.get(&program)) {
            ("cd" | "pushd", _) => Some(reader.change_folder(&command)),
            ("popd", _) => Some(Flow::stays(union(command.folders.clone(), vec![None]))),
            ("eval" | "watch", _) => {
                let words: Vec<&Word> = command
                    .arguments()
                    .iter()
                    .skip_while(|word| word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit()))
                    .collect();
                let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
                Some(reader.script_in(
                    &Word {
                        text,
                        ..if words.iter().all(|word| word.is_known) { Word::plain("") } else { Word::unknown() }
                    },
                    &command,
                ))
            }
            ("trap", _) => Some(reader.script_in(command.operands().next()?, &command)),
            ("find", _) => reader.find_actions(&command),
            _ if command
                .arguments()
                .first()
                .is_some_and(|word| DANGER.runners.contains(&format!("{program} {}", word.text))) =>
            {
                let values =
                    ["--with", "--python", "-p", "-n", "--extra", "--group", "--project"].map(str::to_owned).into();
                reader.unwrap(&command, &Wrapper { values, skip: 1, harmless: false })?;
                reader.script.commands.get_mut(position + 1)?.is_harmless_wrapper = true;
                None
            }
            (_, Some(wrapper)) => {
                let flow = reader.unwrap(&command, wrapper)?;
                reader.script.commands[position].is_harmless_wrapper = wrapper.harmless && is_the_systems;
                Some(flow).filter(|_| matches!(program.as_str(), "builtin" | "command"))
            }
            (shell, None) if DANGER.programs.shells.has(shell) || shell == "su" => {
                let is_c =
                    |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c');
                let given =
                    command.arguments().iter().skip_while(|word| !is_c(word)).find(|word| !word.text.starts_with('-'));
                reader.script_in(
                    given.or(command.input.as_ref().filter(|_| command.operands().next().is_none()))?,
                    &command,
                );
                reader.script.commands[position].is_harmless_wrapper =
                    matches!(shell, "sh" | "bash") && is_the_systems && command.arguments().len() == 2;
                None
            }
            _ => None,
        });
        flow.flatten().unwrap_or_else(|| Flow::stays(command.folders))
    }

    fn script_in(&mut self, script: &Word, outer: &Simple) -> Flow {
        self.script.is_opaque |= !script.is_known;
        self.line(&script.text, outer.folders.clone())
    }

    fn change_folder(&self, command: &Simple) -> Flow {
        let target = command.arguments().iter().find(|word| word.text == "-" || !word.text.starts_with('-'));
        let passed = command.folders.iter().map(|from| match target {
            None => Some(self.places.user_home.clone()),
            Some(target) if !target.is_known || target.is_pattern || target.text == "-" => None,
            Some(target) if target.text.starts_with('/') => Some(self.places.resolve(&target.text, "/".as_ref())),
            Some(target) => Some(self.places.resolve(&target.text, from.as_ref()?)),
        });
        let passed: Folders = union(Vec::new(), passed.collect());
        let is_certain = passed.iter().all(|folder| folder.as_ref().is_some_and(|folder| folder.is_dir()));
        Flow { failed: if is_certain { passed.clone() } else { command.folders.clone() }, passed }
    }

    fn unwrap(&mut self, outer: &Simple, wrapper: &Wrapper) -> Option<Flow> {
        let (program, mut inner) = (outer.program(), Simple { redirects: Vec::new(), ..outer.clone() });
        let (mut words, mut to_skip, mut placeholder) = (outer.arguments().iter(), wrapper.skip, None);
        while let Some(word) = words.next() {
            match (program.as_str(), word.text.as_str()) {
                // `command -v x` only looks x up.
                ("command", "-v" | "-V") => return None,
                ("env", "-S") | ("flock", "-c") => return Some(self.script_in(words.next()?, outer)),
                ("env", "-C" | "--chdir") | ("sudo", "-D") => {
                    inner.folders = self
                        .change_folder(&Simple { words: vec![word.clone(), words.next()?.clone()], ..inner.clone() })
                        .passed
                }
                ("xargs", "-I") => placeholder = words.next().map(|word| word.text.clone()),
                ("xargs", option) if option.starts_with("-I") => placeholder = Some(option[2..].to_owned()),
                (_, option) if wrapper.values.iter().any(|known| known == option) => drop(words.next()),
                (_, option) if option.starts_with('-') => {}
                ("env" | "sudo", assignment) if assignment.contains('=') => inner.assignments.push(word.clone()),
                _ if to_skip > 0 => to_skip -= 1,
                _ => {
                    inner.words =
                        [word].into_iter().chain(words).map(|word| filled(word, placeholder.as_deref())).collect();
                    inner.words.extend((program == "xargs" && placeholder.is_none()).then(Word::unknown));
                    return Some(self.run(inner));
                }
            }
        }
        None
    }

    fn find_actions(&mut self, find: &Simple) -> Option<Flow> {
        let starts_action = |word: &Word| matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
        for action in find.arguments().split(starts_action).skip(1) {
            let words = action.iter().take_while(|word| word.text != ";" && word.text != "+");
            // What `rm` gets from `find` is judged as `find -delete` is.
            let is_rm = action.first().is_some_and(|program| program.text.rsplit('/').next() == Some("rm"));
            let words = words.filter(|word| !is_rm || word.text != "{}").map(|word| filled(word, Some("{}"))).collect();
            self.run(Simple { words, folders: find.folders.clone(), ..Simple::default() });
        }
        None
    }
}

/// The word, once a wrapper has put what it reads in place of its placeholder.
fn filled(word: &Word, placeholder: Option<&str>) -> Word {
    match placeholder.filter(|placeholder| !placeholder.is_empty() && word.text.contains(placeholder)) {
        Some(placeholder) => Word { text: word.text.replace(placeholder, &Word::unknown().text), ..Word::unknown() },
        None => word.clone(),
    }
}
