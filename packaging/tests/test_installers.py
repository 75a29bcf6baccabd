"""install.sh and install.ps1, with a shell script in place of the binary, so that both can run on this system."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import HEADERS, REPOSITORY, STAND_IN, User, only, pack, serve_folder, write_program


@dataclass
class Installer:
    user: User
    mirror: Path
    script: Path

    @property
    def is_powershell(self) -> bool:
        return self.script.suffix == ".ps1"

    @property
    def prefix(self) -> Path:
        return self.user.home / ("Programs/kongming" if self.is_powershell else ".local")

    @property
    def binary(self) -> Path:
        return self.prefix / ("bin/kongming.exe" if self.is_powershell else "bin/kongming")

    def publish(self, program: str = STAND_IN) -> Path:
        """Puts an archive of `program` on the mirror."""
        here = f"{platform.machine()}-{platform.system().lower()}"
        native = write_program(self.user.home / "native")
        packed = write_program(self.user.home / "packed", program)
        system = "x86_64-windows" if self.is_powershell else here
        archive = Path(self.user.run(REPOSITORY / "scripts/dist", native, self.mirror, system, packed).strip())
        (self.mirror / "SHA256SUMS").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
        return archive

    def run(self, *arguments: str | Path, code: int = 0, **variables: str) -> str:
        """Takes the flags of install.sh. PowerShell accepts them with one dash."""
        if not self.is_powershell:
            return self.user.run("sh", self.script, *arguments, code=code, stdin=b"", **variables)
        flags = [re.sub("^--", "-", str(argument)) for argument in arguments]
        output = self.user.run("pwsh", "-NoProfile", "-File", self.script, *flags, code=code, stdin=b"", **variables)
        # PowerShell wraps an error's text, and starts each line with a bar.
        return re.sub(r"\s*\n\s*\| ", " ", output)

    def pipe(self, text: bytes, **variables: str) -> int:
        """Runs the text as `curl | sh` or `irm | iex` would."""
        command = ["sh"]
        if self.is_powershell:
            command = ["pwsh", "-NoProfile", "-Command", "[Console]::In.ReadToEnd() | Invoke-Expression"]
        env = self.user.env | variables
        return subprocess.run(command, input=text, env=env, cwd=self.user.home, check=False).returncode


@pytest.fixture(params=["install.sh", "install.ps1"])
def installer(request: pytest.FixtureRequest, user: User, all_platforms: Path) -> Installer:
    installer = Installer(user, user.home / "镜像 [1]", all_platforms / request.param)
    if installer.is_powershell:
        if not shutil.which("pwsh"):
            pytest.skip("PowerShell is not installed.")
        user.env |= {"OS": "Windows_NT", "LOCALAPPDATA": str(user.home), "KONGMING_NO_MODIFY_PATH": "1"}
    installer.publish()
    return installer


shell_only = pytest.mark.parametrize("installer", ["install.sh"], indirect=True)


def test_a_local_folder_installs_into_a_relative_prefix(installer: Installer) -> None:
    output = installer.run("--mirror", installer.mirror.name, "--prefix", "it's [我的] $x")
    prefix = installer.user.home / "it's [我的] $x"
    assert f"Installed kongming 1.2.3-rc.1 as {prefix}/bin/kongming" in output
    assert os.listdir(prefix / "bin") == [installer.binary.name]
    assert (prefix / "share/doc/kongming/docs/tutorial.md").is_file()
    assert os.listdir(installer.user.home / "tmp") == []


def test_a_stamped_installer_needs_no_mirror_and_yields_to_one(installer: Installer, tmp_path: Path) -> None:
    assert "has no download address" in installer.run(code=1)
    with serve_folder(installer.mirror) as url:
        binary = write_program(tmp_path / "binary", HEADERS["x86_64-windows"])
        pack("--out", tmp_path, "--url", url, "--native", installer.user.home / "native", binary)
        installer.script = tmp_path / installer.script.name
        assert "Cannot get" in installer.run(code=1, KONGMING_MIRROR=f"{url}/missing")
        assert installer.pipe(installer.script.read_bytes()) == 0
    assert installer.binary.read_text() == STAND_IN


def test_an_upgrade_replaces_the_file_rather_than_its_contents(installer: Installer) -> None:
    with write_program(installer.binary, "old").open() as running:
        installer.run("--mirror", installer.mirror)
        assert running.read() == "old"
    assert installer.binary.read_text() == STAND_IN
    assert os.listdir(installer.binary.parent) == [installer.binary.name]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("corrupted", "but should be"),
        ("unlisted", "has no checksum of an archive"),
        ("no sums", "Cannot get"),
        ("foreign", "does not run on this machine"),
    ],
)
def test_a_bad_release_leaves_the_installed_binary(installer: Installer, fault: str, message: str) -> None:
    write_program(installer.binary, "old")
    if fault == "corrupted":
        archive = only(installer.mirror, "kongming-*")
        archive.write_bytes(archive.read_bytes() + b"\0")
    elif fault == "unlisted":
        (installer.mirror / "SHA256SUMS").write_text("<html>Sign in to this network</html>")
    elif fault == "no sums":
        (installer.mirror / "SHA256SUMS").unlink()
    else:
        installer.publish("#!/bin/sh\nexit 126\n")
    with serve_folder(installer.mirror) as url:
        assert message in installer.run("--mirror", url, code=1)
    assert [path.read_text() for path in installer.prefix.rglob("*") if path.is_file()] == ["old"]
    assert os.listdir(installer.user.home / "tmp") == []


def test_a_prefix_that_cannot_be_written_is_explained(installer: Installer) -> None:
    assert "Cannot write to" in installer.run("--mirror", installer.mirror, "--prefix", "native/below", code=1)


def test_a_script_that_was_cut_short_does_nothing(installer: Installer) -> None:
    text = installer.script.read_bytes().rstrip()
    for length in (len(text) // 2, len(text) - 1):
        assert installer.pipe(text[:length], KONGMING_MIRROR=str(installer.mirror)) != 0
        assert not installer.prefix.exists()


def test_a_chinese_locale_gets_chinese(installer: Installer) -> None:
    assert "已将 kongming 1.2.3-rc.1 安装到" in installer.run("--mirror", installer.mirror, LANG="zh_CN.UTF-8")


def test_windows_powershell_can_read_its_installer_in_any_code_page(all_platforms: Path) -> None:
    assert (all_platforms / "install.ps1").read_bytes().isascii()


@shell_only
def test_the_advice_puts_the_binary_on_the_path(installer: Installer) -> None:
    output = installer.run(f"--mirror={installer.mirror}", "--prefix=~/it's $x", SHELL="/bin/zsh")
    assert "~/.zshrc" in output
    (line,) = [line for line in output.splitlines() if "export PATH" in line]
    assert (
        installer.user.run("sh", "-c", f"{line}; command -v kongming")
        == f"{installer.user.home}/it's $x/bin/kongming\n"
    )


@shell_only
@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("Linux aarch64", "-aarch64-linux.tar.gz"),
        ("Darwin arm64", "-arm64-darwin.tar.gz"),
        ("MINGW64_NT-10.0 x86_64", "run install.ps1"),
        ("Linux riscv64", "no binary for Linux riscv64"),
    ],
)
def test_the_platform_is_detected(installer: Installer, all_platforms: Path, system: str, message: str) -> None:
    uname = write_program(installer.user.home / "fake/uname", f"#!/bin/sh\necho {system}\n")
    assert message in installer.run("--mirror", all_platforms, code=1, PATH=f"{uname.parent}:{os.environ['PATH']}")
