//! The seccomp filter. It is assembled here because the crates that do so in Rust cannot notify a supervisor.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::RawFd;

use libc::{c_long, sock_filter};

use super::syscall::checked;
use super::{attributes, landlock, names};

/// The value of `AUDIT_ARCH` for this machine. A call in another convention, such as a 32-bit one, fails.
const ARCHITECTURE: u32 = match () {
    () if cfg!(target_arch = "x86_64") => 0xc000_003e,
    () if cfg!(target_arch = "aarch64") => 0xc000_00b7,
    () if cfg!(target_arch = "riscv64") => 0xc000_00f3,
    () if cfg!(target_arch = "loongarch64") => 0xc000_0102,
    () => 0,
};
/// The calls of x86-64's x32 convention have numbers from here on.
const FIRST_X32_CALL: u32 = 0x4000_0000;
/// Where `seccomp_data` has the call's number, the architecture and the first argument.
const NUMBER_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;

/// These calls fail as if the kernel lacked them. Programs then fall back to an older call, which the supervisor knows.
/// io_uring would bypass the filter. The numbers are those of `fchmodat2`, `setxattrat`, `removexattrat` and
/// `file_setattr`.
const DISABLED_CALLS: [c_long; 8] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, 452, 463, 466, 469];
#[cfg(target_arch = "x86_64")]
const OUTDATED_CALLS: &[c_long] = &[libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OUTDATED_CALLS: &[c_long] = &[];
/// These calls are refused, because an access control list changes a file's mode. Programs cope with that, since some
/// file systems have no extended attributes.
const XATTR_CALLS: [c_long; 6] = [
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

const NOTIFY: sock_filter = return_action(libc::SECCOMP_RET_USER_NOTIF);
const ALLOW: sock_filter = return_action(libc::SECCOMP_RET_ALLOW);

pub struct Filter(Vec<sock_filter>);

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Skips one number of instructions if the comparison holds, and another if it does not.
fn jump(comparison: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | comparison) as u16, jt: if_true as u8, jf: if_false as u8, k: value }
}

const fn return_action(action: u32) -> sock_filter {
    sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: action }
}

fn fail(errno: i32) -> sock_filter {
    return_action(libc::SECCOMP_RET_ERRNO | errno as u32)
}

/// Returns the instructions for a call that opens a file. `flags` is the position of the argument with the flags.
/// Opening for reading with `O_TRUNC` fails, because before its version 3 Landlock lets that empty a file.
fn on_open(flags: u32, if_it_writes: sock_filter) -> [sock_filter; 7] {
    [
        load(ARGUMENTS_OFFSET + 8 * flags),
        jump(libc::BPF_JSET, (libc::O_WRONLY | libc::O_RDWR) as u32, 2, 0),
        jump(libc::BPF_JSET, libc::O_TRUNC as u32, 3, 0),
        jump(libc::BPF_JSET, libc::O_CREAT as u32, 0, 1),
        if_it_writes,
        ALLOW,
        fail(libc::EACCES),
    ]
}

/// Returns the instructions that find the loaded call among these, which are sorted, and allow any other call.
/// The kernel runs a new filter once for every call that exists, so a linear search would slow each command's start.
fn binary_search(calls: &[(c_long, Vec<sock_filter>)]) -> Vec<sock_filter> {
    const MAX_COMPARED_IN_TURN: usize = 4;
    let mut program = Vec::new();
    if calls.len() <= MAX_COMPARED_IN_TURN {
        for (call, instructions) in calls {
            program.push(jump(libc::BPF_JEQ, *call as u32, 0, instructions.len()));
            program.extend(instructions);
        }
        program.push(ALLOW);
    } else {
        let (lower, upper) = calls.split_at(calls.len() / 2);
        let lower = binary_search(lower);
        program.push(jump(libc::BPF_JGE, upper[0].0 as u32, lower.len(), 0));
        program.extend(lower);
        program.extend(binary_search(upper));
    }
    program
}

/// The instructions for each call that is not simply allowed. Every way through them ends in an action.
#[derive(Default)]
struct Rules(BTreeMap<c_long, Vec<sock_filter>>);

impl Rules {
    fn new(is_in_background: bool, has_earlier_processes: bool) -> Self {
        let mut rules = Self::default();
        for &call in DISABLED_CALLS.iter().chain(OUTDATED_CALLS) {
            rules.on(call, &[fail(libc::ENOSYS)]);
        }
        for call in XATTR_CALLS {
            rules.on(call, &[fail(libc::EOPNOTSUPP)]);
        }

        let supervised = [libc::SYS_connect, libc::SYS_bind, libc::SYS_sendmsg, libc::SYS_sendmmsg];
        for call in supervised.into_iter().chain(attributes::calls()) {
            rules.on(call, &[NOTIFY]);
        }
        rules.notify_unless(libc::SYS_socket, 0, &[libc::AF_UNIX, libc::AF_NETLINK]);
        rules.notify_unless(libc::SYS_sendto, 5, &[0]);
        rules.notify_unless(libc::SYS_prlimit64, 0, &[0]);

        rules.keep_dumpable();
        rules.supervise_signals(has_earlier_processes);
        rules.supervise_file_names(is_in_background);
        rules
    }

