"""What the tests share: a user with an empty home, a scripted model, and small binaries for every platform."""

import json
import os
import shutil
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
IS_WINDOWS = os.name == "nt"
EXE = ".exe" if IS_WINDOWS else ""

# It answers the commands that packing and installing use.
STAND_IN = """#!/bin/sh
case $1 in
--version) echo "kongming 1.2.3-rc.1" ;;
completions) echo "completions for $2" ;;
man) mkdir -p "$2" && echo page >"$2/kongming.1" ;;
*) printf '[%s]' "$0" "$@" ;;
esac
"""


@dataclass
class User:
    """Runs programs outside the checkout, with a home and a temporary folder of their own."""

    home: Path
    env: dict[str, str]

    def run(self, *command: str | Path, code: int = 0, stdin: bytes = b"", **variables: str) -> str:
        """Returns stdout and stderr together, after checking the exit code."""
        env = self.env | variables
        done = subprocess.run(
            [shutil.which(str(command[0])) or command[0], *command[1:]],
            cwd=self.home,
            env=env,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=300,
            check=False,
        )
        output = done.stdout.decode(errors="replace")
        assert done.returncode == code, output
        return output


def write_program(path: Path, text: str | bytes = STAND_IN) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    path.chmod(0o755)
    return path


def pack(*arguments: str | Path, is_fast: bool = True) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, REPOSITORY / "packaging/release.py", *arguments]
    env = os.environ | {"DIST_FAST": "1" if is_fast else ""}
    return subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True, check=False)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def static_elf(machine: int) -> bytes:
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQI6H", 2, machine, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)


def mach_o(processor: int, major: int, minor: int) -> bytes:
    build_version = struct.pack("<6I", 0x32, 24, 1, major << 16 | minor << 8, 0, 0)
    return struct.pack("<8I", 0xFEEDFACF, processor, 0, 2, 1, len(build_version), 0, 0) + build_version


def pe(machine: int) -> bytes:
    return b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sH", 0x40, b"PE\0\0", machine)


HEADERS = {
    "x86_64-linux": static_elf(62),
    "aarch64-linux": static_elf(183),
    "x86_64-darwin": mach_o(0x01000007, 10, 12),
    "arm64-darwin": mach_o(0x0100000C, 11, 3),
    "x86_64-windows": pe(0x8664),
}


@contextmanager
def serve(handler: Any) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def serve_folder(folder: Path) -> Iterator[str]:
    with serve(partial(SimpleHTTPRequestHandler, directory=str(folder))) as url:
        yield url


class Model(BaseHTTPRequestHandler):
    """Asks for a file to be written, and reports when that is done."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice: dict[str, Any] = {"delta": {"content": "The note is written."}, "finish_reason": "stop"}
        if not any(message["role"] == "tool" for message in request["messages"]):
            function = {"name": "write_file", "arguments": json.dumps({"path": "note.txt", "content": "你好"})}
            call = {"index": 0, "id": "call1", "type": "function", "function": function}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())


def assert_does_a_task(user: User, command: Path) -> None:
    workspace = user.home / "project"
    workspace.mkdir()
    with serve(Model) as url:
        provider = {
            "provider_id": "scripted",
            "protocol": "openai",
            "default_base_url": f"{url}/v1",
            "default_api_key_env": "SCRIPTED_API_KEY",
            "models": [{"preset_id": "scripted", "model": "scripted", "context_window_tokens": 200000}],
        }
        catalog = Path(user.env["KONGMING_HOME"], "model-providers.yaml")
        catalog.parent.mkdir(exist_ok=True)
        catalog.write_text(json.dumps({"version": 2, "providers": [provider]}))
        flags = ["-m", "scripted", "--approval", "accept_edits", "-C", str(workspace)]
        output = user.run(command, "run", *flags, stdin=b"Write a note.", SCRIPTED_API_KEY="sk-scripted")
    assert "The note is written." in output
    assert (workspace / "note.txt").read_text(encoding="utf-8") == "你好"
    assert "--no-such-flag" in user.run(command, "run", "--no-such-flag", code=2)
