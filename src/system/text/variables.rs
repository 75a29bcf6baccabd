//! Expands `$NAME`, `${NAME}` and `${NAME:-default}` in a user's template.

/// Replaces each variable for which `value` has one, in one pass, so a value is never expanded
/// again. The others stay as they are. `$$` is a dollar.
pub fn expand(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        filled.push_str(before);
        let (found, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((inside, _)) => {
                let (name, default) = match inside.split_once(":-") {
                    Some((name, default)) => (name, Some(default)),
                    None => (inside, None),
                };
                (value(name).or(default.map(str::to_owned)), inside.len() + 2)
            }
            None if after.starts_with('$') => (Some("$".to_owned()), 1),
            None => {
                let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
                let found = if length == 0 { None } else { value(&after[..length]) };
                (found, length)
            }
        };
        rest = if found.is_some() { &after[length..] } else { after };
        filled.push_str(found.as_deref().unwrap_or("$"));
    }
    filled + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_not_expanded_again() {
        let value = |name: &str| (name == "A").then(|| "$A".to_owned());
        assert_eq!(super::expand("$A ${A}箭 $$A $B ${B} ${B:-x} ${ $", value), "$A $A箭 $A $B ${B} x ${ $");
    }
}