    /// Makes the `prctl` calls about dumping succeed without effect. The supervisor could not read the memory of a
    /// process that is not dumpable, as ssh-agent makes itself.
    fn keep_dumpable(&mut self) {
        let instructions = [
            load(ARGUMENTS_OFFSET),
            jump(libc::BPF_JEQ, libc::PR_SET_DUMPABLE as u32, 1, 0),
            jump(libc::BPF_JEQ, libc::PR_GET_DUMPABLE as u32, 0, 1),
            fail(0),
            ALLOW,
        ];
        self.on(libc::SYS_prctl, &instructions);
    }

    fn supervise_signals(&mut self, has_earlier_processes: bool) {
        if has_earlier_processes || !landlock::has_scopes() {
            self.on(libc::SYS_kill, &[NOTIFY]);
        }
        if !landlock::has_scopes() {
            // Go interrupts its own threads with SIGURG all the time, and other processes ignore it.
            self.notify_unless(libc::SYS_tgkill, 2, &[libc::SIGURG]);
            for call in [libc::SYS_tkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo] {
                self.on(call, &[NOTIFY]);
            }
            self.on(libc::SYS_pidfd_send_signal, &[fail(libc::ENOSYS)]);
        }
    }

    fn supervise_file_names(&mut self, is_in_background: bool) {
        let version = landlock::version();
        for (call, flags) in names::calls() {
            match flags {
                Some(flags) if is_in_background || version < 3 => {
                    let if_it_writes = if is_in_background { NOTIFY } else { ALLOW };
                    self.on(call, &on_open(flags, if_it_writes));
                }
                None if is_in_background || (version < 2 && names::takes_two_paths(call)) => self.on(call, &[NOTIFY]),
                _ => {}
            }
        }
        // The flags of `openat2` are in a structure, which a filter cannot read.
        if is_in_background || version < 3 {
            self.on(libc::SYS_openat2, &[fail(libc::ENOSYS)]);
        }
    }

    fn on(&mut self, call: c_long, instructions: &[sock_filter]) {
        self.0.entry(call).or_insert_with(|| instructions.to_vec());
    }

    /// Hands the call to the supervisor, unless this argument, which is an `int`, has one of these values.
    fn notify_unless(&mut self, call: c_long, argument: u32, values: &[i32]) {
        let mut instructions = vec![load(ARGUMENTS_OFFSET + 8 * argument)];
        for (index, &value) in values.iter().enumerate() {
            // A match skips the remaining comparisons and `NOTIFY`.
            instructions.push(jump(libc::BPF_JEQ, value as u32, values.len() - index, 0));
        }
        instructions.extend([NOTIFY, ALLOW]);
        self.on(call, &instructions);
    }
}

impl Filter {
    /// A signal can interrupt a supervised call, so no more are supervised than the command needs.
    /// `has_earlier_processes` is whether an earlier command has left any running.
    pub fn new(is_in_background: bool, has_earlier_processes: bool) -> Self {
        let mut program = vec![
            load(ARCHITECTURE_OFFSET),
            jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
            fail(libc::ENOSYS),
            load(NUMBER_OFFSET),
            jump(libc::BPF_JGE, FIRST_X32_CALL, 0, 1),
            fail(libc::ENOSYS),
        ];
        program.extend(binary_search(&Vec::from_iter(Rules::new(is_in_background, has_earlier_processes).0)));
        Self(program)
    }

    /// Applies the filter to the calling process, and returns the descriptor on which its calls arrive.
    /// It does not allocate.
    pub fn install(&self) -> io::Result<RawFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install_with = |flags: libc::c_ulong| {
            // SAFETY: the kernel copies the program, which outlives the call.
            checked(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
            })
        };
        // Older kernels slow every filtered program with a mitigation that has nothing to do with this sandbox.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From Linux 5.19, a signal does not restart a call that the supervisor is already making.
        let listener =
            install_with(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install_with(flags))?;
        Ok(listener as RawFd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Follows the search, and returns the position at which it arrives.
    fn search(program: &[sock_filter], call: u32) -> usize {
        let mut at = 0;
        loop {
            let sock_filter { code, jt, jf, k } = program[at];
            let holds = match u32::from(code) ^ libc::BPF_JMP {
                libc::BPF_JEQ => call == k,
                libc::BPF_JGE => call >= k,
                _ => return at,
            };
            at += 1 + usize::from(if holds { jt } else { jf });
        }
    }

    #[test]
    fn every_call_reaches_its_own_rule_and_the_others_are_allowed() {
        let plain = |instructions: &[sock_filter]| Vec::from_iter(instructions.iter().map(|it| (it.code, it.k)));
        for is_in_background in [false, true] {
            let Rules(rules) = Rules::new(is_in_background, true);
            let program = binary_search(&Vec::from_iter(rules.clone()));
            for call in 0..600 {
                let expected = rules.get(&call).map_or(&[ALLOW][..], Vec::as_slice);
                let found = &program[search(&program, call as u32)..][..expected.len()];
                assert_eq!(plain(found), plain(expected), "call {call}");
            }
            // A jump has eight bits, and an old kernel needs a few more rules than this one may.
            assert!(program[0].jt < 200 && program.len() < 400);
        }
    }
}
