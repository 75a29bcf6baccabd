"""Fixtures. BINARY names a binary to pack, or RELEASE names a folder that packaging/pack has filled."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import HEADERS, User, pack, write_program


@pytest.fixture
def user(tmp_path: Path) -> User:
    home = tmp_path / "孔明 home"
    (home / "tmp").mkdir(parents=True)
    dropped = ("KONGMING", "LC_", "XDG_", "UV_", "NPM_", "CARGO_")
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(dropped)}
    env |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(home / "tmp"))
    env |= {
        "HOME": str(home),
        "KONGMING_HOME": str(home / ".kongming"),
        "LANG": "en_US.UTF-8",
        "NO_COLOR": "1",
        "no_proxy": "127.0.0.1",
        "npm_config_cache": str(home / "npm-cache"),
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    return User(home, env)


@pytest.fixture(scope="session")
def release(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """The packages of the real binary."""
    if "RELEASE" in os.environ:
        yield Path(os.environ["RELEASE"]).resolve()
        return
    folder = tmp_path_factory.mktemp("release")
    try:
        subprocess.run(["strip", "-o", folder / "kongming", os.environ["BINARY"]], check=True)
        packed = pack("--out", folder, folder / "kongming")
        assert packed.returncode == 0, packed.stderr
        (folder / "kongming").unlink()
        yield folder
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def all_platforms(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A release for every platform, packed as a real one is, whose binaries are only headers."""
    folder = tmp_path_factory.mktemp("all-platforms")
    binaries = [write_program(folder / platform, header) for platform, header in HEADERS.items()]
    packed = pack("--out", folder / "out", "--native", write_program(folder / "native"), *binaries, is_fast=False)
    assert packed.returncode == 0, packed.stderr
    yield folder / "out"
    shutil.rmtree(folder)
