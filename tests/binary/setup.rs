//! `init`, `doctor`, `local`, `completions` and the archive.

use serde_json::json;

use crate::support::*;
use crate::*;

fn unset() -> Rig {
    let mut rig = Rig::new();
    rig.env.remove("KONGMING_MODEL_PRESET_ID");
    rig
}

#[test]
fn init_offers_what_is_running_and_saves_what_answered() {
    let mut rig = unset();
    rig.catalog(json!({"model": "auto"}));
    rig.set("MOONSHOT_API_KEY", "sk-kimi-000000");
    rig.model.script([say("ok")]);
    let ran = rig.pipe(&["init"], "2\n").exits(0);
    assert_has!(ran.out, "1.  openai:listed-first", "running at", "MOONSHOT_API_KEY is set", "needs DEEPSEEK_API_KEY");
    assert_lacks!(ran.out, "ollama", "embedding");
    assert_eq!(rig.model.last().body["model"], "listed:second");
    assert_eq!(rig.run(&["config", "get", "model.preset_id"]).out, "openai:listed:second\n");
}

#[test]
fn init_stores_a_key_privately_and_keeps_the_default_if_the_test_fails() {
    use std::os::unix::fs::PermissionsExt;
    let mut rig = unset();
    rig.env.remove("SCRIPTED_KEY");
    let file = rig.home.join(".env");
    rig.put(&file, "# mine\nOTHER=1\nexport SCRIPTED_KEY=old\n");
    rig.model.script([fail(401, json!({"error": "bad key"})), say("ok")]);
    rig.pipe(&["init", "--model-preset", "openai"], "sk-wrong\n").exits(1).says("bad key");
    assert!(!rig.has(rig.home.join("setting.yaml")) && rig.read(&file).ends_with("SCRIPTED_KEY=old\n"));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    let terminal = Terminal::open(&rig, "kongming init --model-preset openai");
    terminal.see("Paste SCRIPTED_KEY").press("Space").enter("sk-$right#1").see("EXIT=0");
    assert_lacks!(terminal.text(), "right");
    assert_eq!(rig.model.last().headers["authorization"], "Bearer sk-$right#1");
    assert_eq!(
        (rig.read(&file).as_str(), file.metadata().unwrap().permissions().mode() & 0o777),
        ("# mine\nOTHER=1\nSCRIPTED_KEY='sk-$right#1'\n", 0o600)
    );
}

#[test]
fn a_chat_on_a_named_preset_without_a_key_asks_for_that_key() {
    let rig = unset();
    let terminal = Terminal::open(&rig, "kongming cli --model-preset deepseek");
    terminal.see("let us set one up").see("Paste DEEPSEEK_API_KEY").press("C-c").see("EXIT=");
    assert!(!rig.has(rig.home.join("setting.yaml")));
}

#[test]
fn init_says_when_no_model_is_reachable() {
    let rig = unset();
    rig.catalog(json!({"base_url": unused_address()}));
    assert_has!(rig.run(&["init"]).exits(2).says("--model-preset").out, "No model is reachable", "kongming local");
}

#[test]
fn doctor_gives_a_fix_for_each_fault() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["doctor", "--json"]).exits(0).json()["ok"], true);
    rig.settings("tool:\n  shell:\n    timeout_seconds: 30.0\n");
    assert_has!(
        rig.run(&["doctor"]).exits(0).out,
        "setting.yaml:3",
        "Fix: kongming config set tool.shell.timeout_seconds"
    );
    rig.catalog(json!({"base_url": unused_address()}));
    assert_has!(rig.run(&["doctor"]).exits(1).out, "fault", "no model is reachable", "kongming init");
    rig.settings("tool: {enabled: [read_fil]}");
    assert_has!(rig.run(&["doctor"]).exits(1).out, "Did you mean \"read_file\"?");
    rig.settings("session: {backend: tape}");
    assert_has!(rig.run(&["doctor"]).exits(1).out, "file, sqlite, memory");
    assert_eq!(rig.model.count(), 0);
}

#[test]
fn local_starts_the_server_on_the_presets_port_and_reports_its_end() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new();
    let server = rig.put("server", "#!/bin/sh\nprintf '[%s]' \"$@\"; exit 9\n");
    std::fs::set_permissions(&server, PermissionsExt::from_mode(0o755)).unwrap();
    rig.put("my $model.gguf", "");
    let local = |model: &str| rig.run(&["local", model, "--server", server.to_str().unwrap(), "--", "-t", "2"]);
    local("owner/repo").exits(1).says("already answers");

    let nowhere = unused_address();
    rig.catalog(json!({"base_url": nowhere}));
    let rest = format!(
        "[--host][127.0.0.1][--port][{}][--ctx-size][200000][--jinja][-t][2]",
        nowhere.rsplit(':').next().unwrap()
    );
    local("my $model.gguf").exits(1).says("exit code 9").says(&format!("/my $model.gguf]{rest}"));
    local("owner/repo:Q4_0").exits(1).says("[-hf][owner/repo:Q4_0]");
    local("missing.gguf").exits(2).says("neither a file");
    rig.run(&["local", "--server", "no-such-program"]).exits(2).says("brew install llama.cpp");
}

