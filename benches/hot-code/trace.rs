//! Finds the functions that a program enters, with a breakpoint on each that goes once it is hit.
//! Unlike under an emulator, the real processor's features and the sandbox are in use.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

const BREAKPOINT: u8 = 0xcc;

/// `functions` and the result are the values of symbols.
pub fn entered(mut command: Command, functions: impl Iterator<Item = u64>) -> BTreeSet<u64> {
    // SAFETY: one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0))) };
    #[expect(clippy::zombie_processes, reason = "the loop below waits for it")]
    let main = command.spawn().unwrap().id() as i32;
    wait();
    let maps = std::fs::read_to_string(format!("/proc/{main}/maps")).unwrap();
    let start = u64::from_str_radix(maps.split('-').next().unwrap(), 16).unwrap();
    // In a binary with a fixed address, whose ELF type is 2, the symbols are addresses already.
    let mut elf_type = [0];
    memory(main).read_exact_at(&mut elf_type, start + 16).unwrap();
    let base = if elf_type == [2] { 0 } else { start };
    let (code, mut covered) = (memory(main), HashMap::new());
    for offset in functions {
        code.read_exact_at(covered.entry(offset).or_insert([0]), base + offset).unwrap();
        code.write_all_at(&[BREAKPOINT], base + offset).unwrap();
    }
    let follow = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
    request(libc::PTRACE_SETOPTIONS, main, (follow | libc::PTRACE_O_TRACEEXEC) as usize);
    request(libc::PTRACE_CONT, main, 0);

    let mut entered = BTreeSet::new();
    loop {
        match wait() {
            (task, status) if task == main && !libc::WIFSTOPPED(status) => {
                assert_eq!(status, 0, "the run failed");
                return entered;
            }
            (_, status) if !libc::WIFSTOPPED(status) => {}
            (task, status) => match (libc::WSTOPSIG(status), status >> 16) {
                (libc::SIGTRAP, libc::PTRACE_EVENT_EXEC) => request(libc::PTRACE_DETACH, task, 0),
                (libc::SIGTRAP, 0) => {
                    // SAFETY: registers are plain data.
                    let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
                    request(libc::PTRACE_GETREGS, task, &raw mut registers as usize);
                    registers.rip -= 1;
                    memory(task).write_all_at(&covered[&(registers.rip - base)], registers.rip).unwrap();
                    entered.insert(registers.rip - base);
                    request(libc::PTRACE_SETREGS, task, &raw const registers as usize);
                    request(libc::PTRACE_CONT, task, 0);
                }
                (libc::SIGTRAP | libc::SIGSTOP, _) => request(libc::PTRACE_CONT, task, 0),
                (signal, _) => request(libc::PTRACE_CONT, task, signal as usize),
            },
        }
    }
}

fn memory(task: i32) -> File {
    File::options().read(true).write(true).open(format!("/proc/{task}/mem")).unwrap()
}

fn wait() -> (i32, i32) {
    let mut status = 0;
    // SAFETY: it only fills in `status`.
    let task = unsafe { libc::waitpid(-1, &mut status, libc::__WALL) };
    assert!(task > 0, "{}", std::io::Error::last_os_error());
    (task, status)
}

fn request(kind: libc::c_uint, task: i32, data: usize) {
    // SAFETY: where `data` is an address, it is that of the caller's registers.
    unsafe { libc::ptrace(kind, task, 0, data) };
}
