//! Runs tree-sitter's bash grammar within limits of size and time.

use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// Linux does not pass a longer argument to a shell.
const MAX_LINE_BYTES: usize = 128 * 1024;
/// The grammar takes quadratic memory for a pipeline that does not parse.
const MAX_PIPES: usize = 4000;

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn parse_tree(source: &str, deadline: Instant) -> Option<Tree> {
    if source.len() > MAX_LINE_BYTES || source.matches('|').count() > MAX_PIPES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut check_deadline =
        |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut check_deadline);
    // The scanner can run for long between two progress callbacks, so its input also ends at the deadline.
    let mut read = |at: usize, _| {
        let rest = source.as_bytes().get(at..).filter(|_| Instant::now() < deadline).unwrap_or_default();
        &rest[..rest.len().min(4096)]
    };
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| Instant::now() < deadline)
}
