//! Detects a placeholder such as "rest unchanged" that a model wrote in place of text that the file had.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::system::text::{Pattern, built_in, headline};

const MAX_PLACEHOLDER_BYTES: usize = 160;
const COMMENT_CHARS: &str = "#/*-;%<!>{}()[]（）【】";
const DOTS: [&str; 3] = ["...", "…", "。。。"];
/// Every pattern contains one of these words. Few lines do, so most changes never have to compile the patterns.
const KEYWORDS: [&str; 16] = [
    "rest", "remain", "exist", "previous", "original", "other", "same", "omit", "brevity", "change", "more", "其",
    "略", "不变", "原有", "现有",
];

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| built_in!("elisions"));

#[derive(Default, Deserialize)]
struct Patterns {
    always: Pattern,
    in_remark: Pattern,
    with_dots: Pattern,
}

/// Refuses a new text that drops lines of the old one and has a new placeholder instead.
pub fn ensure_none(old: &str, new: &str) -> Result<(), String> {
    let lines = |text| str::lines(text).map(str::trim).filter(|line| !line.is_empty());
    let old_lines: HashSet<&str> = lines(old).collect();
    let new_lines: HashSet<&str> = lines(new).collect();
    let shrinks = lines(new).count() + 2 < lines(old).count();
    let loses_lines = lines(new).count() < lines(old).count();

    let is_placeholder = |line: &str| {
        if is_elision(line, shrinks) {
            // Prose may say that the rest is unchanged and mean it. It counts only if the text has lost lines.
            return loses_lines || !line.starts_with(char::is_alphanumeric);
        }
        match line.split_once("  #").or_else(|| line.split_once(" // ")) {
            Some((_, comment)) => shrinks && is_elision(&format!("#{comment}"), false),
            None => false,
        }
    };
    let Some(placeholder) = lines(new).find(|line| !old_lines.contains(line) && is_placeholder(line)) else {
        return Ok(());
    };

    let drops_text = shrinks || old_lines.difference(&new_lines).any(|line| !is_elision(line, true));
    if !drops_text {
        return Ok(());
    }
    Err(format!(
        "The line \"{}\" would stand in place of text that the file has, and that text would be lost. Nothing was changed. Write the text out in full, or use edit_file on just the lines that change.",
        headline(placeholder, 120)
    ))
}

/// Whether the line reads as a placeholder. A comment of only dots counts only if the text has become shorter, which
/// `shrinks` says.
fn is_elision(line: &str, shrinks: bool) -> bool {
    if line.len() > MAX_PLACEHOLDER_BYTES {
        return false;
    }

    let is_comment_char = |c: char| COMMENT_CHARS.contains(c) || c.is_whitespace();
    let is_comment = line.starts_with(is_comment_char);
    let inside = line.trim_matches(is_comment_char);
    let has_dots = DOTS.iter().any(|dots| inside.starts_with(dots) || inside.ends_with(dots));
    let words = inside.trim_matches(|c| is_comment_char(c) || ".…。".contains(c)).to_lowercase();
    if words.is_empty() {
        return is_comment && has_dots && shrinks && !line.starts_with(['>', '(', '[', '{']);
    }

    // Code such as `...(existing ?? {}),` has punctuation that a placeholder lacks.
    let is_code = !is_comment && (words.contains(['=', '?', '&', '|', '{', '"']) || line.ends_with([',', ';']));
    if is_code || !KEYWORDS.iter().any(|keyword| words.contains(keyword)) {
        return false;
    }

    let starts_with_dots = DOTS.iter().any(|dots| line.starts_with(dots));
    PATTERNS.always.is_match(&words)
        || (is_comment && PATTERNS.in_remark.is_match(&words))
        || (has_dots && (is_comment || starts_with_dots) && PATTERNS.with_dots.is_match(&words))
}

#[cfg(test)]
mod tests {
    use super::ensure_none;

    const OLD: &str = "def a():\n    return 1\n\ndef b():\n    return 2\n\ndef c():\n    return 3\n";

    #[test]
    fn a_remark_in_place_of_code_is_found_in_any_comment_syntax() {
        let remarks = "# ... rest of the file unchanged ...|// ... existing code ...|/* rest of the code remains the same */|\
            <!-- Rest of the document -->|{/* ...other components... */}|-- (remaining functions unchanged)|[rest unchanged]|\
            # ...|# 其余代码保持不变|// ……省略其他方法……|（以下内容不变）|// Keep existing code here|... (same as before)|\
            The rest of the file is unchanged.|# Everything else stays the same|# (unchanged)|# （省略）|\
            # rest of the functions are the same as before|# Remaining code unchanged from the original|\
            # (rest of file unchanged, omitted for brevity)|# Rest of the functions here|# ... more functions ...|\
            pass  # rest unchanged|# 其余代码与之前相同|# 其余函数保持原样|# 其他代码不变，此处省略";
        for remark in remarks.split('|') {
            assert!(ensure_none(OLD, &format!("def a():\n    return 0\n{remark}\n")).is_err(), "{remark}");
        }
    }

    #[test]
    fn ordinary_lines_and_a_remark_that_replaces_nothing_pass() {
        let lines = "# The rest of the file is parsed lazily.|...rest,|    ...|{...otherProps}|...(existing ?? {}),|[...rest]|\
            # Leaves other fields unchanged when the key is missing|print('rest unchanged')|# 其他线程会等待这个锁|...existingUser";
        for line in lines.split('|') {
            assert_eq!(ensure_none(OLD, &format!("def a():\n    return 0\n{line}\n")), Ok(()), "{line}");
        }
        assert_eq!(ensure_none("Prices rose.\nThe rest fell.\n", "Prices rose.\nThe rest is unchanged.\n"), Ok(()));
        assert_eq!(ensure_none(OLD, "Other people came and went..."), Ok(()));
        assert_eq!(ensure_none(OLD, &format!("{OLD}# ... rest unchanged ...\n")), Ok(()));
        assert_eq!(ensure_none(&format!("{OLD}# rest unchanged\n"), "x = 1\n# rest unchanged\n"), Ok(()));
    }
}
