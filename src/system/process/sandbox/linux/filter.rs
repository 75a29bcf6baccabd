//! The seccomp filter. It is assembled here because the crates that do so in Rust cannot notify a supervisor.

use std::io;
use std::os::fd::RawFd;

use libc::{c_long, sock_filter};

use super::{attributes, checked, landlock, names};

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
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

/// Programs fall back to an older call, which the supervisor knows. io_uring would pass the filter by. The numbers are
/// those of `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`.
const MISSING: [c_long; 8] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, 452, 463, 466, 469];
#[cfg(target_arch = "x86_64")]
const OUTDATED: &[c_long] = &[libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OUTDATED: &[c_long] = &[];
/// An access control list changes a file's mode. Programs know file systems without extended attributes.
const UNSUPPORTED: [c_long; 6] = [
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

pub struct Filter(Vec<sock_filter>);

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Skips one number of instructions if the comparison holds, and another if it does not.
fn jump(comparison: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | comparison) as u16, jt: if_true as u8, jf: if_false as u8, k: value }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: action }
}

fn fail(errno: i32) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | errno as u32)
}

/// For a call that opens a file with the flags in this argument. Before its version 3, Landlock lets a file be emptied
/// by opening it for reading.
fn on_open(flags: u32, if_it_writes: sock_filter) -> [sock_filter; 7] {
    [
        load(ARGUMENTS_AT + 8 * flags),
        jump(libc::BPF_JSET, (libc::O_WRONLY | libc::O_RDWR) as u32, 2, 0),
        jump(libc::BPF_JSET, libc::O_TRUNC as u32, 3, 0),
        jump(libc::BPF_JSET, libc::O_CREAT as u32, 0, 1),
        if_it_writes,
        answer(libc::SECCOMP_RET_ALLOW),
        fail(libc::EACCES),
    ]
}

impl Filter {
    /// A signal can interrupt a supervised call, so no more are supervised than the command needs.
    /// `has_earlier_processes` is whether an earlier command has left any running.
    pub fn new(is_in_background: bool, has_earlier_processes: bool) -> Self {
        let mut filter = Self(vec![
            load(ARCHITECTURE_AT),
            jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
            fail(libc::ENOSYS),
            load(NUMBER_AT),
            jump(libc::BPF_JGE, FIRST_X32_CALL, 0, 1),
            fail(libc::ENOSYS),
        ]);
        let (notify, allow) = (answer(libc::SECCOMP_RET_USER_NOTIF), answer(libc::SECCOMP_RET_ALLOW));
        MISSING.iter().chain(OUTDATED).for_each(|&call| filter.on(call, &[fail(libc::ENOSYS)]));
        UNSUPPORTED.iter().for_each(|&call| filter.on(call, &[fail(libc::EOPNOTSUPP)]));
        let supervised = [libc::SYS_connect, libc::SYS_bind, libc::SYS_sendmsg, libc::SYS_sendmmsg];
        supervised.into_iter().chain(attributes::calls()).for_each(|call| filter.on(call, &[notify]));
        filter.notify_unless(libc::SYS_socket, 0, &[libc::AF_UNIX, libc::AF_NETLINK]);
        filter.notify_unless(libc::SYS_sendto, 5, &[0]);
        filter.notify_unless(libc::SYS_prlimit64, 0, &[0]);
        // The supervisor could not read the memory of a process that is not dumpable, as ssh-agent makes itself.
        let (set, get) = (libc::PR_SET_DUMPABLE as u32, libc::PR_GET_DUMPABLE as u32);
        let is_about_dumping = [load(ARGUMENTS_AT), jump(libc::BPF_JEQ, set, 1, 0), jump(libc::BPF_JEQ, get, 0, 1)];
        filter.on(libc::SYS_prctl, &[&is_about_dumping[..], &[fail(0), allow]].concat());
        if has_earlier_processes || !landlock::has_scopes() {
            filter.on(libc::SYS_kill, &[notify]);
        }
        if !landlock::has_scopes() {
            // Go interrupts its own threads with SIGURG all the time, and other processes ignore it.
            filter.notify_unless(libc::SYS_tgkill, 2, &[libc::SIGURG]);
            let others = [libc::SYS_tkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
            others.into_iter().for_each(|call| filter.on(call, &[notify]));
            filter.on(libc::SYS_pidfd_send_signal, &[fail(libc::ENOSYS)]);
        }
        let version = landlock::version();
        for (call, flags) in names::calls() {
            match flags {
                Some(flags) if is_in_background || version < 3 => {
                    filter.on(call, &on_open(flags, if is_in_background { notify } else { allow }))
                }
                None if is_in_background || (version < 2 && names::has_two_names(call)) => filter.on(call, &[notify]),
                _ => {}
            }
        }
        if is_in_background || version < 3 {
            filter.on(libc::SYS_openat2, &[fail(libc::ENOSYS)]);
        }
        filter.0.push(allow);
        filter
    }

    fn on(&mut self, call: c_long, instructions: &[sock_filter]) {
        self.0.push(jump(libc::BPF_JEQ, call as u32, 0, instructions.len()));
        self.0.extend(instructions);
    }

    /// The call passes if this argument, which is an `int`, has one of these values.
    fn notify_unless(&mut self, call: c_long, argument: u32, values: &[i32]) {
        let mut instructions = vec![load(ARGUMENTS_AT + 8 * argument)];
        let to_the_end = (1..=values.len()).rev();
        instructions.extend(values.iter().zip(to_the_end).map(|(&it, skip)| jump(libc::BPF_JEQ, it as u32, skip, 0)));
        instructions.extend([answer(libc::SECCOMP_RET_USER_NOTIF), answer(libc::SECCOMP_RET_ALLOW)]);
        self.on(call, &instructions);
    }

    /// Binds the calling process, and returns the descriptor on which its calls arrive. It does not allocate.
    pub fn install(&self) -> io::Result<RawFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let with = |flags: libc::c_ulong| {
            // SAFETY: the kernel copies the program, which outlives the call.
            checked(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
            })
        };
        // Older kernels slow every filtered program with a mitigation that has nothing to do with this sandbox.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From Linux 5.19, a signal does not restart a call that the supervisor is already making.
        let listener = with(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| with(flags))?;
        Ok(listener as RawFd)
    }
}
