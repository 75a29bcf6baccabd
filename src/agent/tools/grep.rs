//! `grep`: finds lines by regular expression, with ripgrep's engine.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Encoding, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use serde::Deserialize;
use serde_json::Value;

use super::page::Page;
use super::{ToolEnvironment, default_path, positive, walk};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::{blocking, open_regular, walk_with_errors};
use crate::system::text::{choices, clip, is_binary};

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 400;
const MAX_CONTEXT: usize = 20;
/// A larger file is searched as a stream, and its encoding is guessed from this many bytes at its start.
const MAX_DECODED_BYTES: u64 = 8 << 20;
const MAX_LINE_MIB: usize = 64;
const MAX_LISTED_FAILURES: usize = 10;

choices!(OutputMode { Lines = "content", Files = "files_with_matches" | "files", Counts = "count" });

pub struct Grep(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    #[serde(default = "default_path")]
    path: String,
    glob: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    context: Option<i64>,
    offset: Option<i64>,
    limit: Option<i64>,
    #[serde(default)]
    literal: bool,
    output_mode: Option<OutputMode>,
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "grep",
            "Search files by regular expression. Skips what git ignores.",
            [
                Param::string("pattern").required(),
                Param::string("path"),
                Param::string("glob").about("Such as *.py"),
                Param::boolean("ignore_case"),
                Param::integer("context").about("Lines around a match"),
                Param::choice("output_mode", OutputMode::WORDS),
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
        let environment = self.0.clone();
        let cancel = context.cancel.clone();
        let arguments: Arguments = parse_arguments(arguments)?;
        let is_secret = context.secret_filter();
        blocking(move || {
            let root = environment.resolve(&arguments.path);
            root.metadata().map_err(|error| environment.explain_io_error("search", &root, &error))?;

            let glob = arguments.glob.as_deref().filter(|glob| !glob.is_empty()).map(walk::matcher).transpose()?;
            let matches_glob =
                |file: &Path| glob.as_ref().is_none_or(|glob| glob.is_match(file.strip_prefix(&root).unwrap_or(file)));

            // As with ripgrep, a file that cannot be read does not end the search.
            let mut search = Search::new(&environment, &arguments)?;
            for entry in walk_with_errors(&root).take_while(|_| !cancel.is_cancelled()) {
                let file = match entry {
                    Ok(file) => file,
                    Err(error) => {
                        search.failures.push(error.to_string());
                        continue;
                    }
                };

                // The gate has judged only the root, so secret files under it have to be skipped here.
                let is_root = file == root;
                if !is_root && (is_secret(&file) || !matches_glob(&file)) {
                    continue;
                }
                match search.search_file(&file, is_root) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => search.failures.push(format!("{} ({error})", environment.show(&file))),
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
    output: OutputMode,
    page: Page,
    /// What could not be searched to its end, and why.
    failures: Vec<String>,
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

        let context_lines = positive(arguments.context).unwrap_or(0).min(MAX_CONTEXT);
        let mut searcher = SearcherBuilder::new();
        searcher
            .line_terminator(grep_matcher::LineTerminator::crlf())
            .before_context(context_lines)
            .after_context(context_lines);
        searcher.heap_limit(Some(MAX_LINE_MIB << 20));

        let page = Page::new(arguments.offset, arguments.limit, MAX_LINES, environment.list_bytes());
        let output = arguments.output_mode.unwrap_or(OutputMode::Lines);
        Ok(Self { environment, matcher, searcher, output, page, failures: Vec::new(), binary_files: 0 })
    }

    /// Returns whether the page has room for more. `is_requested` is whether the call named this very file.
    fn search_file(&mut self, path: &Path, is_requested: bool) -> io::Result<bool> {
        let mut file = open_regular(path)?;
        let name = self.environment.show(path);
        let mut start = Vec::new();
        file.by_ref().take(MAX_DECODED_BYTES).read_to_end(&mut start)?;
        if is_binary(&start) {
            self.binary_files += 1;
            if is_requested {
                return Err(io::Error::other("it is binary; read_file reads documents"));
            }
            return Ok(true);
        }

        let document = self.environment.decoder.open(&start);
        let mut sink = MatchSink {
            name: &name,
            environment: self.environment,
            page: &mut self.page,
            output: self.output,
            count: 0,
            wants_more: true,
        };
        if (start.len() as u64) < MAX_DECODED_BYTES {
            self.searcher.build().search_slice(&self.matcher, document.text.as_bytes(), &mut sink)?;
        } else {
            let encoding = Encoding::new(document.encoding_name()).ok().filter(|_| document.encoding_name() != "UTF-8");
            file.rewind()?;
            let searched =
                self.searcher.clone().encoding(encoding).build().search_file(&self.matcher, &file, &mut sink);
            searched.map_err(|error| match error.raw_os_error() {
                Some(_) => error,
                None => io::Error::other(format!("it has a line of over {MAX_LINE_MIB} MiB")),
            })?;
        }

        Ok(match (self.output, sink.count) {
            (OutputMode::Lines, _) | (_, 0) => sink.wants_more,
            (OutputMode::Files, _) => self.page.push(&name),
            (OutputMode::Counts, count) => self.page.push(&format!("{name}:{count}")),
        })
    }

    fn finish(self) -> String {
        if self.failures.is_empty() {
            let binary = if self.binary_files > 0 { " Binary files, such as documents, are not searched." } else { "" };
            let skipped = "Secret files and those that git ignores are skipped unless path names them.";
            return self.page.finish(&format!("No match. {skipped}{binary}"));
        }

        let more = self.failures.len().saturating_sub(MAX_LISTED_FAILURES);
        let more = if more > 0 { format!(", and {more} more") } else { String::new() };
        let named = self.failures[..self.failures.len().min(MAX_LISTED_FAILURES)].join(", ");
        let found = self.page.finish("The search is incomplete, and found nothing in the rest.");
        format!("{found}\n[Not searched to the end: {named}{more}.]")
    }
}

/// Receives the matches in one file.
struct MatchSink<'a> {
    name: &'a str,
    environment: &'a ToolEnvironment,
    page: &'a mut Page,
    output: OutputMode,
    count: u64,
    wants_more: bool,
}

impl MatchSink<'_> {
    fn add(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> io::Result<bool> {
        if self.output != OutputMode::Lines {
            return Ok(self.output == OutputMode::Counts || self.count == 0);
        }

        // The line is redacted before it is cut, because half a key would no longer be recognised.
        let line = self.environment.redactor.redact(String::from_utf8_lossy(line.trim_ascii_end()).replace('\0', " "));
        let ellipsis = if line.len() > MAX_LINE_BYTES { "… [line cut]" } else { "" };
        let number = number.unwrap_or(0);
        let result = format!("{number}{separator}{}{ellipsis}", clip(&line, MAX_LINE_BYTES));
        self.wants_more = self.page.push_under(Some(self.name), &result);
        Ok(self.wants_more)
    }
}

impl Sink for MatchSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        self.add(':', hit.line_number(), hit.bytes())
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        self.add('-', near.line_number(), near.bytes())
    }
}
