//! Sockets. One for the internet is bound to the loopback device, so the kernel sends nothing out of this machine.
//! A Unix socket connects only to one that the session's commands have made.

use std::ffi::OsStr;
use std::io;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::caller::{Caller, link_to, path_of};
use super::supervisor::{Answer, Supervisor};
use super::{checked, errno, lock};

const MAX_ADDRESS_BYTES: u64 = 128;
const MAX_MESSAGES: u64 = 1024;
const MAX_KNOWN_SOCKETS: usize = 10_000;
/// A file's times come from a coarser clock than ours.
const CLOCK_GRAIN: Duration = Duration::from_millis(50);

/// The name of a Unix socket.
#[derive(PartialEq, Eq, Hash)]
pub enum Name {
    Path(PathBuf),
    Abstract(Vec<u8>),
}

enum Address {
    Internet(IpAddr, u16),
    Unix(Name),
    /// It leads to no other program, as with netlink, or the kernel will refuse it.
    Other,
}

impl Address {
    fn parse(bytes: &[u8]) -> Self {
        let Some((family, rest)) = bytes.split_first_chunk() else { return Self::Other };
        let internet = |ip: Option<IpAddr>| Some(Self::Internet(ip?, u16::from_be_bytes(*rest.first_chunk()?)));
        let v4 = || rest.get(2..)?.first_chunk::<4>().map(|octets| IpAddr::from(*octets));
        let v6 = || rest.get(6..)?.first_chunk::<16>().map(|octets| IpAddr::from(*octets).to_canonical());
        let address = match (i32::from(u16::from_ne_bytes(*family)), rest) {
            // UDP takes an address without a family for one of IPv4.
            (libc::AF_INET | libc::AF_UNSPEC, _) => internet(v4()),
            (libc::AF_INET6, _) => internet(v6()),
            (libc::AF_UNIX, [0, name @ ..]) => Some(Self::Unix(Name::Abstract(name.to_vec()))),
            (libc::AF_UNIX, [_, ..]) => {
                rest.split(|&byte| byte == 0).next().map(|path| Self::Unix(Name::Path(OsStr::from_bytes(path).into())))
            }
            _ => None,
        };
        address.unwrap_or(Self::Other)
    }
}

fn read_address(caller: &Caller, address: u64, length: u64) -> io::Result<Vec<u8>> {
    match u64::from(length as u32).min(MAX_ADDRESS_BYTES) {
        length if length == 0 || address == 0 => Ok(Vec::new()),
        length => caller.bytes(address, length as usize),
    }
}

/// Makes the socket for the caller, who lacks the right to bind it to another device.
pub fn open(supervisor: &Supervisor, caller: &Caller) -> io::Result<Answer> {
    let (family, kind, protocol) = (caller.int(0), caller.int(1), caller.int(2));
    let is_usual = matches!(
        (kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK), protocol),
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) | (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP)
    );
    match family {
        _ if supervisor.profile.closed_ports.is_none() => return errno(libc::EACCES),
        libc::AF_INET | libc::AF_INET6 if is_usual => {}
        _ => return errno(libc::EPROTONOSUPPORT),
    }
    // SAFETY: the descriptor is new, and the option's value is a constant of the length that is given.
    let socket = unsafe {
        let socket = OwnedFd::from_raw_fd(checked(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol))?);
        checked(libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            c"lo".as_ptr().cast(),
            3,
        ))?;
        socket
    };
    Ok(Answer::Done(supervisor.hand_over(caller, &socket, kind & libc::SOCK_CLOEXEC != 0)?.into()))
}

