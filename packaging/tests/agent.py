"""Drives a binary of any platform against a scripted model.

KONGMING names the binary, and is BINARY by default. RUNNER names a program that runs it, such as wine or
qemu-aarch64-static. CC names a C compiler for programs that the binary can start.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from harness import User

BINARY = os.environ.get("KONGMING") or os.environ.get("BINARY", "")
RUNNER = os.environ.get("RUNNER", "").split()
FOR_WINDOWS = BINARY.endswith(".exe")
UNCONFINED = ["--approval", "auto_allow"]

Step = str | tuple[str, dict[str, Any]]


def shell(command: str, **more: Any) -> Step:
    return "run_shell", {"command": command, **more}


def wait_for(what: str, look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


@dataclass
class Agent:
    user: User
    steps: list[Step] = field(default_factory=list)
    requests: list[dict[str, Any]] = field(default_factory=list)

    @property
    def work(self) -> Path:
        return self.user.home / "project"

    @property
    def home(self) -> Path:
        return self.user.home / ".kongming"

    def native(self, path: Path) -> str:
        """The path as the binary knows it. Wine shows the root as drive Z."""
        return "Z:" + str(path).replace("/", "\\") if FOR_WINDOWS and RUNNER else str(path)

    def model(self) -> type[BaseHTTPRequestHandler]:
        agent = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_: Any) -> None:
                pass

            def do_POST(self) -> None:
                agent.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                step = agent.steps.pop(0) if agent.steps else "done"
                choice: dict[str, Any] = {"delta": {"content": step}, "finish_reason": "stop"}
                if not isinstance(step, str):
                    function = {"name": step[0], "arguments": json.dumps(step[1])}
                    call = {"index": 0, "id": f"call{len(agent.requests)}", "type": "function", "function": function}
                    choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

        return Handler

    def start(self, *arguments: str, output: Any = subprocess.PIPE) -> "subprocess.Popen[bytes]":
        env = self.user.env | {"KONGMING_HOME": self.native(self.home)}
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        return subprocess.Popen([*RUNNER, BINARY, *arguments], cwd=self.work, env=env, **pipes)

    def run(self, *arguments: str, code: int = 0) -> str:
        # Under Wine, a service inherits the caller's Unix pipes whatever the program does, and would keep them open.
        with tempfile.TemporaryFile() as file:
            process = self.start(*arguments, output=file if RUNNER else subprocess.PIPE)
            piped = b"".join(filter(None, process.communicate(timeout=300)))
            file.seek(0)
            output = (piped + file.read()).decode(errors="replace")
        assert process.returncode == code, output
        return output

    def results(self, *steps: Step, flags: list[str] = UNCONFINED, code: int = 0) -> list[str]:
        """Has the model make these calls, and returns what it is told of each."""
        self.steps[:] = steps
        self.run("run", "go", *flags, code=code)
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    def verdict(self, tool: str, subject: str) -> str:
        """What the gate would do with a call, which is not made."""
        kind = {"read_file": ["--read"], "write_file": ["--write"], "run_shell": []}[tool]
        process = self.start("safety", "check", *kind, subject, "--json", *UNCONFINED)
        output, errors = process.communicate(timeout=300)
        assert output, errors
        return str(json.loads(output)["verdict"])

    def shell_name(self) -> str:
        tools = self.requests[-1]["tools"]
        (description,) = (it["function"]["description"] for it in tools if it["function"]["name"] == "run_shell")
        return str(description.split()[2])
