"""A release has the right files, and each claims only the platforms on which its binary runs."""

import hashlib
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness import HEADERS, only, pack, pe, static_elf, write_program


def test_a_release_holds_every_package_with_its_sum(all_platforms: Path) -> None:
    names = [
        "install.ps1",
        "install.sh",
        "kongming-1.2.3-rc.1-aarch64-linux.tar.gz",
        "kongming-1.2.3-rc.1-arm64-darwin.tar.gz",
        "kongming-1.2.3-rc.1-x86_64-darwin.tar.gz",
        "kongming-1.2.3-rc.1-x86_64-linux.tar.gz",
        "kongming-1.2.3-rc.1-x86_64-windows.zip",
        "kongming-1.2.3-rc.1.tgz",
        "kongming-darwin-arm64-1.2.3-rc.1.tgz",
        "kongming-darwin-x64-1.2.3-rc.1.tgz",
        "kongming-linux-arm64-1.2.3-rc.1.tgz",
        "kongming-linux-x64-1.2.3-rc.1.tgz",
        "kongming-win32-x64-1.2.3-rc.1.tgz",
        "kongming_cli-1.2.3rc1-py3-none-macosx_10_12_x86_64.whl",
        "kongming_cli-1.2.3rc1-py3-none-macosx_12_0_arm64.whl",
        "kongming_cli-1.2.3rc1-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl",
        "kongming_cli-1.2.3rc1-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64.whl",
        "kongming_cli-1.2.3rc1-py3-none-win_amd64.whl",
    ]
    assert sorted(path.name for path in all_platforms.iterdir()) == ["SHA256SUMS", *names]
    sums = [f"{hashlib.sha256((all_platforms / name).read_bytes()).hexdigest()}  {name}" for name in names]
    assert (all_platforms / "SHA256SUMS").read_text().splitlines() == sums


def test_an_archive_holds_its_own_binary_and_belongs_to_root(all_platforms: Path) -> None:
    with tarfile.open(only(all_platforms, "*-arm64-darwin.tar.gz")) as archive:
        binary = archive.extractfile("kongming-1.2.3-rc.1-arm64-darwin/bin/kongming")
        assert binary and binary.read() == HEADERS["arm64-darwin"]
        assert {(member.uid, member.gid) for member in archive} == {(0, 0)}
    with zipfile.ZipFile(only(all_platforms, "*.zip")) as windows:
        assert windows.read("kongming-1.2.3-rc.1-x86_64-windows/bin/kongming.exe") == HEADERS["x86_64-windows"]
    with zipfile.ZipFile(only(all_platforms, "*win_amd64.whl")) as wheel:
        assert wheel.read("kongming_cli-1.2.3rc1.data/scripts/kongming.exe") == HEADERS["x86_64-windows"]


def test_fast_packing_gives_the_files_that_npm_does(all_platforms: Path, tmp_path: Path) -> None:
    def files(folder: Path) -> set[tuple[str, int, int]]:
        with tarfile.open(only(folder, "kongming-linux-x64-*.tgz")) as archive:
            return {(member.name, member.size, member.mode & 0o100) for member in archive if member.isfile()}

    binary = write_program(tmp_path / "binary", HEADERS["x86_64-linux"])
    pack("--out", tmp_path, "--native", write_program(tmp_path / "native"), binary)
    assert files(tmp_path) == files(all_platforms)


@pytest.mark.skipif(sys.platform != "linux", reason="This builds a Linux program.")
def test_a_dynamic_binary_claims_only_systems_that_have_its_libraries(tmp_path: Path) -> None:
    def wheel_name(out: Path, *flags: str) -> str:
        # This function came with glibc 2.25.
        source = b"#include <sys/random.h>\nint main(void) { char c; return getrandom(&c, 1, 0); }"
        subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "binary", *flags], input=source, check=True)
        pack("--out", out, "--native", write_program(tmp_path / "native"), tmp_path / "binary")
        return only(out, "*.whl").name

    name = wheel_name(tmp_path / "plain")
    minors = re.findall(rb"GLIBC_2\.(\d+)", (tmp_path / "binary").read_bytes())
    assert f"-none-manylinux_2_{max(map(int, minors))}_" in name

    subprocess.run(["cc", "-xc", "-", "-shared", "-o", tmp_path / "libown.so"], input=b"int own;", check=True)
    assert "-none-linux_" in wheel_name(tmp_path / "own", f"-L{tmp_path}", "-Wl,--no-as-needed", "-lown")


@pytest.mark.parametrize(
    ("contents", "flags", "message"),
    [
        ([b"text"], [], "is not a program for"),
        ([static_elf(243)], [], "is not a program for"),
        ([pe(0x14C)], [], "is not a program for"),
        ([b"\x7fELF\2\1"], [], "is damaged"),
        ([pe(0x8664), pe(0x8664)], [], "Several binaries are for x86_64-windows"),
        ([pe(0x8664)], [], "Name one with --native"),
        ([pe(0x8664)], ["--url", "http://127.0.0.1/it's"], "Percent-encode"),
    ],
    ids=["text", "risc-v", "32-bit", "cut-short", "twice", "foreign", "url"],
)
def test_bad_input_is_explained(tmp_path: Path, contents: list[bytes], flags: list[str], message: str) -> None:
    binaries = [write_program(tmp_path / str(index), content) for index, content in enumerate(contents)]
    packed = pack("--out", tmp_path / "out", *flags, *binaries)
    assert packed.returncode == 1
    assert packed.stderr.startswith("error: ") and message in packed.stderr
    assert not (tmp_path / "out").exists()
