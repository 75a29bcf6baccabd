//! `grep`: lines by regular expression, with ripgrep's engine.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Encoding, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use serde::Deserialize;
use serde_json::Value;

use super::page::Page;
use super::{ToolEnvironment, here, positive, walk};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::{blocking, open_regular, walk_with_errors};
use crate::system::text::{choices, clip, is_binary};

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 400;
const MAX_CONTEXT: usize = 20;
/// A larger file is searched as it streams by, in the encoding of this much of its start.
const MAX_DECODED_BYTES: u64 = 8 << 20;
const MAX_LINE_MIB: usize = 64;
const MAX_NAMED_GAPS: usize = 10;

choices!(Output { Lines = "content", Files = "files_with_matches", Counts = "count" });

pub struct Grep(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    #[serde(default = "here")]
    path: String,
    glob: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    context: Option<i64>,
    offset: Option<i64>,
    limit: Option<i64>,
    #[serde(default)]
    literal: bool,
    output_mode: Option<Output>,
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search files by regular expression. Gives path:line:text. Skips what git ignores.",
            [
                Param::string("pattern").required(),
                Param::string("path").about("File or folder"),
                Param::string("glob").about("Only these files, such as *.py"),
                Param::boolean("ignore_case"),
                Param::integer("context").about("Lines to show around a match"),
                Param::integer("offset"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Search, Capabilities::READ_FILES).always_listed()
    }

    fn unlisted_params(&self) -> Vec<Param> {
        vec![Param::integer("limit"), Param::boolean("literal"), Param::string("output_mode")]
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { pattern, path, .. } = parse_arguments(arguments)?;
        let intent = self.0.intent(&path, Access::Read);
        Ok(Intent { summary: format!("{pattern} in {}", intent.summary), ..intent })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let (environment, cancel, arguments) =
            (self.0.clone(), context.cancel.clone(), parse_arguments::<Arguments>(arguments)?);
        let is_secret = context.secret_filter();
        blocking(move || {
            let root = environment.resolve(&arguments.path);
            root.metadata().map_err(|error| environment.cannot("search", &root, &error))?;
            let only = arguments.glob.as_deref().filter(|glob| !glob.is_empty()).map(walk::matcher).transpose()?;
            // The gate has judged the root, and nothing under it.
            let is_wanted = |file: &Path| {
                *file == root
                    || (!is_secret(file)
                        && only.as_ref().is_none_or(|only| only.is_match(file.strip_prefix(&root).unwrap_or(file))))
            };
            let mut search = Search::new(&environment, &arguments)?;
            for entry in walk_with_errors(&root).take_while(|_| !cancel.is_cancelled()) {
                // As with ripgrep, what cannot be read does not end the search.
                match entry.as_ref().map(|file| (file, is_wanted(file).then(|| search.file(file, *file == root)))) {
                    Ok((_, Some(Ok(false)))) => break,
                    Ok((file, Some(Err(error)))) => search.gaps.push(format!("{} ({error})", environment.show(file))),
                    Err(error) => search.gaps.push(error.to_string()),
                    Ok(_) => {}
                }
            }
            walk::unless_interrupted(search.finish(), &cancel)
        })
        .await
    }
}

struct Search<'a> {
    environment: &'a ToolEnvironment,
    matcher: RegexMatcher,
    searcher: SearcherBuilder,
    output: Output,
    page: Page,
    /// What could not be searched to its end, and why.
    gaps: Vec<String>,
    binary_files: usize,
}

