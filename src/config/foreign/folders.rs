//! Where other agents keep their files.

use std::path::{Path, PathBuf};

use crate::config::{Environment, Home};

#[derive(Clone)]
pub struct Folders {
    pub user: PathBuf,
    pub claude: PathBuf,
    /// Claude Code's list of MCP servers is in this file.
    pub claude_state: PathBuf,
    pub codex: PathBuf,
    pub opencode: PathBuf,
    pub pi: PathBuf,
    /// kongming's own folder of plugins.
    pub plugins: PathBuf,
    pub workspace: PathBuf,
    pub cwd: PathBuf,
}

impl Folders {
    pub fn new(home: &Home, env: &Environment, workspace: &Path, cwd: &Path) -> Self {
        // A home that stands alone, such as an eval's, must not be led to the user's real files by a variable.
        let named =
            |variable| env.get(variable).filter(|_| home.root != home.user).map(|path| home.expand(path.as_ref()));
        let claude = named("CLAUDE_CONFIG_DIR");
        Self {
            user: home.user.clone(),
            claude_state: claude.as_ref().unwrap_or(&home.user).join(".claude.json"),
            claude: claude.unwrap_or_else(|| home.user.join(".claude")),
            codex: named("CODEX_HOME").unwrap_or_else(|| home.user.join(".codex")),
            opencode: named("XDG_CONFIG_HOME").unwrap_or_else(|| home.user.join(".config")).join("opencode"),
            pi: named("PI_CODING_AGENT_DIR").unwrap_or_else(|| home.user.join(".pi/agent")),
            plugins: home.root.join("plugins"),
            workspace: workspace.to_owned(),
            cwd: cwd.to_owned(),
        }
    }

    /// From the workspace down to the working folder. The user's home is left out, since its files are their own.
    pub fn projects(&self) -> Vec<&Path> {
        let inside = self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.workspace));
        let mut folders: Vec<&Path> = inside.filter(|folder| *folder != self.user).collect();
        folders.reverse();
        folders
    }

    /// The user's instructions for other agents, in order of preference.
    pub fn personal_instructions(&self) -> [(&Path, &'static str); 4] {
        [
            (&self.claude, "CLAUDE.md"),
            (&self.codex, "AGENTS.md"),
            (&self.opencode, "AGENTS.md"),
            (&self.pi, "AGENTS.md"),
        ]
    }

    /// The files that exist and that kongming does not read at all, each with the reason.
    pub fn unread_files(&self) -> Vec<(PathBuf, &'static str)> {
        const OF_PROJECT: [(&str, &str); 10] = [
            ("GEMINI.md", "import it from AGENTS.md with a line @GEMINI.md"),
            (".windsurfrules", "import it from AGENTS.md with a line @.windsurfrules"),
            (".cursor/hooks.json", "only Claude Code's hooks run here"),
            (".codex/hooks.json", "only Claude Code's hooks run here"),
            (".codex/rules", "write its rules under safety in .kongming/setting.yaml"),
            (".claude/output-styles", "kongming has no output styles"),
            (".github/prompts", "move a prompt to .claude/commands to make it a slash command"),
            (".opencode/plugin", "it is code for opencode"),
            (".opencode/plugins", "it is code for opencode"),
            (".pi", "it configures pi"),
        ];
        let mut files = vec![(self.codex.join("rules"), "write its rules under safety in your settings")];
        for folder in self.projects() {
            files.extend(OF_PROJECT.map(|(name, why)| (folder.join(name), why)));
        }
        for folder in self.workspace.ancestors().skip(1) {
            files.extend(["AGENTS.md", "CLAUDE.md"].map(|name| (folder.join(name), "it lies above the workspace")));
        }
        files.retain(|(file, _)| file.exists());
        files
    }
}
