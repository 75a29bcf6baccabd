"""Packs built binaries as archives, wheels and npm packages, beside the installers and one SHA256SUMS."""

import argparse
import hashlib
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from binaries import Binary, PackError, read_binary
from npm_packages import pack_main_package, pack_platform_package
from project import PACKAGING, REPOSITORY
from wheels import pack_wheel


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="packaging/pack", description=__doc__)
    parser.add_argument("binaries", metavar="BINARY", type=Path, nargs="+", help="one for each platform")
    parser.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="where the packages go")
    parser.add_argument("--url", default="", help="where the installers download from, unless they get a mirror")
    parser.add_argument(
        "--native",
        metavar="BINARY",
        type=Path,
        help="a binary of this machine, to write the completions and man pages if no packed one runs here",
    )
    return parser.parse_args()


def find_native(binaries: list[Binary]) -> Path:
    here = f"{platform.machine()}-{platform.system().lower()}"
    for binary in binaries:
        if binary.platform == here:
            return binary.path
    raise PackError(f"Completions and man pages come from a binary for this machine ({here}). Name one with --native.")


def read_version(native: Path) -> str:
    answer = subprocess.check_output([native, "--version"], text=True).strip()
    if not (found := re.fullmatch(r"kongming (\d\S*)", answer)):
        raise PackError(f"{native} is not kongming: its version is {answer!r}. Build one with scripts/build-dist.")
    return found[1]


def pack_archive(binary: Binary, native: Path, out: Path) -> Path:
    command: list[str | Path] = [REPOSITORY / "scripts/dist", native, out, binary.platform, binary.path]
    return Path(subprocess.check_output(command, text=True).strip())


def write_installers(url: str, out: Path) -> list[Path]:
    shell, powershell = out / "install.sh", out / "install.ps1"
    for path in (shell, powershell):
        text = (PACKAGING / path.name).read_text(encoding="utf-8").replace("release_url=''", f"release_url='{url}'")
        text = text.replace("$releaseUrl = ''", f"$releaseUrl = '{url}'")
        # Windows PowerShell 5.1 misreads UTF-8 without a byte order mark, and `iex` fails on such a mark. The script
        # therefore ships as ASCII, and decodes the \uXXXX escapes in its messages itself.
        path.write_bytes(text.encode("ascii" if path == powershell else "utf-8", "backslashreplace"))
    shell.chmod(0o755)
    return [shell, powershell]


def write_sums(files: list[Path], out: Path) -> Path:
    path = out / "SHA256SUMS"
    path.write_text(
        "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(files))
    )
    return path


def pack_release(arguments: argparse.Namespace) -> list[Path]:
    if arguments.url and not re.fullmatch(r"https?://[\w.~:/%+@-]+", arguments.url, re.ASCII):
        raise PackError("--url takes the http or https address of a folder. Percent-encode any special characters.")
    binaries = [read_binary(path) for path in arguments.binaries]
    platforms = [binary.platform for binary in binaries]
    if repeated := [name for name in platforms if platforms.count(name) > 1]:
        raise PackError(f"Several binaries are for {repeated[0]}. Give one for each platform.")
    native = (arguments.native or find_native(binaries)).absolute()
    version = read_version(native)

    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    files = [pack_archive(binary, native, out) for binary in binaries]
    files += [pack_wheel(binary, version, out) for binary in binaries]
    if shutil.which("npm"):
        files += [pack_platform_package(binary, version, out) for binary in binaries]
        files.append(pack_main_package(binaries, version, out))
    else:
        print("npm was not found, so no npm packages were made. Install Node.js to get them.", file=sys.stderr)
    files += write_installers(arguments.url, out)
    return [*files, write_sums(files, out)]


if __name__ == "__main__":
    try:
        print(*pack_release(parse_arguments()), sep="\n")
    except (PackError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
