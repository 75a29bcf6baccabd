//! Attaches files to the user's message: those given by `--attach`, and those mentioned as `@path` in its text.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::readers::Reader;
use crate::config::{Config, ConfigError, Model};
use crate::kernel::{Converted, Converter, Part, SecretFilter};
use crate::system::fs::{open_regular, read_file, resolve_loosely as resolve};
use crate::system::text::{Decoder, clip, estimate_tokens, head_tokens, is_binary};

const MAX_MIB: u64 = 5;
/// How much of a text file's start is attached when the whole file is too large.
const SAMPLE_TOKENS: u64 = 300;
const MAX_SCANNED_PAGES: usize = 8;
/// About what a picture of a page costs.
const PAGE_TOKENS: u64 = 2000;
const MAX_MENTIONS: usize = 50;
const MAX_MENTION_BYTES: usize = 400;
const MAX_LISTED_ENTRIES: usize = 200;
/// Lines are looked for in a file of up to this size.
const MAX_EXCERPTED_MIB: u64 = 64;

/// A file or a folder that a message names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mention<'a> {
    pub path: &'a str,
    /// The first and the last line that are wanted, from 1.
    lines: Option<(usize, usize)>,
}

#[derive(Clone)]
pub struct Attacher {
    cwd: PathBuf,
    user_home: PathBuf,
    decoder: Decoder,
    reader: Arc<Reader>,
    window: u64,
    sees_images: bool,
    is_secret: SecretFilter,
}

impl Attacher {
    pub fn new(config: &Config, model: &Model, is_secret: SecretFilter) -> Self {
        // `auto` chooses a preset by what is attached, so anything that one of its presets can take is accepted.
        let is_auto = config.settings.model.preset_id.eq_ignore_ascii_case(crate::config::AUTO);
        let largest_window =
            if is_auto { config.keyed_presets().iter().map(|preset| preset.window()).max() } else { None };
        Self {
            cwd: config.cwd.clone(),
            user_home: config.home.user.clone(),
            decoder: config.settings.text.decoder,
            reader: Arc::new(Reader::new(config)),
            window: largest_window.unwrap_or(model.preset.window()),
            sees_images: model.preset.quirks.images || is_auto || config.describer_for(&model.preset).is_some(),
            is_secret,
        }
    }

    /// Attaches the files of one message, which share one token budget. This call blocks.
    pub fn attach_all<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p Path>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Part>, ConfigError> {
        let mut room = self.room();
        let mut parts = Vec::new();
        for path in paths {
            parts.extend(self.attach_within(path, &mut room, cancel)?);
        }
        Ok(parts)
    }

