//! Checks a command's sockets. An internet socket is bound to the loopback device, so the kernel sends nothing out of
//! this machine. A Unix socket connects only to one that the session's commands have made.

use std::ffi::OsStr;
use std::io;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::caller::{Caller, link_to, path_of};
use super::context::{Answer, Context};
use super::started::{SocketName, lock};
use super::syscall::{checked, errno};

const MAX_ADDRESS_BYTES: u64 = 128;
const MAX_MESSAGES: u64 = 1024;
const MAX_KNOWN_SOCKETS: usize = 10_000;
/// A file's times come from a coarser clock than ours.
const CLOCK_RESOLUTION: Duration = Duration::from_millis(50);

enum Address {
    Internet(IpAddr, u16),
    Unix(SocketName),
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
            (libc::AF_UNIX, [0, name @ ..]) => Some(Self::Unix(SocketName::Abstract(name.to_vec()))),
            (libc::AF_UNIX, [_, ..]) => rest
                .split(|&byte| byte == 0)
                .next()
                .map(|path| Self::Unix(SocketName::Path(OsStr::from_bytes(path).into()))),
            _ => None,
        };
        address.unwrap_or(Self::Other)
    }
}

fn read_address(caller: &Caller, address: u64, length: u64) -> io::Result<Vec<u8>> {
    let length = u64::from(length as u32).min(MAX_ADDRESS_BYTES);
    if length == 0 || address == 0 {
        return Ok(Vec::new());
    }
    caller.bytes(address, length as usize)
}

/// Makes an internet socket for the caller and binds it to loopback. The caller lacks the right to undo that.
pub fn open(context: &Context, caller: &Caller) -> io::Result<Answer> {
    let (family, kind, protocol) = (caller.int(0), caller.int(1), caller.int(2));
    let is_tcp_or_udp = matches!(
        (kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK), protocol),
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) | (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP)
    );
    if context.profile.closed_ports.is_none() {
        return errno(libc::EACCES);
    }
    if !matches!(family, libc::AF_INET | libc::AF_INET6) || !is_tcp_or_udp {
        return errno(libc::EPROTONOSUPPORT);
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
    let close_on_exec = kind & libc::SOCK_CLOEXEC != 0;
    let number = context.add_descriptor(caller, &socket, close_on_exec)?;
    Ok(Answer::Done(number.into()))
}

/// Notes the name of a Unix socket that is about to be made. Landlock decides whether it may be.
pub fn bind(context: &Context, caller: &Caller) -> io::Result<Answer> {
    if let Some(name) = unused_name(context, caller) {
        let mut known = lock(&context.started.sockets);
        if known.len() >= MAX_KNOWN_SOCKETS {
            known.retain(|name, _| matches!(name, SocketName::Path(path) if path.exists()));
        }
        known.insert(name, SystemTime::now());
    }
    Ok(Answer::Proceed)
}

/// Returns the name that a `bind` call asks for, if that is a Unix socket's name that nobody has yet.
fn unused_name(context: &Context, caller: &Caller) -> Option<SocketName> {
    let address = read_address(caller, caller.arguments[1], caller.arguments[2]).ok()?;
    match Address::parse(&address) {
        Address::Unix(SocketName::Path(path)) => {
            let folder = caller.open(libc::AT_FDCWD, path.parent()?, true).ok()?;
            let path = path_of(&folder).ok()?.join(path.file_name()?);
            (path.symlink_metadata().is_err() && context.profile.is_writable(&path)).then_some(SocketName::Path(path))
        }
        Address::Unix(SocketName::Abstract(name)) => {
            // The kernel lists an abstract name with `@` in place of each zero byte.
            let listed: Vec<u8> = name.iter().map(|&byte| if byte == 0 { b'@' } else { byte }).collect();
            let table = std::fs::read("/proc/net/unix").ok()?;
            let line_end = [b" @", &listed[..], b"\n"].concat();
            memchr::memmem::find(&table, &line_end).is_none().then_some(SocketName::Abstract(name))
        }
        _ => None,
    }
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

/// Checks a `connect` call. Returns `None` if the caller may connect, but has to do so itself.
pub fn prepare_connection(context: &Context, caller: &Caller) -> io::Result<Option<Connection>> {
    let mut address = read_address(caller, caller.arguments[1], caller.arguments[2])?;
    // An address without a family ends a connection, and the rest of it may hold anything.
    let disconnects = address.starts_with(&[0, 0]);
    let file = if disconnects { None } else { check_address(context, caller, &address)? };
    let Some(socket) = caller.descriptor(caller.int(0)) else { return Ok(None) };
    context.ensure_waiting(caller)?;
    if let Some(file) = &file {
        address = [&address[..2], link_to(file).as_os_str().as_bytes()].concat();
    }
    Ok(Some(Connection { socket, address, _file: file }))
}

/// Checks the calls that send messages, because a datagram may name its own destination.
pub fn send(context: &Context, caller: &Caller) -> io::Result<Answer> {
    let check =
        |[address, length]: [u64; 2]| check_address(context, caller, &read_address(caller, address, length)?).map(drop);
    let [_, messages, count, _, address, length] = caller.arguments;
    match caller.number {
        libc::SYS_sendto => check([address, length])?,
        // A message's header starts with its address and the length of that.
        libc::SYS_sendmsg => check(caller.words(messages)?)?,
        _ => {
            for index in 0..u64::from(count as u32).min(MAX_MESSAGES) {
                let header = messages.wrapping_add(index * size_of::<libc::mmsghdr>() as u64);
                check(caller.words(header)?)?;
            }
        }
    }
    Ok(Answer::Proceed)
}

/// Fails if the caller may not reach this address. For a socket with a path, it returns a handle of that file.
fn check_address(context: &Context, caller: &Caller, address: &[u8]) -> io::Result<Option<OwnedFd>> {
    let bound_at = |name: &SocketName| lock(&context.started.sockets).get(name).copied();
    match Address::parse(address) {
        Address::Other => Ok(None),
        Address::Internet(ip, port) => {
            let is_open = context.profile.closed_ports.as_ref().is_some_and(|closed| !closed.contains(&port));
            if is_open && (ip.is_loopback() || ip.is_unspecified()) { Ok(None) } else { errno(libc::ENETUNREACH) }
        }
        Address::Unix(SocketName::Path(path)) => {
            let file = caller.open(libc::AT_FDCWD, &path, true)?;
            // Another program's socket, moved to a name that a command has bound, is older than that call.
            let is_ours =
                bound_at(&SocketName::Path(path_of(&file)?)).is_some_and(|made| is_newer(&link_to(&file), made));
            if is_ours { Ok(Some(file)) } else { errno(libc::EACCES) }
        }
        Address::Unix(name) if bound_at(&name).is_some() => Ok(None),
        Address::Unix(_) => errno(libc::EACCES),
    }
}

fn is_newer(file: &Path, than: SystemTime) -> bool {
    file.metadata()
        .and_then(|file| file.created().or_else(|_| file.modified()))
        .is_ok_and(|created| created + CLOCK_RESOLUTION >= than)
}