#[test]
fn completions_know_the_flags() {
    let rig = Rig::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_has!(rig.run(&["completions", shell]).exits(0).out, "model-preset");
    }
}

#[test]
fn the_archive_installs_by_unpacking() {
    let rig = Rig::new();
    let run = |program: &str, arguments: &[&str]| {
        let output = std::process::Command::new(program).args(arguments).current_dir(&rig.work).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    // A stand-in keeps a debug build of hundreds of megabytes out of the archive.
    let binary = rig.put("k", format!("#!/bin/sh\nexec '{}' \"$@\"\n", BINARY));
    run("chmod", &["+x", "k"]);
    let archive = run(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/dist"), &[binary.to_str().unwrap(), "out"]);
    run("tar", &["-xzf", archive.trim(), "--strip-components=1"]);
    assert_has!(run(rig.work.join("bin/kongming").to_str().unwrap(), &["--version"]), env!("CARGO_PKG_VERSION"));
    assert_has!(rig.read("share/man/man1/kongming-run.1"), "output\\-schema");
    assert_has!(rig.read("share/zsh/site-functions/_kongming"), "#compdef kongming");
}

#[test]
fn init_takes_an_address_and_stores_it_only_once_it_has_answered() {
    let rig = unset();
    let (catalog, answers) =
        (rig.home.join("model-providers.yaml"), format!("{}\nmine: 8b\nsk-own-key\n", rig.model.url));
    rig.pipe(&["init"], "99\n").exits(2).says("no number 99. Choose from 1 to");
    rig.pipe(&["init"], &answers).exits(2).says("Add this to the providers").says("provider_id: own");
    std::fs::remove_file(&catalog).unwrap();
    rig.model.script([fail(401, json!({"error": "bad key"})), say("ok"), say("hello")]);
    rig.pipe(&["init", "--model-preset", &rig.model.url], "mine\n\n").exits(1).says("bad key");
    assert!(!rig.has(&catalog));
    rig.pipe(&["init", "--model-preset", &rig.model.url], "mine: 8b\nsk-own-key\n").exits(0);
    assert_eq!(rig.run(&["run", "hi"]).exits(0).out, "hello\n");
    assert_eq!(rig.model.last().body["model"], "mine: 8b");
    assert_eq!(rig.model.last().headers["authorization"], "Bearer sk-own-key");
}

#[test]
fn the_command_line_takes_a_bare_prompt_and_the_words_of_other_agents() {
    let rig = Rig::new();
    rig.model.answer_with(|request| say(&request.asked().join("+")));
    assert_eq!(rig.run(&["fix the bug"]).exits(0).out, "fix the bug\n");
    assert_eq!(rig.run(&["你好", "--continue"]).exits(0).out, "fix the bug+你好\n");
    assert_eq!(rig.run(&["exec", "go", "--json", "-m", "anthropic"]).exits(0).json()["text"], "go");
    assert_eq!(rig.model.last().protocol(), "anthropic");
    assert_eq!(rig.pipe(&["chat", "--model", "openai"], "hi").exits(0).out, "hi\n");
    assert_eq!(rig.run(&["run", "--list-sessions", "--json"]).exits(0).json().as_array().unwrap().len(), 3);
    rig.run(&["cli", "--json"]).exits(2).says("--list-sessions");
    rig.run(&["sesions"]).exits(2).says("sessions");
    assert_has!(rig.run(&["--help"]).exits(0).out, "Examples:");
}

#[test]
fn set_up_and_the_doctor_speak_chinese_and_the_doctor_names_what_the_machine_lacks() {
    let mut rig = unset();
    rig.set("LANG", "zh_CN.UTF-8");
    rig.model.script([say("ok")]);
    assert_has!(
        rig.pipe(&["init"], "1\n").exits(0).out,
        "编号、预设名或地址",
        "需要 DEEPSEEK_API_KEY",
        "现在是默认模型"
    );
    assert_lacks!(rig.run(&["doctor"]).out, "没有安装 git", "没有 bash");
    let empty = rig.put("empty/certificates.pem", "");
    for (name, path) in [("PATH", empty.parent().unwrap()), ("SSL_CERT_FILE", &empty)] {
        rig.set(name, path.to_str().unwrap());
    }
    let found = rig.run(&["doctor"]).out;
    assert_has!(found, "没有安装 git", "没有 bash");
    assert_eq!(found.contains("ca-certificates"), cfg!(target_os = "linux"));
}
