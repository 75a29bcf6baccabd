"""Each kind of package installs outside the checkout, and the real binary in it does a task. This runs on all systems."""

import sys
from pathlib import Path

from harness import EXE, IS_WINDOWS, User, assert_does_a_task, only, serve_folder


def test_the_archive_installs(user: User, release: Path) -> None:
    prefix = user.home / "程序 files"
    with serve_folder(release) as url:
        if IS_WINDOWS:
            script = ["-NoProfile", "-ExecutionPolicy", "Bypass", "-File", str(release / "install.ps1")]
            user.run("powershell", *script, "-Mirror", url, "-Prefix", prefix, "-NoModifyPath")
        else:
            user.run("sh", release / "install.sh", "--mirror", url, "--prefix", prefix)
            assert "#compdef kongming" in (prefix / "share/zsh/site-functions/_kongming").read_text(encoding="utf-8")
            assert (prefix / "share/man/man1/kongming-run.1").is_file()
    assert_does_a_task(user, prefix / f"bin/kongming{EXE}")


def test_the_wheel_installs_the_binary_itself(user: User, release: Path) -> None:
    flags = ["--no-cache", "--offline", "--no-index", "--find-links", str(release), "--python", sys.executable]
    tools, commands = user.home / "tools", user.home / "bin"
    user.run("uv", "tool", "install", *flags, "kongming-cli", UV_TOOL_DIR=str(tools), UV_TOOL_BIN_DIR=str(commands))
    command = commands / f"kongming{EXE}"
    with command.open("rb") as file:
        assert file.read(2) != b"#!"
    assert_does_a_task(user, command)


def test_the_npm_packages_install(user: User, release: Path) -> None:
    platform = user.run("node", "-p", "process.platform + '-' + process.arch").strip()
    packages = [only(release, "kongming-[0-9]*.tgz"), only(release, f"kongming-{platform}-*.tgz")]
    prefix = user.home / "npm"
    user.run("npm", "install", "--global", "--offline", "--prefix", prefix, *packages)
    assert_does_a_task(user, prefix / ("kongming.cmd" if IS_WINDOWS else "bin/kongming"))
