//! What a server sent, as text worth reading.

use std::collections::HashMap;

use encoding_rs::Encoding;
use htmd::node::Node;

use crate::system::text::{Decoder, is_binary};

/// How much of a page is searched for its `<meta>`.
const PRESCAN_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 400;
const NOT_CONTENT: [&str; 12] =
    ["script", "style", "noscript", "template", "svg", "img", "iframe", "nav", "footer", "button", "select", "canvas"];
/// Their end tags may be left out, or do not exist.
const UNCLOSED: &str =
    "area base br col dd dt embed hr img input li link meta option p param path source td th tr track wbr";
/// The converter recurses once for each level of the page.
const STACK_BYTES: usize = 64 << 20;

/// The name of a file for these bytes, if they are a document that the converter reads.
pub fn document_name(bytes: &[u8]) -> Option<String> {
    let extension = infer::get(bytes)?.extension();
    ["pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp"].contains(&extension).then(|| format!("download.{extension}"))
}

/// `kind` is the content type, in lower case. As in a browser, a byte order mark decides the encoding, then the
/// header, then the page's own `<meta>`, and only then a guess.
pub fn text(bytes: &[u8], kind: &str, decoder: Decoder) -> Result<String, String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_lowercase();
    let is_html = kind.contains("html") || (kind.is_empty() && head.contains("<html"));
    let of_header = charset(kind);
    if is_binary(bytes) && of_header.is_none_or(Encoding::is_ascii_compatible) {
        return Err(format!("it is not text ({kind}); download it with a command instead"));
    }
    let decode = |declared: Option<&'static Encoding>| match declared {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => decoder.decode(bytes),
    };
    if !is_html {
        return Ok(decode(of_header));
    }
    std::thread::scope(|scope| {
        let convert = || markdown(&decode(of_header.or_else(|| declared_in_page(&head))));
        let converting = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, convert);
        converting.map_err(|error| error.to_string())?.join().unwrap_or(Err("its HTML cannot be read".to_owned()))
    })
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    let content_type: mime::Mime = content_type.trim_end_matches([';', ' ']).parse().ok()?;
    Encoding::for_label_no_replacement(content_type.get_param(mime::CHARSET)?.as_str().trim_matches('\'').as_bytes())
}

fn declared_in_page(head: &str) -> Option<&'static Encoding> {
    fn find(node: &Node<'_>) -> Option<&'static Encoding> {
        let of_pragma =
            || charset(&node.attr("content").filter(|_| node.attr("http-equiv").as_deref() == Some("content-type"))?);
        let own =
            || node.attr("charset").and_then(|it| Encoding::for_label_no_replacement(it.as_bytes())).or_else(of_pragma);
        (node.tag_name() == Some("meta"))
            .then(own)
            .flatten()
            .or_else(|| node.children().iter().find_map(|child| find(&child)))
    }
    // A page that could be read this far is not UTF-16, whatever it says.
    Some(find(&htmd::HtmlToMarkdown::new().html_to_tree(head).ok()?.root())?.output_encoding())
}

fn markdown(html: &str) -> Result<String, String> {
    let too_deep = || format!("its HTML nests deeper than {MAX_DEPTH} levels");
    // Parsing takes quadratic time on deep pages, so a count of tags refuses those first.
    if apparent_depth(html) > 10 * MAX_DEPTH {
        return Err(too_deep());
    }
    let converter = htmd::HtmlToMarkdown::builder().skip_tags(NOT_CONTENT.into()).build();
    let tree = converter.html_to_tree(html).map_err(|error| error.to_string())?;
    if is_deeper(&tree.root(), MAX_DEPTH) {
        return Err(too_deep());
    }
    let text = converter.convert(&tree).map_err(|error| error.to_string())?;
    Ok(if text.trim().is_empty() { "[The page has no text; it may need JavaScript.]".to_owned() } else { text })
}

fn is_deeper(node: &Node<'_>, levels: usize) -> bool {
    levels == 0 || node.children().iter().any(|child| is_deeper(&child, levels - 1))
}

fn apparent_depth(html: &str) -> usize {
    let (mut open, mut depth, mut deepest) = (HashMap::<String, usize>::new(), 0, 0);
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if !name.starts_with(char::is_alphabetic) || UNCLOSED.split(' ').any(|known| name.eq_ignore_ascii_case(known)) {
            continue;
        }
        let count = open.entry(name.to_lowercase()).or_default();
        if !tag.starts_with('/') {
            (*count, depth) = (*count + 1, depth + 1);
        } else if *count > 0 {
            (*count, depth) = (*count - 1, depth - 1);
        }
        deepest = deepest.max(depth);
    }
    deepest
}
