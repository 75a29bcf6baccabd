//! Fuzz targets: any bytes as a model server's answer, in each protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};

use super::anthropic::Anthropic;
use super::chat::Chat;
use super::failure::Failure;
use super::frames::{Frame, Frames, parse_event};
use super::provider::HttpProvider;
use super::responses::Responses;
use super::wire::Wire;
use crate::config::{Config, Protocol};
use crate::kernel::{Delta, Provider, Request, SessionId};

/// The answer must not depend on how the bytes are cut into packets.
pub fn stream(bytes: &[u8]) {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let wire = [&Chat as &dyn Wire, &Anthropic, &Responses][usize::from(choice) % 3];
    assert_eq!(read(wire, bytes, usize::MAX), read(wire, bytes, usize::from(choice) / 3 + 1));
}

fn read(wire: &dyn Wire, bytes: &[u8], size: usize) -> Option<String> {
    let packets: Vec<_> = bytes.chunks(size).map(|packet| Ok(Bytes::copy_from_slice(packet))).collect();
    let mut frames = Frames::of_events(futures_util::stream::iter(packets).boxed());
    let mut reader = wire.reader();
    let mut shown = String::new();
    let mut on_delta = |delta: Delta<'_>| shown.push_str(&format!("{delta:?}"));

    while let Ok(Some(Frame::Event(text))) = frames.next().now_or_never().unwrap() {
        let Ok(event) = parse_event(&text) else { break };
        if Failure::inside(&event).is_some() || reader.read_event(&event, &mut on_delta) {
            break;
        }
    }
    reader.mark_done();
    let answer = reader.finish(&mut on_delta).ok()?;
    Some(format!("{:?} {shown}", answer.blocks))
}

static RESPONSE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());

/// Runs the whole provider against a server of our own. The input is a protocol, a status, a header and a body.
pub fn response(bytes: &[u8], config: &Config) {
    static PROVIDERS: OnceLock<[HttpProvider; 3]> = OnceLock::new();
    let [protocol, status, rest @ ..] = bytes else { return };
    let status = [200, 400, 429, 500, 401, 402, 413, 302][usize::from(*status) % 8];
    let (header, body) = rest.split_at(memchr::memchr(b'\n', rest).map_or(0, |end| end + 1));
    let header = String::from_utf8_lossy(header).replace(char::is_control, "");
    let header = if header.starts_with("retry") { header } else { format!("x-should-retry: {header}") };
    let head = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{header}\r\n\r\n", body.len());
    *RESPONSE.lock().unwrap() = [head.as_bytes(), body].concat();

    let provider = &PROVIDERS.get_or_init(|| serve(config))[usize::from(*protocol) % 3];
    let request = Request { session_id: &SessionId::random(), epoch: &Arc::default(), messages: &[] };
    match RUNTIME.block_on(provider.answer(request, &mut |_| {})) {
        Ok(_) => assert_eq!(status, 200),
        Err(error) => assert!((1..3000).contains(&error.message.len()), "{error}"),
    }
}

fn serve(config: &Config) -> [HttpProvider; 3] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let answer = |mut socket: BufReader<std::net::TcpStream>| {
        let mut line = String::new();
        let mut length = 0;
        while socket.read_line(&mut line).ok()? > 0 {
            if let Some(value) = line.strip_prefix("content-length: ") {
                length = value.trim().parse().unwrap();
            }
            if std::mem::take(&mut line) == "\r\n" {
                socket.read_exact(&mut vec![0; length]).ok()?;
                let response = RESPONSE.lock().unwrap().clone();
                socket.get_mut().write_all(&response).ok()?;
            }
        }
        Some(())
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            std::thread::spawn(move || answer(BufReader::new(socket)));
        }
    });

    [Protocol::Chat, Protocol::Anthropic, Protocol::Responses].map(|protocol| {
        let mut model = config.model().unwrap();
        model.preset.base_url = address.parse().unwrap();
        model.preset.protocol = protocol;
        model.preset.model = "any".to_owned();
        model.key = None;
        HttpProvider::new(model, config.redactor(), None)
    })
}
