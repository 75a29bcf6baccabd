"""The main npm package gets its binary from any registry, and behaves as that binary does."""

import json
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import User, only, serve_folder, write_program


@pytest.fixture
def binary(user: User, all_platforms: Path) -> Path:
    """Installs `kongming` from a registry on loopback, and returns the one binary that came with it."""
    registry = user.home / "registry"
    registry.mkdir()
    with serve_folder(registry) as url:
        for package in all_platforms.glob("*.tgz"):
            with tarfile.open(package) as archive:
                file = archive.extractfile("package/package.json")
                assert file
                manifest = json.load(file)
            assert "scripts" not in manifest
            (registry / package.name).symlink_to(package)
            versions = {manifest["version"]: manifest | {"dist": {"tarball": f"{url}/{package.name}"}}}
            listing = {"name": manifest["name"], "dist-tags": {"latest": manifest["version"]}, "versions": versions}
            (registry / manifest["name"]).write_text(json.dumps(listing))
        user.run("npm", "install", "--global", "--prefix", user.home, "--registry", url, "kongming")
    return only(user.home, "lib/node_modules/kongming/node_modules/*/bin/*")


def test_arguments_input_exit_codes_and_signals_are_passed_on(user: User, binary: Path) -> None:
    command = user.home / "bin/kongming"
    write_program(binary, "#!/bin/sh\nprintf '[%s]' \"$@\"; cat; exit 7\n")
    assert user.run(command, "a b", "", "--help", "你好", stdin=b"piped", code=7) == "[a b][][--help][你好]piped"

    write_program(binary, "#!/bin/sh\nkill -TERM $$\n")
    user.run(command, code=-signal.SIGTERM)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        write_program(binary, f"#!/bin/sh\ntrap 'exit 42' {number.value}\necho ready\nwhile :; do sleep 0.05; done\n")
        pipe = subprocess.PIPE
        with subprocess.Popen([command], env=user.env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            assert process.stdout and process.stdout.readline() == b"ready\n"
            process.send_signal(number)
            assert process.wait(timeout=30) == 42


def test_a_binary_that_cannot_start_is_explained(user: User, binary: Path) -> None:
    command = user.home / "bin/kongming"
    binary.chmod(0o644)
    assert "Install it again" in user.run(command, code=1)
    binary.unlink()
    assert "without --omit=optional" in user.run(command, code=1)
    assert "缺少" in user.run(command, code=1, LANG="zh_CN.UTF-8")