impl<'a> Search<'a> {
    fn new(environment: &'a ToolEnvironment, arguments: &Arguments) -> Result<Self, String> {
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(arguments.ignore_case)
            .fixed_strings(arguments.literal)
            .multi_line(true)
            .crlf(true)
            .build(&arguments.pattern);
        let matcher = matcher.map_err(|error| format!("Bad regular expression: {error}\nIt matches within one line. Put a backslash before a literal ( [ {{ or *."))?;
        let around = positive(arguments.context).unwrap_or(0).min(MAX_CONTEXT);
        let mut searcher = SearcherBuilder::new();
        searcher.line_terminator(grep_matcher::LineTerminator::crlf()).before_context(around).after_context(around);
        searcher.heap_limit(Some(MAX_LINE_MIB << 20));
        let page = Page::new(arguments.offset, arguments.limit, MAX_LINES, environment.list_bytes());
        let output = arguments.output_mode.unwrap_or(Output::Lines);
        Ok(Self { environment, matcher, searcher, output, page, gaps: Vec::new(), binary_files: 0 })
    }

    /// Searches one file, and says whether the page wants more. `is_named` is whether the call asked for just this one.
    fn file(&mut self, path: &Path, is_named: bool) -> io::Result<bool> {
        let (mut file, mut start, name) = (open_regular(path)?, Vec::new(), self.environment.show(path));
        file.by_ref().take(MAX_DECODED_BYTES).read_to_end(&mut start)?;
        if is_binary(&start) {
            self.binary_files += 1;
            return if is_named { Err(io::Error::other("it is binary; read_file reads documents")) } else { Ok(true) };
        }
        let (document, page) = (self.environment.decoder.open(&start), &mut self.page);
        let mut hits =
            Hits { name: &name, environment: self.environment, page, output: self.output, count: 0, wants_more: true };
        if (start.len() as u64) < MAX_DECODED_BYTES {
            self.searcher.build().search_slice(&self.matcher, document.text.as_bytes(), &mut hits)?;
        } else {
            let encoding = Encoding::new(document.encoding_name()).ok().filter(|_| document.encoding_name() != "UTF-8");
            file.rewind()?;
            let searched =
                self.searcher.clone().encoding(encoding).build().search_file(&self.matcher, &file, &mut hits);
            searched.map_err(|error| match error.raw_os_error() {
                Some(_) => error,
                None => io::Error::other(format!("it has a line of over {MAX_LINE_MIB} MiB")),
            })?;
        }
        Ok(match (self.output, hits.count) {
            (Output::Lines, _) | (_, 0) => hits.wants_more,
            (Output::Files, _) => self.page.push(&name),
            (Output::Counts, count) => self.page.push(&format!("{name}:{count}")),
        })
    }

    fn finish(self) -> String {
        if self.gaps.is_empty() {
            let binary = if self.binary_files > 0 { " Binary files, such as documents, are not searched." } else { "" };
            let skipped = "Secret files and those that git ignores are skipped unless path names them.";
            return self.page.finish(&format!("No match. {skipped}{binary}"));
        }
        let more = self.gaps.len().saturating_sub(MAX_NAMED_GAPS);
        let more = if more > 0 { format!(", and {more} more") } else { String::new() };
        let named = self.gaps[..self.gaps.len().min(MAX_NAMED_GAPS)].join(", ");
        let found = self.page.finish("The search is incomplete, and found nothing in the rest.");
        format!("{found}\n[Not searched to the end: {named}{more}.]")
    }
}

struct Hits<'a> {
    name: &'a str,
    environment: &'a ToolEnvironment,
    page: &'a mut Page,
    output: Output,
    count: u64,
    wants_more: bool,
}

impl Hits<'_> {
    fn add(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> io::Result<bool> {
        if self.output != Output::Lines {
            return Ok(self.output == Output::Counts || self.count == 0);
        }
        // Redacted before it is cut, or half a key could stay.
        let line = self.environment.redactor.redact(String::from_utf8_lossy(line.trim_ascii_end()).replace('\0', " "));
        let ellipsis = if line.len() > MAX_LINE_BYTES { "… [line cut]" } else { "" };
        let (name, number) = (&self.name, number.unwrap_or(0));
        self.wants_more =
            self.page.push(&format!("{name}{separator}{number}{separator}{}{ellipsis}", clip(&line, MAX_LINE_BYTES)));
        Ok(self.wants_more)
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        self.add(':', hit.line_number(), hit.bytes())
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        self.add('-', near.line_number(), near.bytes())
    }
}
