//! Reads a line of PowerShell or cmd, as far as it means there what it would mean in bash.

use std::borrow::Cow;

use crate::system::platform::Dialect;

/// cmd ends these names at a `/` or a `.`, as in `rd/s` and `cd..`.
const CMD_BUILT_INS: [&str; 12] =
    ["del", "erase", "rd", "rmdir", "cd", "chdir", "copy", "move", "ren", "type", "call", "start"];
/// These change the working folder, which the guard follows only through a plain `cd`.
const FOLDER_CHANGERS: [&str; 7] = ["chdir", "pushd", "popd", "set-location", "sl", "push-location", "pop-location"];
/// PowerShell pipes files and not their names, so most commands after a pipe may act on files that the line never names.
const FILTERS: [&str; 9] =
    ["more", "findstr", "sort", "sort-object", "select", "select-object", "measure", "measure-object", "out-string"];

/// Returns the line for bash's grammar, and whether that reading is right. It is right for plain words and double
/// quotes, joined by `&&` or `||`, or piped into a filter. Variables, wildcards, redirects, escapes and blocks all differ.
pub fn as_bash(line: &str, dialect: Dialect) -> (Cow<'_, str>, bool) {
    if dialect == Dialect::Bash {
        return (line.into(), true);
    }
    let line = line.trim().replace('\\', "/");
    let joiners: &[&str] = if dialect == Dialect::PowerShell { &["&&", "||", ";"] } else { &["&&", "||"] };
    let pipelines = joiners.iter().fold(line.replace(" 2>&1", " "), |line, joiner| line.replace(joiner, "\0"));
    let is_understood = !line.contains('\0') && pipelines.to_lowercase().split('\0').all(is_plain_pipeline);
    (line.into(), is_understood)
}

fn is_plain_pipeline(pipeline: &str) -> bool {
    let commands: Vec<Vec<&str>> =
        pipeline.split('|').map(|it| it.split(' ').filter(|it| !it.is_empty()).collect()).collect();
    let is_filter = |words: &Vec<&str>| words.first().is_some_and(|name| FILTERS.contains(name));
    commands.iter().all(|words| is_plain_command(words))
        && commands[1..].iter().all(is_filter)
        && (commands.len() == 1 || commands[0][0] != "cd")
}

fn is_plain_command(words: &[&str]) -> bool {
    let Some(name) = words.first() else { return false };
    let stem = name.split(['/', '.', '+']).next().unwrap_or_default();
    let is_plain_name = (!CMD_BUILT_INS.contains(&stem) || stem == *name)
        && !FOLDER_CHANGERS.contains(name)
        && !name.ends_with(':')
        && !name.contains('=');
    let is_plain_cd = *name != "cd" || words.get(1).is_some_and(|target| *target != "/d" && !target.starts_with('-'));
    is_plain_name && is_plain_cd && words.iter().all(|word| is_plain_word(word))
}

/// A quote may only start or end a word. A single colon may only follow a drive or a scheme, since `env:KEY`
/// names a variable and `-Path:x` hides a path in an option.
fn is_plain_word(word: &str) -> bool {
    let word = word.strip_prefix('"').unwrap_or(word);
    let word = word.strip_suffix('"').unwrap_or(word);
    let is_plain_colon = |(before, after): (&str, &str)| {
        (before.len() == 1 && before != "-") || ["http", "https"].contains(&before) || after.starts_with(':')
    };
    word.chars().all(|c| c.is_alphanumeric() || "-_./:=+~".contains(c))
        && word.split_once(':').is_none_or(is_plain_colon)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lines_are_understood() {
        let is_understood = |line: &str, dialect| as_bash(line, dialect).1;
        let plain = r#"git status,cargo test a::b 2>&1 | more,cd src && type "新 文件.txt",.\build.cmd -x C:\a"#;
        let unclear = "echo %PATH%,echo $env:KEY,d^el x,r`m x,a & b,a > b,(a),a\nb,echo 'a|b',rm –Recurse x,echo “a”,rd/s x,\
            cd..,D: && del x,a=b,cd /D x,a; sl x,@del x,& x,gc *,gc env:KEY,gci | gc,gci | rm,rm -Path:x,cd a | more,a \"b\"c,a |";
        for dialect in [Dialect::Cmd, Dialect::PowerShell] {
            plain.split(',').for_each(|line| assert!(is_understood(line, dialect), "{line}"));
            unclear.split(',').for_each(|line| assert!(!is_understood(line, dialect), "{line}"));
        }
        assert!(is_understood("a; b", Dialect::PowerShell) && !is_understood("a; b", Dialect::Cmd));
        assert_eq!(as_bash(r"type ..\a.txt", Dialect::Cmd).0, "type ../a.txt");
    }
}
