//! A saved message: `.eml`, Outlook's `.msg`, or a web page that was saved in the same form as `.mht`.

use mailparse::{DispositionType, MailHeaderMap, ParsedMail};

use super::compound_file::CompoundFile;
use super::reading::join;
use super::{Fault, Reading, html};
use crate::system::text::{Decoder, headline};

/// The name of each stream of a `.msg` is this, and then the id and the type of its property.
pub const OUTLOOK_PROPERTY: &str = "__substg1.0_";

#[derive(Default)]
struct Message {
    fields: Vec<(&'static str, Option<String>)>,
    bodies: Vec<String>,
    attachments: Vec<String>,
}

impl From<Message> for Reading {
    fn from(message: Message) -> Self {
        let fields = message.fields.into_iter().filter_map(|(name, value)| {
            Some(headline(&value?, 2000)).filter(|value| !value.is_empty()).map(|value| format!("{name}: {value}"))
        });
        let bodies = message.bodies.iter().map(|body| body.trim_end().to_owned());
        let head = fields.collect::<Vec<_>>().join("\n");
        let attachments = message.attachments.iter().map(|it| format!("[attachment, not read: {}]", headline(it, 200)));
        Self::whole(&join([head].into_iter().chain(bodies).chain(attachments)))
    }
}

pub fn read(bytes: &[u8], decoder: Decoder) -> Result<Reading, Fault> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let bytes: Vec<u8> = bytes.iter().map(|byte| if *byte == line_end { b'\n' } else { *byte }).collect();
    let mut message = Message::default();
    message.add_mail(&bytes, decoder)?;
    Ok(message.into())
}

impl Message {
    fn add_mail(&mut self, bytes: &[u8], decoder: Decoder) -> Result<(), Fault> {
        let mail = mailparse::parse_mail(bytes).map_err(Fault::broken)?;
        // Chinese mail programs often put bytes of GBK into a field without saying so.
        let value = |header: &mailparse::MailHeader<'_>| match header.get_value_raw() {
            raw if raw.is_ascii() => header.get_value(),
            raw => decoder.decode(raw),
        };
        let names = ["From", "To", "Cc", "Date", "Subject"];
        self.fields = names.map(|name| (name, mail.headers.get_first_header(name).map(value))).into();
        self.add_part(&mail, decoder)
    }

    fn add_part(&mut self, part: &ParsedMail<'_>, decoder: Decoder) -> Result<(), Fault> {
        let disposition = part.get_content_disposition();
        let name = disposition.params.get("filename").or(part.ctype.params.get("name"));
        let is_attached = name.is_some() || disposition.disposition == DispositionType::Attachment;
        let raw = || part.get_body_raw().map_err(Fault::broken);
        let text = || match part.ctype.params.get("charset") {
            Some(charset) if !charset.eq_ignore_ascii_case("us-ascii") => part.get_body().map_err(Fault::broken),
            _ => Ok(decoder.decode(&raw()?)),
        };
        match &*part.ctype.mimetype {
            // Only the HTML keeps the columns of a table, and it comes last.
            "multipart/alternative" => {
                let is_readable = |it: &&ParsedMail<'_>| it.ctype.mimetype == "text/html" || !it.subparts.is_empty();
                if let Some(best) = part.subparts.iter().rfind(is_readable).or(part.subparts.first()) {
                    self.add_part(best, decoder)?;
                }
            }
            _ if !part.subparts.is_empty() => part.subparts.iter().try_for_each(|it| self.add_part(it, decoder))?,
            "message/rfc822" => {
                self.bodies.push(format!("[forwarded message]\n\n{}", read(&raw()?, decoder)?.markdown()))
            }
            "text/html" if !is_attached => self.bodies.push(html::read(&text()?)?.markdown()),
            "text/plain" if !is_attached => self.bodies.push(text()?),
            kind => self.attachments.push(name.map_or(kind, String::as_str).to_owned()),
        }
        Ok(())
    }
}

/// The ids of the properties are those of Microsoft's specification MS-OXPROPS.
pub fn read_outlook(file: &mut CompoundFile<'_>, decoder: Decoder) -> Result<Reading, Fault> {
    let attached: Vec<String> = file.names().into_iter().filter(|name| name.starts_with("__attach")).collect();
    let sent = sent_time(&file.stream("__properties_version1.0").unwrap_or_default());
    let mut text = |folder: &str, id: &str| {
        let mut stream = |kind: &str| file.stream(&format!("{folder}/{OUTLOOK_PROPERTY}{id}{kind}"));
        let unicode = stream("001F").map(|bytes| encoding_rs::UTF_16LE.decode(&bytes).0.into_owned());
        let text = unicode.or_else(|| Some(decoder.decode(&stream("001E").or_else(|| stream("0102"))?)))?;
        Some(text.trim_end_matches('\0').to_owned())
    };

    let sender = [text("", "0C1A"), text("", "5D01").or_else(|| text("", "0C1F")).map(|it| format!("<{it}>"))];
    let sender = sender.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let (to, copied, subject) = (text("", "0E04"), text("", "0E03"), text("", "0037"));
    let body = match text("", "1013") {
        Some(page) => html::read(&page)?.markdown(),
        None => text("", "1000").unwrap_or_else(|| super::reading::unread("body")),
    };
    let name =
        |folder: &String| ["3707", "3704", "3001"].into_iter().find_map(|id| text(folder, id)).unwrap_or_default();
    let attachments = attached.iter().map(name).collect();
    let fields = vec![("From", Some(sender)), ("To", to), ("Cc", copied), ("Date", sent), ("Subject", subject)];
    Ok(Message { fields, bodies: vec![body], attachments }.into())
}

/// After its header, the stream has 16 bytes for each property. A time counts tenths of a microsecond since 1601.
fn sent_time(properties: &[u8]) -> Option<String> {
    const SUBMIT_TIME: [u8; 4] = 0x0039_0040_u32.to_le_bytes();
    const SECONDS_TO_1970: i64 = 11_644_473_600;
    let entry = properties.get(32..)?.chunks_exact(16).find(|entry| entry.starts_with(&SUBMIT_TIME))?;
    let ticks = i64::from_le_bytes(entry[8..].try_into().ok()?);
    Some(jiff::Timestamp::from_second(ticks / 10_000_000 - SECONDS_TO_1970).ok()?.to_string())
}
