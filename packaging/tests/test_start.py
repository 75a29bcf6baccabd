"""start.sh uses a binary that is already there before it builds one. Scripts stand in for kongming and cargo."""

import os
import shutil
from pathlib import Path

import pytest

from harness import REPOSITORY, User, write_program


@pytest.fixture
def start(user: User) -> Path:
    source = write_program(user.home / "checkout/src/main.rs", "")
    os.utime(source, (1000, 1000))
    cargo = write_program(user.home / "path/cargo", '#!/bin/sh\necho "cargo $*"\n')
    for program in ("dirname", "find"):
        (cargo.parent / program).symlink_to(str(shutil.which(program)))
    user.env["PATH"] = str(cargo.parent)
    return Path(shutil.copy(REPOSITORY / "start.sh", user.home / "checkout"))


@pytest.mark.parametrize("folder", ["checkout/target/dist", "checkout/target/quick", "path", ".local/bin"])
def test_a_binary_that_is_there_starts_without_a_build(user: User, start: Path, folder: str) -> None:
    binary = write_program(user.home / folder / "kongming")
    assert user.run(start) == f"[{binary}][cli]"
    assert user.run(start, "-m", "a b") == user.run(start, "cli", "-m", "a b") == f"[{binary}][cli][-m][a b]"
    assert user.run(start, "rebuild", "-v").endswith("-- cli -v\n")


def test_the_newest_binary_starts_and_an_outdated_one_is_pointed_out(user: User, start: Path) -> None:
    for folder, time in (("checkout/target/dist", 100), ("checkout/target/quick", 300), ("path", 200)):
        os.utime(write_program(user.home / folder / "kongming"), (time, time))
    assert user.run(start).endswith(f"run: {start} rebuild\n[{start.parent}/target/quick/kongming][cli]")


def test_it_builds_if_no_binary_is_kongming(user: User, start: Path) -> None:
    write_program(user.home / "path/kongming", "#!/bin/sh\necho another program\n")
    write_program(user.home / "checkout/target/dist/kongming", b"\x7fELF\0")
    assert user.run(start).startswith("cargo run --profile quick")
    (user.home / "path/cargo").unlink()
    assert "cargo was not found" in user.run(start, code=1)
