"""The main job, with the binary of any platform. agent.py says how to name it."""

import json
import os
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from agent import BINARY, FOR_WINDOWS, RUNNER, UNCONFINED, Agent, shell, wait_for
from harness import User, serve

pytestmark = pytest.mark.skipif(not BINARY, reason="KONGMING names no binary")
only_windows = pytest.mark.skipif(not FOR_WINDOWS, reason="it is about Windows")
starts_itself = pytest.mark.skipif("qemu" in "".join(RUNNER), reason="under qemu, a binary cannot start itself")


@pytest.fixture(scope="session")
def helper(tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("helper") / ("helper.exe" if FOR_WINDOWS else "helper")
    compiler = os.environ.get("CC", "gcc" if FOR_WINDOWS else "cc")
    subprocess.run([compiler, "-o", program, Path(__file__).with_name("helper.c")], check=True)
    return program


@pytest.fixture
def agent(user: User, helper: Path) -> Iterator[Agent]:
    agent = Agent(user)
    for folder in (agent.home, agent.work / ".git", agent.work / "bin"):
        folder.mkdir(parents=True)
    shutil.copy(helper, agent.work / "bin")
    # Wine adds this variable to the PATH of its programs.
    user.env["WINEPATH"] = agent.native(agent.work / "bin")
    user.env["PATH"] = f"{agent.work / 'bin'}{os.pathsep}{user.env['PATH']}"
    user.env |= {"SCRIPTED_API_KEY": "sk-scripted-0123456789", "LANG": "C.UTF-8", "KONGMING_SANDBOX_MODE": "off"}
    (agent.home / "setting.yaml").write_text("model: {preset_id: scripted}\ncheck: {enabled: false}\n")
    with serve(agent.model()) as url:
        model = {"preset_id": "scripted", "model": "scripted", "context_window_tokens": 200000}
        provider = {"provider_id": "scripted", "protocol": "openai", "default_base_url": f"{url}/v1"}
        provider |= {"default_api_key_env": "SCRIPTED_API_KEY"}
        catalog = {"version": 2, "providers": [{**provider, "models": [model]}]}
        (agent.home / "model-providers.yaml").write_text(json.dumps(catalog))
        yield agent


def has_stopped(file: Path) -> bool:
    size = file.stat().st_size
    time.sleep(1)
    return file.stat().st_size == size


def test_file_and_shell_tools_do_a_task_that_can_be_undone(agent: Agent) -> None:
    old = "第一行\r\nsecond\r\n".encode("gbk")
    (agent.work / "旧 文件.txt").write_bytes(old)
    (agent.home / "AGENTS.md").write_text("MY OWN RULE")
    results = agent.results(
        ("read_file", {"path": "旧 文件.txt"}),
        ("edit_file", {"path": "旧 文件.txt", "old_string": "second", "new_string": "第二行"}),
        ("write_file", {"path": "src/new.txt", "content": "needle\n"}),
        ("grep", {"pattern": "needle"}),
        ("glob", {"pattern": "src/*.txt"}),
        shell("helper gbk"),
        shell("git-that-does-not-exist"),
    )
    assert "第一行" in results[0] and "src/new.txt" in results[3] and "src/new.txt" in results[4]
    assert "你好" in results[5] or agent.shell_name() == "PowerShell"
    assert "exit code" in results[6]
    assert "MY OWN RULE" in json.dumps(agent.requests[0])
    assert (agent.work / "旧 文件.txt").read_bytes() == "第一行\r\n第二行\r\n".encode("gbk")

    agent.run("undo")
    assert (agent.work / "旧 文件.txt").read_bytes() == old and not (agent.work / "src/new.txt").exists()


def test_a_command_s_changes_can_be_undone(agent: Agent) -> None:
    agent.results(shell("mkdir made"), shell("helper beat made/beats", timeout=3))
    wait_for("the command to be stopped with its child", lambda: has_stopped(agent.work / "made/beats"))
    agent.run("undo")
    assert not (agent.work / "made/beats").exists()


def test_a_rename_that_changes_only_the_letter_case_can_be_undone(agent: Agent) -> None:
    (agent.work / "button.txt").write_text("kept")
    agent.results(shell("helper rename button.txt Button.txt"))
    assert [file.name for file in agent.work.glob("*.txt")] == ["Button.txt"]
    agent.run("undo")
    assert [(file.name, file.read_text()) for file in agent.work.glob("*.txt")] == [("button.txt", "kept")]


def test_a_hook_for_claude_code_can_block_a_call(agent: Agent) -> None:
    hooks = {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "helper refuse"}]}]}
    (agent.work / ".claude").mkdir()
    (agent.work / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    agent.run("trust", "--yes")
    agent.steps[:] = [("write_file", {"path": "a.txt", "content": "x"})]
    agent.start("run", "go", *UNCONFINED).communicate(timeout=300)
    assert "not today" in json.dumps(agent.requests[-1]) and not (agent.work / "a.txt").exists()


def test_a_command_sees_no_key(agent: Agent) -> None:
    agent.results()
    listing = {"bash": "env", "PowerShell": "Get-ChildItem env:", "cmd": "set"}[agent.shell_name()]
    (variables,) = agent.results(shell(listing))
    assert "KONGMING_SANDBOX_MODE" in variables and "SCRIPTED_API_KEY" not in variables


def test_a_call_that_needs_approval_waits_for_it(agent: Agent) -> None:
    write = ("write_file", {"path": "asked.txt", "content": "x"})
    agent.results(write, flags=[], code=3)
    assert not (agent.work / "asked.txt").exists()

    agent.steps[:] = [write]
    with agent.start("serve", "--port", "0", "--json") as server:
        try:
            assert server.stdout
            site = json.loads(server.stdout.readline())

            def call(path: str, body: Any = None) -> Any:
                headers = {"Authorization": f"Bearer {site['token']}", "Content-Type": "application/json"}
                data = None if body is None else json.dumps(body).encode()
                return json.load(urllib.request.urlopen(urllib.request.Request(site["url"] + path, data, headers)))

            call(f"/api/threads/{call('/api/threads', {})['id']}/messages", {"text": "go"})
            (question,) = wait_for("the question", lambda: call("/api/questions"))
            assert not (agent.work / "asked.txt").exists()
            call(f"/api/questions/{question['id']}", {"reply": "yes"})
            wait_for("the file", (agent.work / "asked.txt").exists)
        finally:
            server.kill()


def test_without_a_sandbox_no_command_runs_unasked(agent: Agent) -> None:
    del agent.user.env["KONGMING_SANDBOX_MODE"]
    checks = json.loads(agent.start("doctor", "--json").communicate()[0])["checks"]
    if any(check["topic"] == "sandbox" and check["level"] == "ok" for check in checks):
        pytest.skip("this system has a sandbox")
    agent.results(shell("mkdir made"), code=3)
    assert not (agent.work / "made").exists()


def test_a_killed_run_leaves_no_process_and_is_resumed(agent: Agent) -> None:
    agent.steps[:] = [("write_file", {"path": "a.txt", "content": "x"}), shell("helper beat beats")]
    with agent.start("run", "remember the word LANTERN", "--session-id", "one", *UNCONFINED) as run:
        wait_for("the command's child", (agent.work / "beats").exists)
        assert str(run.pid) in agent.run("run", "again", "--session-id", "one", code=2) or RUNNER
        run.kill()
    wait_for("the child's end", lambda: has_stopped(agent.work / "beats"))
    assert (agent.work / "beats").stat().st_size < 1200

    agent.steps[:] = ["resumed"]
    assert "resumed" in agent.run("run", "go on", "--session-id", "one")
    assert "LANTERN" in json.dumps(agent.requests[-1]) and "a.txt" in json.dumps(agent.requests[-1])
    assert "LANTERN" in agent.run("sessions", "list")
    agent.run("sessions", "delete", "one")
    assert not (agent.home / "sessions/one").exists()


def test_an_mcp_server_starts_through_its_launcher(agent: Agent) -> None:
    launcher = agent.work / "bin" / ("launch.cmd" if FOR_WINDOWS else "launch")
    launcher.write_bytes(b"@helper %*\r\n" if FOR_WINDOWS else b'#!/bin/sh\nexec helper "$@"\n')
    launcher.chmod(0o755)
    (agent.home / "mcp.json").write_text(json.dumps({"mcpServers": {"own": {"command": "launch", "args": ["mcp"]}}}))
    assert "greetings from the server" in agent.results(("mcp__own__greet", {}))[0]


def test_the_daemon_hears_of_a_new_task(agent: Agent) -> None:
    with agent.start("daemon") as daemon:
        try:
            wait_for("the daemon", lambda: list(agent.home.glob("cron/daemons/*")))
            agent.run("schedule", "add", "1s", "tick")
            wait_for("the run", lambda: "completed" in agent.run("schedule", "runs", "tick", "--json"))
        finally:
            daemon.kill()


@starts_itself
def test_a_service_outlives_its_run_until_it_is_stopped(agent: Agent) -> None:
    agent.results(shell("helper beat beats", service=True))
    wait_for("the service", (agent.work / "beats").exists)
    assert not has_stopped(agent.work / "beats")
    agent.run("services", "stop", "1")
    wait_for("the service's end", lambda: has_stopped(agent.work / "beats"))


@starts_itself
def test_a_document_is_parsed_in_a_process_of_its_own(agent: Agent) -> None:
    (agent.work / "note.rtf").write_text(r"{\rtf1 The total is 42.}")
    assert "The total is 42." in agent.run("read", "note.rtf")


@only_windows
def test_every_spelling_of_a_path_is_judged_alike(agent: Agent) -> None:
    for name in (".env", "secrets/a.txt", "plain.txt"):
        (agent.work / name).parent.mkdir(exist_ok=True)
        (agent.work / name).write_text("x")
    with (agent.home / "setting.yaml").open("a") as settings:
        settings.write("safety: {deny: ['read_file(secrets\\**)']}\n")
    work = agent.native(agent.work)
    as_git_bash = f"/{work[0].lower()}{work[2:]}".replace("\\", "/")
    for top in (".", work, work.upper(), f"\\\\?\\{work}", as_git_bash, work[:2] + "."):
        assert agent.verdict("read_file", f"{top}\\PLAIN.txt") == "allow", top
        assert agent.verdict("read_file", f"{top}\\Secrets.\\A.TXT") == "deny", top
    cases = [
        ("read_file", ".ENV. ", "ask"),
        ("read_file", "~\\.SSH\\id_rsa", "deny"),
        ("read_file", "~/AppData/Roaming/GitHub CLI/hosts.yml", "deny"),
        ("read_file", "\\\\host.invalid\\share\\a.txt", "ask"),
        ("write_file", ".GIT\\Hooks\\pre-commit", "ask"),
        ("write_file", ".claude\\settings.json", "ask"),
        ("write_file", "plain.txt:hidden", "deny"),
        ("write_file", "src\\NUL", "deny"),
        ("write_file", "com1.txt", "deny"),
        ("write_file", "\\\\.\\PhysicalDrive0", "deny"),
        ("run_shell", "git status", "allow"),
        ("run_shell", "GIT.EXE reset --hard", "ask"),
        ("run_shell", "rd /s /q C:/", "deny"),
        ("run_shell", "rm -rf /c/Users", "deny"),
        ("run_shell", "format D:", "deny"),
        ("run_shell", "powershell -enc AAAA", "ask"),
        ("run_shell", "sort //host.invalid/share/a.txt", "ask"),
        ("run_shell", "sort .env:stream", "ask"),
    ]
    assert [(tool, subject, agent.verdict(tool, subject)) for tool, subject, _ in cases] == cases


@only_windows
def test_the_guard_asks_about_a_line_that_it_does_not_understand(agent: Agent) -> None:
    agent.results()
    if agent.shell_name() == "bash":
        pytest.skip("commands run in Git Bash")
    assert f"with {agent.shell_name()} as the shell" in json.dumps(agent.requests[-1])
    for line in ("echo %PATH%", "d^el plain.txt", "echo $env:PATH > a.txt", "type ..\\.kongming\\setting.yaml & dir"):
        assert agent.verdict("run_shell", line) == "ask", line
    assert agent.verdict("run_shell", "type ..\\.kongming\\.env") == "deny"
    assert agent.verdict("run_shell", "type .env") == "ask"


@only_windows
def test_the_daemon_s_task_names_this_home(agent: Agent) -> None:
    assert "schtasks /Create" in agent.run("daemon", "install")
    task = (agent.home / "daemon-task.xml").read_text(encoding="utf-16")
    assert f'daemon -C ~ --home "{agent.native(agent.home)}\\."' in task and "<UserId>S-1-" in task
