//! The project's check, the receipt, `/proof`, `/bisect`, attempts and worktrees.

mod aids;
mod attempts;
mod baseline;
mod check;
mod detection;
mod investigation;
mod merging;
mod receipt;
mod worktrees;

use serde_json::{Value, json};

use crate::support::*;

const TESTS: &str = "import unittest
from price import total


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(2, 3), 6)

    def test_nothing(self):
        self.assertEqual(total(0, 0), 0)
";

/// A repository whose `total` is `count OPERATOR each`, and whose tests want a product.
pub fn project(operator: &str) -> Rig {
    let rig = Rig::new();
    rig.put("price.py", format!("def total(count, each):\n    return count {operator} each\n"));
    rig.put("test_price.py", TESTS);
    rig.put("Makefile", "test:\n\tpython3 -B -m unittest -q\n");
    commit_all(&rig);
    rig
}

/// Runs a shell line in the workspace as the user, and returns what it printed.
#[track_caller]
fn sh(rig: &Rig, line: &str) -> String {
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-ec", line]).env_clear().envs(&rig.env).current_dir(&rig.work).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn commit_all(rig: &Rig) {
    rig.put("../.gitconfig", "[user]\nname = tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n");
    sh(rig, "git init -q; git add -A; git commit -qm start");
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old_text": old, "new_text": new}))
}

fn operator(old: &str, new: &str) -> Reply {
    edit("price.py", &format!("count {old} each"), &format!("count {new} each"))
}

fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

fn shell(command: &str) -> Reply {
    call("run_shell", json!({"command": command}))
}

/// Runs a task with everything allowed, and returns its JSON.
#[track_caller]
fn run(rig: &Rig, replies: impl IntoIterator<Item = Reply>, flags: &[&str], code: i32) -> Value {
    rig.model.forget();
    rig.task(replies, &[&ALLOW[..], &["--json"], flags].concat()).exits(code).json()
}

/// What the model was last told by someone other than a tool.
fn last_told(rig: &Rig) -> String {
    rig.model.last().asked().pop().unwrap()
}

/// Nothing of a worktree or a scratch copy may be left.
#[track_caller]
fn assert_tidy(rig: &Rig) {
    assert_eq!(sh(rig, "git worktree list | wc -l; git for-each-ref refs/heads/kongming").trim(), "1");
    assert_eq!(sh(rig, "find \"$TMPDIR\" ../.kongming/worktrees -mindepth 1 -maxdepth 1 2>/dev/null || true"), "");
}
