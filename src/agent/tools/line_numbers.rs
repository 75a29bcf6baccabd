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

/// Text that a model wants written into `file`, without the line numbers if it has evidently copied them, and a remark
/// for the model if it has any. They are copied if a numbered line is that line of the file, or if the first number is
/// `replaced_line`, the line at which an edit begins. Any other such text may be meant as it stands, as `1→2` is.
pub fn remove_copied(text: &str, file: &str, replaced_line: Option<usize>) -> (String, &'static str) {
    let plain = remove(text, file);
    if plain == text {
        return (plain, "");
    }
    let file_lines: Vec<&str> = file.lines().collect();
    let numbered = text.lines().filter_map(|line| {
        let (number, rest) = line.split_once(SEPARATOR)?;
        Some((number.parse::<usize>().ok()?, rest))
    });
    let is_copy = numbered.enumerate().any(|(position, (number, rest))| {
        let is_that_line = !rest.trim().is_empty() && file_lines.get(number.wrapping_sub(1)) == Some(&rest);
        is_that_line || (position == 0 && Some(number) == replaced_line)
    });
    if is_copy {
        (plain, ", without the line numbers that you copied")
    } else {
        (text.to_owned(), ", with the numbers before → as part of the text")
    }
}

fn without_number(line: &str) -> Option<&str> {
    let (number, rest) = line.split_once(SEPARATOR)?;
    (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
}
