//! Reduces a statement of a test to what a formatter would not change.

/// The statement with which the text starts, which must have no comments. Left out are white space, the kind of quotes,
/// parentheses that only wrap a long line, and commas or semicolons at an end.
pub fn statement(text: &str) -> String {
    let text = text.trim_start();
    let mut statement = String::new();
    // For each bracket that is open, whether it is kept.
    let mut open = Vec::new();
    let mut quote = None;
    let mut previous = ' ';
    for (position, character) in text.char_indices() {
        let rest = &text[position + character.len_utf8()..];
        match character {
            '\n' => {
                quote = None;
                let goes_on = previous == '\\' || rest.trim_start_matches([' ', '\t']).starts_with('.');
                if open.is_empty() && !goes_on {
                    break;
                }
            }
            '"' | '\'' | '`' if quote.is_none() || (quote == Some(character) && previous != '\\') => {
                quote = quote.xor(Some(character));
                statement.push('"');
            }
            _ if quote.is_some() => statement.push(character),
            '(' | '[' | '{' => {
                let is_wrapping =
                    character == '(' && previous == ' ' && (rest.starts_with('\n') || statement == "assert");
                open.push(!is_wrapping);
                statement.extend((!is_wrapping).then_some(character));
            }
            ')' | ']' | '}' => {
                let Some(is_kept) = open.pop() else { break };
                statement.truncate(statement.trim_end_matches([',', ';']).len());
                statement.extend(is_kept.then_some(character));
            }
            ';' if open.is_empty() => break,
            _ if character.is_whitespace() || character == '\\' => {}
            _ => statement.push(character),
        }
        previous = character;
    }
    statement
}

/// The items of the lists that are the arguments of a call, such as the rows of `parametrize("n", [1, 2])`.
pub fn list_items(call: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = String::new();
    let mut depth = 0_u32;
    let mut is_in_string = false;
    for character in call.chars() {
        is_in_string ^= character == '"';
        let is_closing = !is_in_string && ")]}".contains(character);
        if depth == 2 && !is_in_string && (is_closing || character == ',') {
            items.push(std::mem::take(&mut item));
        } else if depth >= 2 {
            item.push(character);
        }
        depth = depth.saturating_sub(is_closing.into()) + u32::from(!is_in_string && "([{".contains(character));
    }
    items
}