/// Notes the name of a Unix socket that is about to be made. Landlock decides whether it may be.
pub fn bind(supervisor: &Supervisor, caller: &Caller) -> io::Result<Answer> {
    let free_name = || match Address::parse(&read_address(caller, caller.arguments[1], caller.arguments[2]).ok()?) {
        Address::Unix(Name::Path(path)) => {
            let folder = caller.open(libc::AT_FDCWD, path.parent()?, true).ok()?;
            let path = path_of(&folder).ok()?.join(path.file_name()?);
            (path.symlink_metadata().is_err() && supervisor.profile.is_writable(&path)).then_some(Name::Path(path))
        }
        Address::Unix(Name::Abstract(name)) => {
            let listed: Vec<u8> = name.iter().map(|&byte| if byte == 0 { b'@' } else { byte }).collect();
            let (all, line_end) = (std::fs::read("/proc/net/unix").ok()?, [b" @", &listed[..], b"\n"].concat());
            memchr::memmem::find(&all, &line_end).is_none().then_some(Name::Abstract(name))
        }
        _ => None,
    };
    if let Some(name) = free_name() {
        let mut known = lock(&supervisor.started.sockets);
        if known.len() >= MAX_KNOWN_SOCKETS {
            known.retain(|name, _| matches!(name, Name::Path(path) if path.exists()));
        }
        known.insert(name, SystemTime::now());
    }
    Ok(Answer::Proceed)
}

/// The caller's socket, which we connect ourselves, to the very address that was checked.
pub struct Connection {
    socket: OwnedFd,
    address: Vec<u8>,
    /// The address of a Unix socket leads through this handle.
    _file: Option<OwnedFd>,
}

impl Connection {
    pub fn make(self) -> io::Result<Answer> {
        let Self { socket, address, .. } = &self;
        // SAFETY: the address has the length that is given, and outlives the call.
        checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) })?;
        Ok(Answer::Done(0))
    }
}

/// `None` if the caller may connect, and has to do so itself.
pub fn prepare_connection(supervisor: &Supervisor, caller: &Caller) -> io::Result<Option<Connection>> {
    let mut address = read_address(caller, caller.arguments[1], caller.arguments[2])?;
    // Without a family it ends a connection, and the rest may hold anything.
    let disconnects = address.starts_with(&[0, 0]);
    let file = if disconnects { None } else { admit(supervisor, caller, &address)? };
    let Some(socket) = caller.descriptor(caller.int(0)) else { return Ok(None) };
    supervisor.ensure_waiting(caller)?;
    if let Some(file) = &file {
        address = [&address[..2], link_to(file).as_os_str().as_bytes()].concat();
    }
    Ok(Some(Connection { socket, address, _file: file }))
}

/// A datagram may name its own address.
pub fn send(supervisor: &Supervisor, caller: &Caller) -> io::Result<Answer> {
    let check =
        |[address, length]: [u64; 2]| admit(supervisor, caller, &read_address(caller, address, length)?).map(drop);
    let [_, messages, count, _, address, length] = caller.arguments;
    match caller.number {
        libc::SYS_sendto => check([address, length])?,
        // A message's header starts with its address and the length of that.
        libc::SYS_sendmsg => check(caller.words(messages)?)?,
        _ => (0..u64::from(count as u32).min(MAX_MESSAGES)).try_for_each(|index| {
            check(caller.words(messages.wrapping_add(index * size_of::<libc::mmsghdr>() as u64))?)
        })?,
    }
    Ok(Answer::Proceed)
}

/// Fails if the caller may not reach this address. For a socket with a path, it returns a handle of that file.
fn admit(supervisor: &Supervisor, caller: &Caller, address: &[u8]) -> io::Result<Option<OwnedFd>> {
    let made_at = |name: &Name| lock(&supervisor.started.sockets).get(name).copied();
    match Address::parse(address) {
        Address::Other => Ok(None),
        Address::Internet(ip, port) => {
            let is_open = supervisor.profile.closed_ports.as_ref().is_some_and(|closed| !closed.contains(&port));
            if is_open && (ip.is_loopback() || ip.is_unspecified()) { Ok(None) } else { errno(libc::ENETUNREACH) }
        }
        Address::Unix(Name::Path(path)) => {
            let file = caller.open(libc::AT_FDCWD, &path, true)?;
            // Another program's socket, moved to a name that a command has bound, is older than that call.
            let is_ours = made_at(&Name::Path(path_of(&file)?)).is_some_and(|made| is_newer(&link_to(&file), made));
            if is_ours { Ok(Some(file)) } else { errno(libc::EACCES) }
        }
        Address::Unix(name) => made_at(&name).map_or(errno(libc::EACCES), |_| Ok(None)),
    }
}

fn is_newer(file: &Path, than: SystemTime) -> bool {
    file.metadata()
        .and_then(|file| file.created().or_else(|_| file.modified()))
        .is_ok_and(|born| born + CLOCK_GRAIN >= than)
}
