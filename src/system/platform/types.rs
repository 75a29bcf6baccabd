//! The values that both sides take and return.

use std::ffi::OsString;

/// What the system knows of a file, beyond the metadata that every platform has.
#[derive(Clone, Copy, Default)]
pub struct FileStatus {
    pub device: u64,
    /// A file keeps it when it is renamed.
    pub inode: u64,
    /// It is 0 for an open file that has been deleted.
    pub links: u64,
    /// When its content or its metadata last changed, in nanoseconds since 1970. Programs do not set this back.
    pub changed_ns: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileAccess {
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

/// The language of the shell in which commands run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(unix, allow(dead_code))]
pub enum Dialect {
    Bash,
    PowerShell,
    Cmd,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::PowerShell => "PowerShell",
            Self::Cmd => "cmd",
        }
    }

    /// The word, written so that the shell takes none of it for syntax.
    pub fn quote(self, word: &str) -> Result<String, String> {
        match self {
            Self::Bash => shlex::try_quote(word).map(String::from).map_err(|error| error.to_string()),
            // PowerShell takes typographic quotes for plain ones.
            Self::PowerShell => {
                let doubled = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                Ok(format!("'{}'", word.chars().flat_map(doubled).collect::<String>()))
            }
            Self::Cmd if word.contains(['"', '%']) => Err("cmd cannot pass on a quote or a percent sign".to_owned()),
            Self::Cmd => Ok(format!("\"{word}\"")),
        }
    }

    /// The line that runs a program with exactly these words.
    pub fn command_line<'a>(self, words: impl Iterator<Item = &'a str>) -> Result<String, String> {
        let line = words.map(|word| self.quote(word)).collect::<Result<Vec<_>, _>>()?.join(" ");
        Ok(if self == Self::PowerShell { format!("& {line}") } else { line })
    }

    /// The line, with its stdout thrown away.
    pub fn silenced(self, line: &str) -> String {
        let redirect = match self {
            Self::Bash => ">/dev/null",
            Self::PowerShell => ">$null",
            Self::Cmd => ">nul",
        };
        self.redirected(line, redirect)
    }

    /// The line, with its output in the files `stdout` and `stderr` of the folder that a variable names.
    pub fn writing_files(self, line: &str, variable: &str) -> String {
        let folder = match self {
            Self::Bash => format!("${variable}"),
            Self::PowerShell => format!("$env:{variable}"),
            Self::Cmd => format!("%{variable}%"),
        };
        self.redirected(line, &format!(">\"{folder}/stdout\" 2>\"{folder}/stderr\""))
    }

    fn redirected(self, line: &str, redirects: &str) -> String {
        match self {
            Self::Bash => format!("exec {redirects}; {line}"),
            Self::PowerShell => format!("& {{ {line}\n}} {redirects}; exit [int]$LASTEXITCODE"),
            // A closing bracket in the line would end a group early, so a simple command gets none.
            Self::Cmd if !line.contains(['&', '|', '>']) => format!("{line} {redirects}"),
            Self::Cmd => format!("({line}) {redirects}"),
        }
    }
}

/// How to have the shell run one line.
pub struct ShellCall {
    /// The program's path comes first.
    pub argv: Vec<OsString>,
    pub variables: Vec<(&'static str, String)>,
}

/// A request to stop. The numbers are those of Unix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Hangup = 1,
    Interrupt = 2,
    Terminate = 15,
}

impl Signal {
    pub fn exit_code(self) -> u8 {
        128 + self as u8
    }
}
