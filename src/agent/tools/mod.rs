//! The built-in tools, each in a file of its name, and the code that they share.
//! They do not ask for approval: the gate has judged a call before it gets here.

mod ask_user;
mod change;
mod commands;
mod edit;
mod edit_file;
mod elision;
mod environment;
#[cfg(fuzzing)]
pub mod fuzz;
mod glob;
mod grep;
mod jobs;
mod line_numbers;
mod list_dir;
mod notebook;
mod page;
mod quotes;
mod read_file;
mod readable;
mod recent_contents;
mod run_shell;
mod sandbox_note;
mod seen;
mod shell_check;
mod shell_job;
mod splice;
mod syntax;
mod update_plan;
mod walk;
mod web_fetch;
mod web_search;
mod write_file;

pub use ask_user::AskUser;
pub use commands::Commands;
pub use edit_file::EditFile;
pub use environment::ToolEnvironment;
use environment::{default_path, positive};
pub use glob::Glob;
pub use grep::Grep;
pub use list_dir::ListDir;
pub use read_file::ReadFile;
pub use recent_contents::RecentContents;
pub use run_shell::RunShell;
pub use seen::SeenFileGuard;
pub use shell_check::ShellCheck;
pub use shell_job::ShellJob;
pub use update_plan::UpdatePlan;
pub use web_fetch::WebFetch;
pub use web_search::{SearchService, WebSearch};
pub use write_file::WriteFile;