    /// The same for what a message mentions.
    pub fn attach_mentions(
        &self,
        mentions: &[Mention<'_>],
        cancel: &CancellationToken,
    ) -> Result<Vec<Part>, ConfigError> {
        let mut room = self.room();
        let mut parts = Vec::new();
        for mention in mentions {
            match mention.lines {
                Some(lines) => parts.push(self.excerpt(mention.path.as_ref(), lines, &mut room, cancel)?),
                None => parts.extend(self.attach_within(mention.path.as_ref(), &mut room, cancel)?),
            }
        }
        Ok(parts)
    }

    /// Attaches one file, which gets the whole budget. This call blocks.
    pub fn attach(&self, path: &Path, cancel: &CancellationToken) -> Result<Vec<Part>, ConfigError> {
        self.attach_within(path, &mut self.room(), cancel)
    }

    /// How many tokens the files of one message may take.
    pub fn room(&self) -> u64 {
        self.window / 8 * 5
    }

    /// Attaches an image that came with a message and has no file. This call blocks.
    pub fn image(&self, bytes: Vec<u8>, cancel: &CancellationToken) -> Part {
        match self.reader.fit_image(bytes, cancel) {
            Ok((image, _)) => image,
            Err(why) => Part::text(format!("[An image is left out: {why}.]")),
        }
    }

    /// Attaches the whole text if it fits in `room`, and subtracts it. Otherwise only its start is attached.
    pub fn text(path: &str, text: &str, room: &mut u64) -> Part {
        match room.checked_sub(estimate_tokens(text.as_bytes())) {
            Some(left) => {
                *room = left;
                Part::file(path, None, text)
            }
            None => too_large_to_attach(path, text),
        }
    }

    fn attach_within(&self, path: &Path, room: &mut u64, cancel: &CancellationToken) -> Result<Vec<Part>, ConfigError> {
        let refuse = |why: &str| refusal(path, why);
        let real = self.resolve_unless_secret(path)?;
        let name = path.display().to_string();
        if real.is_dir() {
            let listing = self.listing(&real).map_err(|error| refuse(&error.to_string()))?;
            *room = room.saturating_sub(estimate_tokens(listing.as_bytes()));
            return Ok(vec![Part::file_start(&name, "a folder's listing", &listing)]);
        }
        if let Some(image) = self.reader.image(&real, cancel) {
            if !self.sees_images {
                return Err(refuse(
                    "this model cannot see images; choose another preset, or name one that describes them in model.vision_preset_id",
                ));
            }
            let (image, _) = image.map_err(|why| refuse(&why))?;
            return Ok(vec![image]);
        }
        if let Some(converted) = self.reader.markdown(&real, cancel) {
            let converted = converted.map_err(|why| refuse(&why))?;
            if !converted.has_text && !self.sees_images {
                return Err(refuse(
                    "it is scanned, and this model cannot see images; choose another preset, or name an OCR command in documents.converter",
                ));
            }
            let mut parts = vec![self.document(&name, &real, &converted.markdown, room)];
            parts.extend(self.scanned_pages(&name, &real, &converted, room, cancel));
            return Ok(parts);
        }

        let mut bytes = Vec::new();
        let read = open_regular(&real).and_then(|file| file.take(MAX_MIB << 20).read_to_end(&mut bytes));
        let length = read.map_err(|error| refuse(&error.to_string()))?;
        let is_whole = (length as u64) < MAX_MIB << 20;
        if is_binary(&bytes) {
            return Err(refuse("only text, documents and PNG, JPEG, GIF and WebP images can be attached"));
        }
        let text = self.decoder.decode(&bytes).replace("\r\n", "\n");
        Ok(vec![if is_whole { Self::text(&name, &text, room) } else { too_large_to_attach(&name, &text) }])
    }

    fn resolve_unless_secret(&self, path: &Path) -> Result<PathBuf, ConfigError> {
        let real = resolve(path, &self.cwd, &self.user_home);
        if (self.is_secret)(&real) {
            return Err(refusal(
                path,
                "it may hold secrets, or a rule denies it; paste the lines that the model needs",
            ));
        }
        Ok(real)
    }

    fn listing(&self, folder: &Path) -> std::io::Result<String> {
        let entries = folder.read_dir()?.flatten().filter(|entry| !(self.is_secret)(&entry.path()));
        let slash = |entry: &std::fs::DirEntry| if entry.path().is_dir() { "/" } else { "" };
        let mut names: Vec<String> =
            entries.map(|entry| format!("{}{}", entry.file_name().display(), slash(&entry))).collect();
        names.sort_unstable();
        if names.len() > MAX_LISTED_ENTRIES {
            let more = names.split_off(MAX_LISTED_ENTRIES).len();
            names.push(format!("[{more} more. Read on with list_dir.]"));
        }
        Ok(if names.is_empty() { "[The folder is empty.]".to_owned() } else { names.join("\n") })
    }

    /// The lines are those that an editor shows, so only a document that is no text file is converted first.
    fn excerpt(
        &self,
        path: &Path,
        (first, last): (usize, usize),
        room: &mut u64,
        cancel: &CancellationToken,
    ) -> Result<Part, ConfigError> {
        let refuse = |why: &str| refusal(path, why);
        let real = self.resolve_unless_secret(path)?;
        let bytes = read_file(&real, MAX_EXCERPTED_MIB).map_err(|error| refuse(&error.to_string()))?;
        let text = if is_binary(&bytes) || Reader::is_slow(&real) {
            self.reader
                .markdown(&real, cancel)
                .ok_or_else(|| refuse("it has no lines; leave the numbers out"))?
                .map_err(|why| refuse(&why))?
                .markdown
                .clone()
        } else {
            self.decoder.decode(&bytes)
        };
        let total = text.lines().count();
        if first == 0 || first > last || first > total {
            return Err(refuse(&format!("it has the lines 1 to {total}, and not {first} to {last}")));
        }

        let last = last.min(total);
        let lines = text.lines().skip(first - 1).take(last + 1 - first).collect::<Vec<_>>().join("\n");
        let tokens = estimate_tokens(lines.as_bytes());
        *room =
            room.checked_sub(tokens).ok_or_else(|| refuse("those lines do not fit this model's window; name fewer"))?;
        Ok(Part::file_start(&path.display().to_string(), &format!("lines {first} to {last} of {total}"), &lines))
    }

    fn document(&self, name: &str, path: &Path, markdown: &str, room: &mut u64) -> Part {
        let is_text = !Reader::is_slow(path);
        let note = if is_text { "Markdown; to edit it, read_file with raw=true" } else { "Markdown" };
        let start = start_of(markdown, (self.window / 2).min(*room).max(SAMPLE_TOKENS));
        *room = room.saturating_sub(estimate_tokens(start.as_bytes()));
        if start == markdown { Part::file(name, Some(note), &start) } else { Part::file_start(name, note, &start) }
    }

    fn scanned_pages(
        &self,
        name: &str,
        path: &Path,
        converted: &Converted,
        room: &mut u64,
        cancel: &CancellationToken,
    ) -> Vec<Part> {
        let mut parts = Vec::new();
        for (index, (number, line)) in converted.unread_pages.iter().enumerate().filter(|_| self.sees_images) {
            if index == MAX_SCANNED_PAGES || *room < PAGE_TOKENS {
                let advice = format!("For the pictures from page {number} on, use read_file and offset={line}");
                parts.push(Part::file_start(name, "more pages", &format!("[{advice}.]")));
                break;
            }
            *room -= PAGE_TOKENS;
            let about = format!("page {number}");
            match self.reader.page(path, *number, cancel) {
                Ok(picture) => parts.extend([Part::file_start(name, &about, "[Its picture follows.]"), picture]),
                Err(why) => parts.push(Part::file_start(name, &about, &format!("[It cannot be shown: {why}.]"))),
            }
        }
        parts
    }

    /// Lists the files and folders that a text mentions. An `@` that names none is just text.
    pub fn mentions<'a>(&self, text: &'a str) -> Vec<Mention<'a>> {
        let at_signs =
            text.match_indices('@').filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_ascii_alphanumeric()));
        let mut paths = Vec::new();
        for (at, _) in at_signs.take(MAX_MENTIONS) {
            let Some(path) = self.mentioned(clip(&text[at + 1..], MAX_MENTION_BYTES)) else { continue };
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// Whether attaching the file may take long enough to freeze a screen.
    pub fn is_slow(&self, path: &str) -> bool {
        Reader::is_slow(&resolve(path.as_ref(), &self.cwd, &self.user_home))
    }

    /// Finds the longest prefix of `rest` that names a file, because Chinese puts no space after a name. A folder needs
    /// a slash, so that a handle such as `@docs` stays text, and no name after it, so that `@src/typo.rs` is not `@src/`.
    fn mentioned<'a>(&self, rest: &'a str) -> Option<Mention<'a>> {
        let real = |path: &str| resolve(path.as_ref(), &self.cwd, &self.user_home);
        let with_lines = |path: &'a str, after: &str| Mention { path, lines: line_range(after) };
        if let Some(quoted) = rest.strip_prefix('"') {
            let (path, after) = quoted.split_once('"').unwrap_or((quoted, ""));
            return (!path.is_empty() && real(path).exists()).then(|| with_lines(path, after));
        }

        let word = rest.split(char::is_whitespace).next()?;
        let ends =
            word.char_indices().filter(|(_, c)| !c.is_ascii_alphanumeric()).map(|(end, _)| end).chain([word.len()]);
        ends.rev().map(|end| word.split_at(end)).find_map(|(path, after)| {
            let name_goes_on = after
                .trim_start_matches(['.', '/'])
                .starts_with(|c: char| c.is_ascii_alphanumeric() || "_-[".contains(c));
            let could_be_folder = path.contains('/') && path.len() > 1 && !name_goes_on;
            match real(path) {
                real if real.is_file() => Some(with_lines(path, after)),
                real if could_be_folder && real.is_dir() => Some(Mention { path, lines: None }),
                _ => None,
            }
        })
    }
}

