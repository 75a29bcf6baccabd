//! Makes text from a model, a file or a command safe to show on a terminal.

fn is_bidi_control(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || is_bidi_control(c)
}

/// Drops escape sequences, and control characters other than newline and tab.
pub fn sanitize(text: &str) -> String {
    if !text.contains(is_unsafe) {
        return text.to_owned();
    }
    // Line by line, so that a sequence that is never closed cannot swallow the rest.
    let mut clean = String::with_capacity(text.len());
    for piece in text.split_inclusive(['\n', '\t']) {
        let body = piece.trim_end_matches(['\n', '\t']);
        clean.extend(strip_ansi_escapes::strip_str(body).chars().filter(|&c| !is_unsafe(c)));
        clean.push_str(&piece[body.len()..]);
    }
    clean
}

/// Writes control characters as escapes. This is for text that a user approves, where nothing may be hidden.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn escape_html(text: &str) -> String {
    let mut escaped = String::new();
    // Writing to a string cannot fail.
    let _ = pulldown_cmark_escape::escape_html(&mut escaped, text);
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_and_text_stays() {
        assert_eq!(sanitize("a\x1b]2;title\x07\x1b[2J\tb\r\n\u{9b}中"), "a\tb\n中");
        assert_eq!(sanitize("a\x1b]2;never closed\nnext"), "a\nnext");
    }

    #[test]
    fn a_command_cannot_hide_behind_an_escape() {
        assert_eq!(reveal("ls\x1b]0;\rx"), "ls\\u{1b}]0;\\rx");
    }
}
