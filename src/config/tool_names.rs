//! Reads tool names as people write them: with other agents' names, and in lists with ASCII or CJK punctuation.

const ALIASES: [(&str, &str); 12] = [
    ("bash", "run_shell"),
    ("shell", "run_shell"),
    ("read", "read_file"),
    ("write", "write_file"),
    ("edit", "edit_file"),
    ("multiedit", "edit_file"),
    ("ls", "list_dir"),
    ("webfetch", "web_fetch"),
    ("websearch", "web_search"),
    ("task", "spawn_subagent"),
    ("agent", "spawn_subagent"),
    ("todowrite", "update_plan"),
];

/// Our name for the tool that another agent calls `name`.
pub fn tool_aliased(name: &str) -> Option<&'static str> {
    ALIASES.iter().find(|(theirs, _)| name.eq_ignore_ascii_case(theirs)).map(|(_, ours)| *ours)
}

/// Our name for the tool, in lower case. An MCP server's bare name stands for all of its tools.
pub(super) fn canonical_name(name: &str) -> String {
    let name = name.trim().to_lowercase();
    match name.strip_prefix("mcp__") {
        Some(server) if !server.contains("__") && !server.ends_with('*') => format!("{name}__*"),
        _ => tool_aliased(&name).map_or(name, str::to_owned),
    }
}

pub(super) fn is_separator(c: char) -> bool {
    c.is_whitespace() || ",，、;；".contains(c)
}

/// The items of a list such as `Read, Bash(git diff:*)`, in our own names.
pub fn list(written: &str) -> Vec<String> {
    let mut depth = 0;
    let items = written.split(move |c: char| {
        depth += i32::from("(（".contains(c)) - i32::from(")）".contains(c));
        depth <= 0 && is_separator(c)
    });
    let bare = items.map(|item| item.trim_matches(|c| "-\"'`“”‘’「」[]【】。".contains(c)));
    let named = bare.filter(|item| !item.is_empty()).map(|item| {
        let (name, brackets) = item.split_at(item.find(['(', '（']).unwrap_or(item.len()));
        canonical_name(name) + brackets
    });
    named.collect()
}
