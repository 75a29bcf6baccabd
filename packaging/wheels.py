"""Packs a binary as a wheel. It is the wheel's only script, so installers put it on PATH with no Python in between."""

import shutil
import tempfile
import zipfile
from pathlib import Path

from packaging.version import Version
from wheel.wheelfile import WheelFile

from binaries import Binary
from project import IS_FAST, LICENSE, REPOSITORY, SUMMARY

# An unrelated Python project has the name `kongming`.
NAME = "kongming-cli"


def pack_wheel(binary: Binary, version: str, out: Path) -> Path:
    python_version = Version(version)
    stem = f"{NAME.replace('-', '_')}-{python_version}"
    platforms = sorted(binary.wheel_platforms)
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {python_version}",
        f"Summary: {SUMMARY}",
        f"License-Expression: {LICENSE}",
        "License-File: LICENSE",
        "Description-Content-Type: text/markdown",
        "",
        (REPOSITORY / "README.md").read_text(encoding="utf-8"),
    ]
    description = ["Wheel-Version: 1.0", "Generator: kongming", "Root-Is-Purelib: false"]
    description += [f"Tag: py3-none-{platform}" for platform in platforms]

    path = out / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    with tempfile.TemporaryDirectory() as stage:
        script = Path(stage, f"{stem}.data", "scripts", binary.file_name)
        script.parent.mkdir(parents=True)
        shutil.copyfile(binary.path, script)
        script.chmod(0o755)

        info = Path(stage, f"{stem}.dist-info")
        (info / "licenses").mkdir(parents=True)
        shutil.copyfile(REPOSITORY / "LICENSE", info / "licenses/LICENSE")
        (info / "METADATA").write_text("\n".join(metadata), encoding="utf-8")
        (info / "WHEEL").write_text("\n".join(description) + "\n", encoding="utf-8")

        with WheelFile(path, "w", zipfile.ZIP_STORED if IS_FAST else zipfile.ZIP_DEFLATED) as wheel:
            wheel.write_files(stage)
    return path
