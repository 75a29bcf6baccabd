//! Wakes a process with a datagram on loopback. Its port is in a file, which it keeps locked for as long as it lives.

use std::fs::File;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::Path;

use super::locks::{lock, try_lock};
use crate::system::platform::types::Lock;

pub struct Mailbox {
    socket: tokio::net::UdpSocket,
    _file: File,
}

impl Mailbox {
    pub fn open(path: &Path) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let mut file = File::create_new(path)?;
        lock(&file, Lock::Exclusive)?;
        write!(file, "{}", socket.local_addr()?.port())?;
        Ok(Self { socket: socket.try_into()?, _file: file })
    }

    pub fn send(path: &Path, _: &str) -> io::Result<bool> {
        let file = File::open(path)?;
        if try_lock(&file, Lock::Shared).is_ok() {
            return Ok(false);
        }
        let port: u16 = io::read_to_string(file)?.parse().map_err(io::Error::other)?;
        std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?.send_to(b"!", (Ipv4Addr::LOCALHOST, port))?;
        Ok(true)
    }

    /// Any user of the machine can send a datagram, so none says what has changed.
    pub async fn receive(&self) -> Option<Vec<String>> {
        let _ = self.socket.recv(&mut [0]).await;
        while self.socket.try_recv(&mut [0]).is_ok() {}
        None
    }
}
