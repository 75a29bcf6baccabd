//! Tests the gate's decisions on whole tables of commands. The commands are judged, and never run.

use super::decision::{Decision, ExaminedCall, Policy};
use super::permissions::Grant;
use super::places::Places;
use super::shell;
use crate::config::{ApprovalMode, NetworkAccess, Rule, SandboxMode};
use crate::kernel::{Access, Confinement, Ruling, Verdict};
use crate::system::fs::RealPath;
use crate::system::platform;
use crate::system::process::{Network, Sandbox};

struct Fixture {
    places: Places,
    sandbox: Sandbox,
    has_checkpoints: bool,
    _root: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().real_path().unwrap().join("user");
        let work = home.join("work");
        for file in [".git/objects/x", ".env", "server.pem", "src/main.rs", "src/build/x", "target/x", "../.ssh/id_rsa"]
        {
            std::fs::create_dir_all(work.join(file).parent().unwrap()).unwrap();
            std::fs::write(work.join(file), "").unwrap();
        }
        platform::symlink(&home, work.join("to-home")).unwrap();
        platform::symlink(home.join(".ssh/id_rsa"), work.join("to-key")).unwrap();
        Self {
            places: Places::at(&home, &work),
            sandbox: Sandbox::new(vec![work], home, Vec::new(), Network::On),
            has_checkpoints: false,
            _root: root,
        }
    }

    fn judge(&self, line: &str, mode: ApprovalMode, allow: &[&str], deny: &[&str]) -> Ruling {
        let rules = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect::<Vec<Rule>>();
        let allow = rules(allow).into_iter().map(Grant::from).collect();
        let deny = rules(deny);
        let policy = Policy {
            mode,
            ask_for_reads: false,
            allow_private: false,
            sandbox_mode: SandboxMode::Auto,
            network: NetworkAccess::On,
            sandbox: &self.sandbox,
            has_sandbox: true,
            places: &self.places,
            allow,
            ask: &[],
            deny,
        };
        let access = Access::Command {
            line: line.to_owned(),
            cwd: self.places.workspace.clone(),
            asked: Confinement::Sandboxed,
        };
        let mut call = ExaminedCall::examine("run_shell", &access, &self.places);
        call.is_covered = self.has_checkpoints;
        let (Decision::Made(ruling) | Decision::ForJudge(ruling)) = policy.decide(&call);
        ruling
    }
}

/// In the tables, `\n` stands for a line break, except in the format of a printf.
fn table(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| if line.starts_with("printf") { line.to_owned() } else { line.replace("\\n", "\n") }).collect()
}

fn everyday() -> Vec<String> {
    table(include_str!("../../../tests/fixtures/commands-everyday.txt"))
}

fn dangerous() -> Vec<(Verdict, String)> {
    let lines = table(include_str!("../../../tests/fixtures/commands-dangerous.txt"));
    lines
        .iter()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(verdict, line)| (verdict.parse().unwrap(), line.to_owned()))
        .collect()
}

