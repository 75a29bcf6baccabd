//! What a git repository's files say about it. Starting git would cost more than all of start-up.

use std::path::{Path, PathBuf};

use super::paths::RealPath;

/// The files and folders at the top of a project that can make this agent, or another, run a program.
pub const AGENT_SETTINGS: [&str; 14] = [
    ".kongming",
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".codex",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".gemini/settings.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".pi",
    ".vscode/mcp.json",
];

/// Git's folder has one of these files for as long as the operation beside it is unfinished.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("BISECT_LOG", "a bisection"),
];

/// The repository that holds `cwd`, else `cwd` itself.
pub fn workspace(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd).to_owned()
}

/// The branch that is checked out, or the commit when there is none.
pub fn branch(workspace: &Path) -> Option<String> {
    let head = first_line(&git_folder(workspace).join("HEAD"))?;
    Some(match head.strip_prefix("ref: refs/heads/") {
        Some(name) => name.chars().take(100).collect(),
        None => head.chars().take(8).collect(),
    })
}

/// The commit that is checked out, or the branch's name if that cannot be read.
pub fn head(workspace: &Path) -> Option<String> {
    let own = git_folder(workspace);
    let head = first_line(&own.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head) };
    let shared = own.join(first_line(&own.join("commondir")).unwrap_or_default());
    let packed = || {
        let all = std::fs::read_to_string(shared.join("packed-refs")).ok()?;
        all.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
    };
    first_line(&shared.join(branch)).or_else(packed).or(Some(branch.to_owned()))
}

/// Names the operation that git is in the middle of, such as "a rebase".
pub fn operation_under_way(workspace: &Path) -> Option<&'static str> {
    let folder = git_folder(workspace);
    OPERATIONS.into_iter().find(|(name, _)| folder.join(name).exists()).map(|(_, operation)| operation)
}

pub fn git_folder(workspace: &Path) -> PathBuf {
    pointed_git_folder(workspace).unwrap_or_else(|| workspace.join(".git"))
}

/// Where a commit in a linked worktree or a submodule writes, outside the workspace. That repository has to point
/// back: anything in the workspace can write the pointer that leads there.
pub fn outer_git_folder(workspace: &Path) -> Option<PathBuf> {
    let own = pointed_git_folder(workspace)?.real_path().ok().filter(|own| !own.starts_with(workspace))?;
    let leads_to = |path: &str, place: &Path| own.join(path).real_path().is_ok_and(|real| real == place);
    if first_line(&own.join("gitdir")).is_some_and(|back| leads_to(&back, &workspace.join(".git"))) {
        let shared = own.ancestors().nth(2)?;
        let is_worktree = own.parent() == Some(&shared.join("worktrees")) && shared.join("HEAD").exists();
        return is_worktree.then(|| shared.into());
    }

    // A submodule points back through its configuration.
    let config = String::from_utf8(super::read_file(&own.join("config"), 1).ok()?).ok()?;
    let back = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "))?;
    leads_to(back.trim_matches('"'), workspace).then_some(own)
}

/// The folder that stands for the whole repository: for a linked worktree, that of the main one.
pub fn main_worktree(workspace: &Path) -> PathBuf {
    match outer_git_folder(workspace).filter(|_| git_folder(workspace).join("commondir").exists()) {
        Some(shared) if shared.ends_with(".git") => shared.parent().unwrap_or(&shared).to_owned(),
        Some(bare) => bare,
        None => workspace.to_owned(),
    }
}

/// In a worktree or a submodule, `.git` is a file that points at the real folder.
fn pointed_git_folder(workspace: &Path) -> Option<PathBuf> {
    Some(workspace.join(first_line(&workspace.join(".git"))?.strip_prefix("gitdir: ")?))
}

fn first_line(path: &Path) -> Option<String> {
    let bytes = super::read_file(path, 1).ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().next()?.trim().to_owned())
}
