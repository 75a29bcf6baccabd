"""Reads from a binary's own headers where it runs, so that no package can claim another platform."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection
from macholib import mach_o
from macholib.MachO import MachO

# The libraries of a Rust program that every manylinux system has.
MANYLINUX_LIBRARY = re.compile(r"(libc|libm|libdl|librt|libutil|libpthread|libgcc_s|ld-linux-[\w-]+)\.so\.\d")
OLDEST_GLIBC_MINOR = 17


class PackError(Exception):
    """A fault that the person who packs can correct."""


@dataclass(frozen=True)
class Binary:
    path: Path
    system: str
    """One of linux, darwin and windows."""
    machine: str
    """The processor, as `uname -m` names it on that system."""
    wheel_platforms: tuple[str, ...]
    libc: str | None = None
    """The C library that a dynamically linked Linux binary needs."""

    @property
    def platform(self) -> str:
        return f"{self.machine}-{self.system}"

    @property
    def file_name(self) -> str:
        return "kongming.exe" if self.system == "windows" else "kongming"


def read_binary(path: Path) -> Binary:
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"\x7fELF":
            return read_elf(path)
        if magic == b"\xcf\xfa\xed\xfe":
            return read_mach_o(path)
        if magic.startswith(b"MZ"):
            return read_pe(path)
    except (ELFError, ValueError, struct.error) as error:
        raise PackError(f"{path} is damaged ({error}). Build it again with scripts/build-dist.") from error
    raise unsupported(path)


def unsupported(path: Path) -> PackError:
    return PackError(
        f"{path} is not a program for Linux or macOS on x86-64 or ARM64, or for Windows on x86-64. "
        "Build one with scripts/build-dist."
    )


def read_elf(path: Path) -> Binary:
    libraries: list[str] = []
    versions: list[str] = []
    with path.open("rb") as file:
        elf = ELFFile(file)
        machine = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}.get(elf["e_machine"])
        if machine is None:
            raise unsupported(path)
        for section in elf.iter_sections():
            if isinstance(section, DynamicSection):
                libraries += [vars(tag)["needed"] for tag in section.iter_tags("DT_NEEDED")]
            elif isinstance(section, GNUVerNeedSection):
                versions += [version.name for _, needed in section.iter_versions() for version in needed]

    if not libraries:
        tags = (f"manylinux_2_17_{machine}", f"manylinux2014_{machine}", f"musllinux_1_1_{machine}")
        return Binary(path, "linux", machine, tags)
    minors = [int(found[1]) for version in versions if (found := re.match(r"GLIBC_2\.(\d+)", version))]
    if "GLIBC_ABI_DT_RELR" in versions:
        minors.append(36)
    tag = f"linux_{machine}"
    if minors and all(MANYLINUX_LIBRARY.fullmatch(library) for library in libraries):
        tag = f"manylinux_2_{max(OLDEST_GLIBC_MINOR, *minors)}_{machine}"
    return Binary(path, "linux", machine, (tag,), "glibc" if minors else "musl")


def read_mach_o(path: Path) -> Binary:
    header = MachO(str(path), allow_unknown_load_commands=True).headers[0]
    machine = {"x86_64": "x86_64", "ARM64": "arm64"}.get(mach_o.CPU_TYPE_NAMES.get(header.header.cputype))
    oldest = None
    for load, command, _ in header.commands:
        if load.cmd == mach_o.LC_BUILD_VERSION:
            oldest = command.minos
        elif load.cmd == mach_o.LC_VERSION_MIN_MACOSX:
            oldest = command.version
    if machine is None or oldest is None:
        raise unsupported(path)
    major, minor = oldest >> 16, (oldest >> 8) & 0xFF
    # From macOS 11 on, installers match only tags whose minor version is 0.
    if major >= 11 and minor > 0:
        major, minor = major + 1, 0
    return Binary(path, "darwin", machine, (f"macosx_{major}_{minor}_{machine}",))


def read_pe(path: Path) -> Binary:
    with path.open("rb") as file:
        file.seek(0x3C)
        (header_offset,) = struct.unpack("<I", file.read(4))
        file.seek(header_offset)
        signature, machine = struct.unpack("<4sH", file.read(6))
    if (signature, machine) != (b"PE\0\0", 0x8664):
        raise unsupported(path)
    return Binary(path, "windows", "x86_64", ("win_amd64",))