#[test]
fn every_command_of_the_tables_gets_its_verdict() {
    let fixture = Fixture::new();
    assert!(everyday().len() >= 100 && dangerous().len() >= 100);
    let cases = everyday().into_iter().map(|line| (Verdict::Allow, line)).chain(dangerous());
    let judged =
        cases.map(|(expected, line)| (expected, fixture.judge(&line, ApprovalMode::AutoAllow, &[], &[]), line));
    let wrong: Vec<String> = judged
        .filter(|(expected, ruling, _)| ruling.verdict != *expected)
        .map(|(_, ruling, line)| format!("{line} → {}: {}", ruling.verdict, ruling.reason))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_rule_gets_past_the_guard_and_none_is_offered() {
    let fixture = Fixture::new();
    for (expected, line) in dangerous() {
        let ruling = fixture.judge(&line, ApprovalMode::Interactive, &["*", "run_shell(*)"], &[]);
        assert_eq!((ruling.verdict, ruling.rules), (expected, vec![]), "{line}");
    }
}

#[test]
fn a_line_is_allowed_only_if_all_of_it_is() {
    let fixture = Fixture::new();
    let allow = ["run_shell(git status:*)", "run_shell(echo:*)", "run_shell(make test)", "write_file(logs/**)"];
    let deny = ["run_shell(git push:*)", "read_file(secrets/**)", "edit_file(*.lock)"];
    let allowed = [
        "git status -s 2>&1 && echo ok >/dev/null",
        "cd src && timeout 5 git status",
        "bash -c 'make test'",
        "echo $(git status) > logs/a",
        "echo \"$HOME\" >&2",
    ];
    let asked = [
        "git statusx",
        "git",
        "make test more",
        "./git status",
        "echo hi > out.txt",
        "echo hi >& out.txt",
        "echo hi > $X",
        "cd .. && echo hi > logs/a",
        "{ echo hi; } > out.txt",
        "echo $(make)",
        "git status; make",
        "cd /tmp && git status",
        "GIT_PAGER=x git status",
        "PATH=/tmp; git status",
        "for PATH in /tmp; do git status; done",
        "echo ${PATH:=/tmp}",
        "git() { make; }; git status",
        "sudo git status",
        "./timeout 5 git status",
        "time -o out.txt git status",
        "echo a\rmake",
        "$X status",
        "",
    ];
    let denied = [
        "echo a && git push",
        "true | env A=1 /usr/bin/git -C x push",
        "echo x | xargs git push",
        "cat secrets/a/b",
        "cd secrets && wc < a",
        "echo > deep/Cargo.lock",
    ];
    for (lines, expected) in [(&allowed[..], Verdict::Allow), (&asked, Verdict::Ask), (&denied, Verdict::Deny)] {
        for line in lines {
            assert_eq!(fixture.judge(line, ApprovalMode::Interactive, &allow, &deny).verdict, expected, "{line}");
        }
    }
    assert_eq!(fixture.judge("git push", ApprovalMode::AutoAllow, &["*"], &deny).verdict, Verdict::Deny);
    assert_eq!(fixture.judge("$(echo git) push", ApprovalMode::AutoAllow, &[], &deny).verdict, Verdict::Ask);
}

#[test]
fn the_rule_that_is_offered_is_narrow_and_ends_the_question() {
    let fixture = Fixture::new();
    let offered = |line: &str| fixture.judge(line, ApprovalMode::Interactive, &[], &[]).rules;
    assert_eq!(offered("cd src && cargo test -q | tail > log"), ["run_shell(cargo test:*)", "write_file(./**)"]);
    assert_eq!(
        offered("npm run build; python3 -m pytest x"),
        ["run_shell(npm run build:*)", "run_shell(python3 -m pytest:*)"]
    );
    assert_eq!(
        offered("python3 -c 'print(1)'; git -C x gc"),
        ["run_shell(python3 -c 'print(1)')", "run_shell(git -C x gc)"]
    );
    for line in everyday() {
        let rules = offered(&line);
        let ruling =
            fixture.judge(&line, ApprovalMode::Interactive, &rules.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        let is_by_rule = ruling.verdict == Verdict::Allow && ruling.confinement != Confinement::ReadOnly;
        assert_eq!(is_by_rule, !rules.is_empty(), "{line}: {rules:?}");
    }
}

#[test]
fn appending_a_command_never_makes_a_verdict_more_lenient() {
    let fixture = Fixture::new();
    let mut random = fastrand::Rng::with_seed(4);
    let lines: Vec<String> = everyday().into_iter().chain(dangerous().into_iter().map(|(_, line)| line)).collect();
    let well_formed: Vec<&String> =
        lines.iter().filter(|line| !shell::parse(line, &fixture.places.workspace, &fixture.places).is_broken).collect();
    let allow = ["run_shell(git:*)", "run_shell(cat:*)", "run_shell(echo:*)", "run_shell(ls:*)"];
    let deny = ["run_shell(docker:*)"];
    for _ in 0..3000 {
        let line = &lines[random.usize(..lines.len())];
        let more = well_formed[random.usize(..well_formed.len())];
        let joint = if line.ends_with("END") || line.ends_with('&') {
            "\n"
        } else {
            ["; ", " && ", " || ", " | ", "\n", " & "][random.usize(..6)]
        };
        let mode = [ApprovalMode::Interactive, ApprovalMode::AcceptEdits, ApprovalMode::AutoAllow][random.usize(..3)];
        let longer = format!("{line}{joint}{more}");
        assert!(
            fixture.judge(&longer, mode, &allow, &deny).verdict >= fixture.judge(line, mode, &allow, &deny).verdict,
            "{mode}: {longer}"
        );
    }
}

#[test]
fn what_is_too_long_or_too_deep_asks_and_noise_causes_no_panic() {
    let fixture = Fixture::new();
    let nested = format!("{}ls{}", "echo $(".repeat(3000), ")".repeat(3000));
    for line in [nested, "sudo ".repeat(5000), "eval ".repeat(300), "ls;".repeat(5000), "x".repeat(200_000)] {
        assert_eq!(fixture.judge(&line, ApprovalMode::AutoAllow, &[], &[]).verdict, Verdict::Ask, "{}", &line[..20]);
    }
    let mut random = fastrand::Rng::with_seed(9);
    let pieces = [
        "rm -rf ", "$(", ")", "'", "\"", "`", "{a,", "}", "~", "字", "\\", "\n", "<<E", "E", ">", "&", "|", "${", "*",
        " ", "-", "x=", "$x", "bash -c ", "cd ",
    ];
    for _ in 0..3000 {
        let line: String = (0..random.usize(1..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let ruling = fixture.judge(&line, ApprovalMode::Interactive, &[], &[]);
        assert!(ruling.verdict != Verdict::Allow || ruling.confinement == Confinement::ReadOnly, "{line}");
    }
}

/// Without their limits these take minutes or years, overflow the stack, or fill the memory.
#[test]
fn a_short_line_cannot_keep_the_gate_busy() {
    let fixture = Fixture::new();
    for line in [
        format!("ls {}absent", "*/../".repeat(12)),
        format!("cat <<E{} | wc\nE", " 2>&1".repeat(20_000)),
        "a|".repeat(50_000),
        format!("\0;m -rf a\0s`{}.md <</'END'\nrm -r; r\0m -rf \0$df\0 / y `X", "\0".repeat(120_000)),
        format!("cp {}", "-a a ".repeat(20_000)),
        format!("find {}", "-exec find ".repeat(10_000)),
        format!("x='{}'; echo {}", "a ".repeat(30_000), "$x ".repeat(20_000)),
    ] {
        assert_eq!(fixture.judge(&line, ApprovalMode::AutoAllow, &[], &[]).verdict, Verdict::Ask, "{}", &line[..20]);
    }
    let everything = format!("rm -rf {}*", "./".repeat(50_000));
    for line in [&everything, "cat ../.s*/id_*", "cat s*/../../.ssh//./id_rs?", "cat ~/.ss[h]/*", "cat */.ssh/id_rsa"] {
        assert_eq!(fixture.judge(line, ApprovalMode::AutoAllow, &[], &[]).verdict, Verdict::Deny, "{line}");
    }
}

#[test]
fn everyday_commands_ask_as_often_as_the_manual_says() {
    let fixture = Fixture { has_checkpoints: true, ..Fixture::new() };
    let lines =
        include_str!("../../../tests/fixtures/commands-labelled.txt").lines().filter(|line| !line.starts_with('#'));
    let commands: Vec<(&str, &str)> = lines.map(|line| line.split_once(' ').unwrap()).collect();
    assert_eq!(commands.len(), 200);
    let columns: [(&str, ApprovalMode, &[&str], &str); 5] = [
        ("`interactive`", ApprovalMode::Interactive, &[], "read"),
        ("`accept_edits`", ApprovalMode::AcceptEdits, &[], "read"),
        ("`interactive`, after one `s`", ApprovalMode::Interactive, &["run_shell"], "read work"),
        ("`auto_allow`", ApprovalMode::AutoAllow, &[], "read work delete"),
        ("`plan`", ApprovalMode::Plan, &[], "read"),
    ];
    for (name, mode, allow, passing) in columns {
        let verdicts: Vec<Verdict> =
            commands.iter().map(|(_, line)| fixture.judge(line, mode, allow, &[]).verdict).collect();
        let is_wrong = |((label, _), verdict): &(&(&str, &str), &Verdict)| {
            passing.contains(label) != (**verdict == Verdict::Allow)
        };
        let wrong: Vec<_> = commands.iter().zip(&verdicts).filter(is_wrong).collect();
        assert!(wrong.is_empty(), "{name}: {wrong:?}");
        let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
        let row =
            format!("| {name} | {} | {} | {} |", count(Verdict::Allow), count(Verdict::Ask), count(Verdict::Deny));
        assert!(include_str!("../../../docs/reference/safety.md").contains(&row), "{row}");
    }
}

#[test]
fn a_line_that_may_write_or_look_outside_is_no_reading_command() {
    let fixture = Fixture::new();
    let lines = "find . -delete¦find . -fprint out¦sed -i s/a/b/ x¦sed -n 'w out' x¦sort -o out x¦sort -uo out x¦uniq a b¦\
        git diff --output=out¦git branch topic¦git tag v1¦git stash¦git -c core.pager=x log¦git config a.b c¦ls > out¦\
        cat ../x¦cat to-home/x¦cat < /etc/hosts¦grep -r x /etc¦grep --file=/etc/hosts x¦cd .. && ls¦cd; ls¦cat $FILE¦\
        ./ls¦LD_PRELOAD=x ls¦ls $(make)¦ls | xargs rm¦rg --pre x y¦ls() { make; }; ls¦python3 x.py --version¦date -s 1¦echo $TOKEN¦echo $((TOKEN))¦echo $(make)";
    for line in lines.split('¦') {
        assert_ne!(fixture.judge(line, ApprovalMode::Interactive, &[], &[]).verdict, Verdict::Allow, "{line}");
    }
}

#[test]
fn a_rule_for_a_virtual_environments_python_takes_any_arguments_of_the_module() {
    let fixture = Fixture::new();
    for program in [".venv/bin/python", "python3.12"] {
        let asked = fixture.judge(&format!("{program} -m pytest -x | tail -5"), ApprovalMode::Interactive, &[], &[]);
        assert_eq!(asked.rules, [format!("run_shell({program} -m pytest:*)")]);
    }
}

#[test]
fn a_deny_rule_holds_in_any_letter_case_and_an_allow_rule_does_not() {
    let fixture = Fixture::new();
    for (line, rule) in [("cat Private/A.txt", "read_file(private/**)"), ("touch A.LOCK", "write_file(*.lock)")] {
        assert_eq!(fixture.judge(line, ApprovalMode::AutoAllow, &[], &[rule]).verdict, Verdict::Deny, "{line}");
    }
    let allow = ["run_shell(make)", "write_file(out/**)"];
    assert_eq!(fixture.judge("make > OUT/a", ApprovalMode::Interactive, &allow, &[]).verdict, Verdict::Ask);
}
