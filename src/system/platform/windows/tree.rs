//! Ends our commands when we end, even if we are killed.
//!
//! Each command is in a job object, with all that it starts. We hold the only handle to the job, and Windows ends its
//! processes when that handle closes. A command starts suspended, so that it can start nothing before it is in the job.

use std::collections::BTreeMap;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenProcess, PROCESS_SET_QUOTA,
    PROCESS_SUSPEND_RESUME, PROCESS_TERMINATE, TerminateProcess,
};

use super::call::{check, own};

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The documented call needs the handle of a thread, which the standard library does not give out.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

struct Job {
    handle: OwnedHandle,
    leader: Leader,
}

#[derive(PartialEq)]
enum Leader {
    NotStarted,
    Running(u32),
    Gone,
}

/// The jobs, by the number of their command.
fn jobs() -> MutexGuard<'static, BTreeMap<u32, Job>> {
    static JOBS: Mutex<BTreeMap<u32, Job>> = Mutex::new(BTreeMap::new());
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    fn set_limits(&self, memory_mib: Option<u32>) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | memory_mib.map_or(0, |_| JOB_OBJECT_LIMIT_PROCESS_MEMORY);
        limits.ProcessMemoryLimit = (memory_mib.unwrap_or(0) as usize) << 20;
        let (job, size) = (self.handle.as_raw_handle(), size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and `limits` has the type and the size that this class of information takes.
        check(unsafe {
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
        })
    }

    fn has_processes(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (job, class, size) =
            (self.handle.as_raw_handle(), JobObjectBasicAccountingInformation, size_of_val(&counts));
        // SAFETY: the handle is open, and `counts` has the type and the size that this class of information takes.
        unsafe { QueryInformationJobObject(job, class, (&raw mut counts).cast(), size as u32, null_mut()) };
        counts.ActiveProcesses > 0
    }

    fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.handle.as_raw_handle(), 1) };
    }
}

fn open_process(id: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointer, and returns a new handle.
    unsafe { own(OpenProcess(access, 0, id)) }
}

pub fn adopt(command: &mut Command) -> io::Result<u32> {
    isolate(command);
    Ok(new_mark()?.0)
}

/// The job tells which processes are a command's, so the variable is only for people to see.
pub fn new_mark() -> io::Result<(u32, (&'static str, String))> {
    static NUMBER: AtomicU32 = AtomicU32::new(1);
    // SAFETY: both pointers may be null, and the call returns a new handle.
    let job = Job { handle: unsafe { own(CreateJobObjectW(null(), null()))? }, leader: Leader::NotStarted };
    job.set_limits(None)?;
    let (number, mut jobs) = (NUMBER.fetch_add(1, Ordering::Relaxed), jobs());
    jobs.retain(|_, job| job.leader != Leader::Gone || job.has_processes());
    jobs.insert(number, job);
    Ok((number, ("KONGMING_OWNER", std::process::id().to_string())))
}

/// The command gets a console of its own that has no window, so it can neither read our keys nor get our Ctrl-C.
pub fn isolate(command: &mut Command) {
    command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
}

pub fn give_terminal(_: &mut Command) {}

/// We may be in a job ourselves. If that lets nothing leave it, the program stays in it.
pub fn spawn_detached(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    let outside = command.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn();
    outside.or_else(|_| command.creation_flags(CREATE_NO_WINDOW).spawn())
}

pub fn limit_memory(_: &mut Command, number: u32, mib: u32) {
    if let Some(job) = jobs().get(&number) {
        let _ = job.set_limits(Some(mib));
    }
}

/// A program without a window cannot be asked to end, so it is always killed.
pub fn stop_group(leader: u32, _: bool) {
    jobs().values().filter(|job| job.leader == Leader::Running(leader)).for_each(Job::terminate);
}

pub fn stop_process(id: u32, _: bool) -> io::Result<()> {
    let process = open_process(id, PROCESS_TERMINATE)?;
    // SAFETY: the handle is open.
    check(unsafe { TerminateProcess(process.as_raw_handle(), 1) })
}

pub fn has_processes(number: u32) -> bool {
    jobs().get(&number).is_some_and(Job::has_processes)
}

pub fn command_number(_: &[u8]) -> Option<u32> {
    None
}

/// Puts the process in its job, and lets it run. One that cannot be put there is ended, since nothing could end it later.
pub fn watch(number: u32, leader: u32) {
    let mut jobs = jobs();
    let mut start = || {
        let job = jobs.get_mut(&number).ok_or(io::ErrorKind::NotFound)?;
        job.leader = Leader::Running(leader);
        let process = open_process(leader, PROCESS_SET_QUOTA | PROCESS_TERMINATE | PROCESS_SUSPEND_RESUME)?;
        // SAFETY: both handles are open.
        unsafe {
            check(AssignProcessToJobObject(job.handle.as_raw_handle(), process.as_raw_handle()))?;
            check((NtResumeProcess(process.as_raw_handle()) >= 0).into())
        }
    };
    if let Err(error) = start() {
        tracing::warn!(%error, "a command could not be put in its job");
        let _ = stop_process(leader, true);
    }
}

pub fn forget(leader: u32) {
    for job in jobs().values_mut().filter(|job| job.leader == Leader::Running(leader)) {
        job.leader = Leader::Gone;
    }
}

pub fn end(number: u32) {
    jobs().remove(&number).inspect(Job::terminate);
}
