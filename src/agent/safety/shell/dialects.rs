//! Reads a line of PowerShell or cmd, as far as it means there what it would mean in bash.

use std::borrow::Cow;

use crate::system::platform::Dialect;

/// Returns the line for bash's grammar, and whether that reading is right. It is right for plain words and double
/// quotes, joined by `&&`, `||` or `|`. Variables, redirects, escapes, blocks and other quotes all differ.
pub fn as_bash(line: &str, dialect: Dialect) -> (Cow<'_, str>, bool) {
    if dialect == Dialect::Bash {
        return (line.into(), true);
    }
    let line = line.trim().replace('\\', "/");
    let is_plain =
        |c: char| c.is_alphanumeric() || " -_./:=+*?~\"|".contains(c) || (c == ';' && dialect == Dialect::PowerShell);
    let words = line.replace(" 2>&1", " ").replace("&&", " ");
    // In cmd, `dir/s` and `rd..` end the program's name early, and `D:` alone changes the drive.
    let hides_a_name = |command: &str| {
        let name = command.split_whitespace().next().unwrap_or_default();
        let first = name.split(['/', '=', '+']).next().unwrap_or_default();
        let is_built_in =
            ["del", "erase", "rd", "rmdir", "cd", "chdir", "copy", "move", "ren", "type", "call", "start"].iter().any(
                |known| {
                    first.split('.').next().is_some_and(|stem| stem.eq_ignore_ascii_case(known))
                        && name.len() > known.len()
                },
            );
        is_built_in
            || name.ends_with(':')
            || name.contains('=')
            || MOVERS.iter().any(|it| name.eq_ignore_ascii_case(it))
    };
    let line_with_pipes = line.replace("&&", "|");
    let is_understood = words.chars().all(is_plain)
        && !line_with_pipes.split(['|', ';']).any(hides_a_name)
        && !line.to_lowercase().contains("cd /d");
    (line.into(), is_understood)
}

/// These change the working folder, which the guard follows only through a plain `cd`.
const MOVERS: [&str; 7] = ["chdir", "pushd", "popd", "set-location", "sl", "push-location", "pop-location"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lines_are_understood() {
        let is_understood = |line: &str, dialect| as_bash(line, dialect).1;
        for dialect in [Dialect::Cmd, Dialect::PowerShell] {
            for line in ["git status", "cargo test 2>&1 | more", r#"cd src && type "新 文件.txt""#, r".\build.cmd -x"]
            {
                assert!(is_understood(line, dialect), "{line}");
            }
            let unclear = [
                "echo %PATH%",
                "echo $env:KEY",
                "d^el x",
                "r`m x",
                "a & b",
                "a > b",
                "(a)",
                "a\nb",
                "echo 'a|b'",
                "rm –Recurse x",
                "echo “a”",
                "rd/s x",
                "cd..",
                "D: && del x",
                "a=b",
                "cd /D x",
                "a; sl x",
                "@del x",
                "del a,b",
                "& x",
            ];
            for line in unclear {
                assert!(!is_understood(line, dialect), "{line}");
            }
        }
        assert!(is_understood("a; b", Dialect::PowerShell) && !is_understood("a; b", Dialect::Cmd));
        assert_eq!(as_bash(r"type ..\a.txt", Dialect::Cmd).0, "type ../a.txt");
    }
}
