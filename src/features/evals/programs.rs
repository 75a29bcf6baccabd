//! The scorers that run a program in the workspace. An `Err` is a fault of the task or the machine, not of the agent.

use std::time::Duration;

use super::lenient::Text;
use super::score::code_blocks;
use super::scratch::{CommandResult, Scratch};
use super::task::{Check, PythonCode, Repair};

const NOT_FOUND: i32 = 127;

type Faults = Result<Vec<String>, String>;

fn timeout(seconds: Option<u32>) -> Duration {
    Duration::from_secs(seconds.unwrap_or(60).into())
}

fn faults(what: &str, result: &CommandResult) -> Vec<String> {
    if result.code == Some(0) {
        return Vec::new();
    }
    vec![format!("{what}\n{}", result.output).trim_end().to_owned()]
}

pub async fn command(check: &Check, scratch: &Scratch, answer: &str) -> Faults {
    scratch.write_files(&check.files)?;
    scratch.save_answer(answer)?;
    Ok(faults("the command failed", &scratch.run(&check.command, timeout(check.timeout_seconds)).await?))
}

/// Runs pytest without any settings or hooks that the agent wrote. An exit code of 0 is not enough: every test has to
/// run.
async fn pytest<'a>(
    scratch: &Scratch,
    own_files: impl Iterator<Item = (&'a String, &'a Text)>,
    tests: impl Iterator<Item = &'a String>,
    seconds: Option<u32>,
) -> Faults {
    let tests: Vec<String> = tests.map(|test| format!("./{test}")).collect();
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let hooks: Vec<_> = own_files.filter(|(path, _)| path.ends_with("conftest.py")).collect();
    let flags = if hooks.is_empty() { "--noconftest" } else { "--confcutdir ." };
    scratch.write_files(hooks)?;
    let tests = shlex::try_join(tests.iter().map(String::as_str)).map_err(|error| error.to_string())?;
    let pytest = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q --tb=short -p no:cacheprovider -c /dev/null --rootdir .";
    let result = scratch.run(&format!("{pytest} {flags} {tests}"), timeout(seconds)).await?;
    let summary_line = result.output.lines().rfind(|line| line.contains(" passed")).unwrap_or("skipped");
    match result.code {
        Some(NOT_FOUND) => Err("its scorer needs pytest on the PATH: pip install pytest".to_owned()),
        Some(0) if summary_line.contains("skipped") || summary_line.contains("xfailed") => {
            Ok(vec![format!("not every test ran\n{}", result.output).trim_end().to_owned()])
        }
        _ => Ok(faults("the tests failed", &result)),
    }
}

/// The solution is the file that the agent wrote, or else the code in its answer.
pub async fn python_code(code: &PythonCode, scratch: &Scratch, answer: &str, has_written: bool) -> Faults {
    let file = code.file();
    if !has_written {
        let mut blocks = code_blocks(answer).into_iter().map(|(language, code)| (language.starts_with("py"), code));
        let first = blocks.clone().find(|(is_python, _)| *is_python).or_else(|| blocks.next());
        scratch.write_files([(&file, &Text(first.map_or(answer.to_owned(), |(_, code)| code)))])?;
    }
    let files = || code.tests.iter().map(|test| (&test.path, &test.content));
    scratch.write_files(files())?;
    pytest(scratch, files(), files().map(|(path, _)| path).filter(|path| is_test(path)), code.timeout_seconds).await
}

fn is_test(path: &str) -> bool {
    path.ends_with(".py") && !path.ends_with("conftest.py") && !path.ends_with("__init__.py")
}

impl PythonCode {
    pub fn file(&self) -> String {
        self.solution_file.clone().unwrap_or("solution.py".to_owned())
    }

    pub fn has_tests(&self) -> bool {
        self.tests.iter().any(|test| is_test(&test.path))
    }
}

/// The repair is what the agent did to the files or, if it left them alone, the diff in its answer.
pub async fn repair(repair: &Repair, scratch: &Scratch, answer: &str) -> Faults {
    let is_unchanged = |(name, text): (&String, &Text)| {
        crate::system::fs::read_file(&scratch.work.join(name), 1).is_ok_and(|bytes| bytes == text.as_bytes())
    };
    if let Some(diff) = diff_in(answer).filter(|_| repair.base_files.iter().all(is_unchanged)) {
        scratch.save_answer(&format!("{}\n", diff.trim_end_matches('\n')))?;
        // Models count a hunk's lines badly, and may leave out its context and the a/ and b/ of paths.
        let apply = r#"try() { git apply --recount --unidiff-zero "$1" "$KONGMING_ANSWER_FILE"; }; try -p1 || try -p0"#;
        let failed = faults("the diff does not apply", &scratch.run(apply, timeout(None)).await?);
        if !failed.is_empty() {
            return Ok(failed);
        }
    }
    scratch.write_files(&repair.test_files)?;
    repair.run(scratch, repair.fail_to_pass.iter().chain(repair.pass_to_pass.iter())).await
}

impl Repair {
    async fn run<'a>(&'a self, scratch: &Scratch, tests: impl Iterator<Item = &'a String>) -> Faults {
        pytest(scratch, self.base_files.iter().chain(&self.test_files), tests, self.timeout_seconds).await
    }
}

fn diff_in(answer: &str) -> Option<String> {
    let is_diff = |text: &String| text.lines().any(|line| line.starts_with("+++ "));
    code_blocks(answer).into_iter().map(|(_, code)| code).chain([answer.to_owned()]).find(is_diff)
}

/// Checks that, on untouched files, the tests to repair fail and the other tests pass.
pub async fn check_unrepaired(repair: &Repair, untouched: &Scratch) -> Result<(), String> {
    untouched.write_files(&repair.test_files)?;
    if repair.run(untouched, repair.fail_to_pass.iter()).await?.is_empty() {
        return Err("its fail_to_pass tests pass before any repair".to_owned());
    }
    match repair.run(untouched, repair.pass_to_pass.iter()).await?.pop() {
        Some(why) => Err(format!("its pass_to_pass tests do not pass before the repair: {why}")),
        None => Ok(()),
    }
}