/// Reads `:10-40`, `:10`, `:10-` or GitHub's `#L10-L40` at the start of the text. Several ranges count as one that spans
/// them. A number that begins a phrase, as in `：3个问题`, is no line.
fn line_range<'t>(text: &'t str) -> Option<(usize, usize)> {
    fn number(text: &str) -> Option<(usize, &str)> {
        let text = text.strip_prefix('L').unwrap_or(text);
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        (!digits.is_empty()).then(|| (digits.parse().unwrap_or(usize::MAX), rest))
    }
    let (first, mut rest) = number(text.strip_prefix([':', '：', '#'])?)?;
    if rest.starts_with(|c: char| c.is_alphabetic() && !"行到至".contains(c)) {
        return None;
    }
    let mut last = if rest == "-" { usize::MAX } else { first };
    let after_separator =
        |text: &'t str| text.strip_prefix("..").or(text.strip_prefix(['-', '–', '~', ',', '到', '至']));
    while let Some((line, after)) = after_separator(rest).and_then(number) {
        (last, rest) = (line, after);
    }
    Some((first, last))
}

fn refusal(path: &Path, why: &str) -> ConfigError {
    ConfigError(format!("cannot attach {}: {why}.", path.display()))
}

fn too_large_to_attach(path: &str, text: &str) -> Part {
    let start = head_tokens(text, SAMPLE_TOKENS).trim_end();
    let advice = "Read on with read_file, or search it with grep.";
    Part::file_start(path, "its start", &format!("{start}\n[The file is too large to attach whole. {advice}]"))
}

/// The user cannot tell from a document's size whether it fits, so one that does not is cut and not refused.
fn start_of(markdown: &str, tokens: u64) -> String {
    let start = head_tokens(markdown, tokens);
    if start.len() == markdown.len() {
        return start.to_owned();
    }
    let shown = start.matches('\n').count();
    let whole = markdown.lines().count();
    format!("{}\n[Lines 1 to {shown} of {whole}. Read on with read_file and offset={}.]", start.trim_end(), shown + 1)
}
