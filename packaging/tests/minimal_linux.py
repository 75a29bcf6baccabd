"""Runs a static x86-64 program as on a minimal and old Linux: minimal_linux.py PROGRAM [ARGUMENTS]

As on Alpine, BusyBox is the only shell and provides every command, so there is no bash and no git. The system calls that
came after Linux 4.4, of January 2016, fail as they do there. Newer flags of older calls still work.
"""

import ctypes
import errno
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

LAST_CALL_OF_LINUX_4_4 = 325
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD, JUMP_IF_GREATER, RETURN = 0x20, 0x25, 0x06
FAIL_WITH, ALLOW = 0x50000, 0x7FFF0000

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def leave_only_busybox() -> None:
    busybox = Path(shutil.which("busybox") or sys.exit("Install a static BusyBox first.")).read_bytes()
    user, group = os.getuid(), os.getgid()
    check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
    for name, content in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
        Path("/proc/self", name).write_text(content)

    for folder in {os.path.realpath(folder) for folder in ("/bin", "/usr/bin")}:
        check(libc.mount(b"tmpfs", folder.encode(), b"tmpfs", 0, None))
        program = Path(folder, "busybox")
        program.write_bytes(busybox)
        program.chmod(0o755)
        subprocess.run([program, "--install", "-s", folder], check=True)
    # The first folder holds the tests' own helper.
    os.environ["PATH"] = f"{os.environ['PATH'].split(':')[0]}:/usr/bin:/bin"


def refuse_newer_calls() -> None:
    instructions = [
        (LOAD, 0, 0, 0),
        (JUMP_IF_GREATER, 0, 1, LAST_CALL_OF_LINUX_4_4),
        (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in instructions))
    check(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    check(libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, struct.pack("HP", len(instructions), ctypes.addressof(code))))


if __name__ == "__main__":
    leave_only_busybox()
    refuse_newer_calls()
    os.execv(sys.argv[1], sys.argv[1:])
