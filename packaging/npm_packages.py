"""Packs one npm package for each binary, and a main package that starts the right one.

No package has an install script, so all that an installation needs comes from the registry or its mirror.
"""

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from binaries import Binary
from project import IS_FAST, LICENSE, PACKAGING, REPOSITORY, SUMMARY

NAME = "kongming"


def node_platform(binary: Binary) -> tuple[str, str]:
    """Returns Node's `process.platform` and `process.arch`."""
    return "win32" if binary.system == "windows" else binary.system, "x64" if binary.machine == "x86_64" else "arm64"


def package_name(binary: Binary) -> str:
    return "-".join([NAME, *node_platform(binary)])


def pack_platform_package(binary: Binary, version: str, out: Path) -> Path:
    system, processor = node_platform(binary)
    manifest: dict[str, Any] = {
        "name": package_name(binary),
        "version": version,
        "description": f"The kongming binary for {binary.platform}",
        "os": [system],
        # Windows on ARM runs x86-64 programs.
        "cpu": ["x64", "arm64"] if system == "win32" else [processor],
        # Yarn would otherwise keep the binary in a zip file, where it cannot run.
        "preferUnplugged": True,
    }
    if binary.libc:
        manifest["libc"] = [binary.libc]
    return pack(manifest, {f"bin/{binary.file_name}": binary.path}, out)


def pack_main_package(binaries: list[Binary], version: str, out: Path) -> Path:
    manifest = {
        "name": NAME,
        "version": version,
        "description": SUMMARY,
        "bin": {"kongming": "bin/kongming.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {package_name(binary): version for binary in binaries},
    }
    return pack(manifest, {"bin/kongming.js": PACKAGING / "launcher.js", "README.md": REPOSITORY / "README.md"}, out)


def pack(manifest: dict[str, Any], files: dict[str, Path], out: Path) -> Path:
    path = out / f"{manifest['name']}-{manifest['version']}.tgz"
    with tempfile.TemporaryDirectory() as stage:
        package = Path(stage, "package")
        (package / "bin").mkdir(parents=True)
        (package / "package.json").write_text(json.dumps(manifest | {"license": LICENSE}, indent=2) + "\n")
        for name, source in (files | {"LICENSE": REPOSITORY / "LICENSE"}).items():
            shutil.copyfile(source, package / name)
            (package / name).chmod(0o755 if name.startswith("bin/") else 0o644)

        if IS_FAST:
            # `npm pack` has no setting for its compression.
            with tarfile.open(path, "w:gz", compresslevel=0) as archive:
                archive.add(package, "package")
        else:
            # npm copies what it packs into its cache, so it gets a temporary one.
            flags = ["--offline", "--no-update-notifier", "--loglevel=error", f"--cache={stage}/cache"]
            command = ["npm", "pack", *flags, f"--pack-destination={out.resolve()}"]
            subprocess.run(command, cwd=package, check=True, stdout=subprocess.DEVNULL)
    return path
