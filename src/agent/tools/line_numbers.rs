//! The numbers before the lines that `read_file` shows, and their removal from text that a model has copied them into.

/// Hardly any file has this after a number at the start of a line, whereas a tab or a bar is common in data.
const SEPARATOR: char = '→';
/// What the number of one line adds.
pub const TOKENS_PER_LINE: u64 = 3;
pub const BYTES_PER_LINE: usize = 8;

pub fn add(text: &str, first: usize) -> String {
    text.split_inclusive('\n').zip(first..).map(|(line, number)| format!("{number}{SEPARATOR}{line}")).collect()
}

/// `text` without its line numbers. It stays as it is if `file` itself has lines that start like that.
pub fn remove(text: &str, file: &str) -> String {
    if !text.contains(SEPARATOR) || file.lines().any(|line| without_number(line).is_some()) {
        return text.to_owned();
    }
    text.split_inclusive('\n').map(|line| without_number(line).unwrap_or(line)).collect()
}

/// Whether the text looks like a copy of a numbered page: several lines, whose numbers count up by one. A single line
/// may be meant as it stands, as `1→2` is.
pub fn is_numbered(text: &str) -> bool {
    let number = |line: &str| line.split_once(SEPARATOR)?.0.parse::<usize>().ok();
    let Some(numbers) = text.lines().map(number).collect::<Option<Vec<_>>>() else { return false };
    numbers.len() > 1 && numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
}

fn without_number(line: &str) -> Option<&str> {
    let (number, rest) = line.split_once(SEPARATOR)?;
    (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
}
