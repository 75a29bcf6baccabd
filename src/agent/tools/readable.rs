//! Converts the body of an HTTP response to text. HTML becomes Markdown.

use std::collections::HashMap;

use encoding_rs::Encoding;
use htmd::node::Node;

use crate::system::text::{Decoder, is_binary};

/// How much of a page is searched for its `<meta>`.
const PRESCAN_BYTES: usize = 16 << 10;
const MAX_DEPTH: usize = 400;
const NOT_CONTENT: [&str; 12] =
    ["script", "style", "noscript", "template", "svg", "img", "iframe", "nav", "footer", "button", "select", "canvas"];
/// The end tags of these elements are optional or do not exist.
const UNCLOSED: &str =
    "area base br col dd dt embed hr img input li link meta option p param path source td th tr track wbr";
/// The converter recurses once for each level of the page.
const STACK_BYTES: usize = 64 << 20;

/// Returns a file name to save these bytes under, if they are a document that the converter reads.
pub fn document_name(bytes: &[u8]) -> Option<String> {
    let extension = infer::get(bytes)?.extension();
    ["pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp"].contains(&extension).then(|| format!("download.{extension}"))
}

/// `content_type` is the content type, in lower case. As in a browser, a byte order mark decides the encoding, then the
/// header, then the page's own `<meta>`, and only then a guess.
pub fn text(bytes: &[u8], content_type: &str, decoder: Decoder) -> Result<String, String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_lowercase();
    let is_html = content_type.contains("html") || (content_type.is_empty() && head.contains("<html"));
    let header_encoding = charset(content_type);
    if is_binary(bytes) && header_encoding.is_none_or(Encoding::is_ascii_compatible) {
        return Err(format!("it is not text ({content_type}); download it with a command instead"));
    }

    let decode = |declared: Option<&'static Encoding>| match declared {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => decoder.decode(bytes),
    };
    if !is_html {
        return Ok(decode(header_encoding));
    }

    std::thread::scope(|scope| {
        let convert = || markdown(&decode(header_encoding.or_else(|| declared_in_page(&head))));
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
        if node.tag_name() == Some("meta")
            && let Some(encoding) = declared_in_meta(node)
        {
            return Some(encoding);
        }
        node.children().iter().find_map(|child| find(&child))
    }

    let tree = htmd::HtmlToMarkdown::new().html_to_tree(head).ok()?;
    let declared = find(&tree.root())?;
    // A page that could be read this far is not UTF-16, whatever it says.
    Some(declared.output_encoding())
}

fn declared_in_meta(meta: &Node<'_>) -> Option<&'static Encoding> {
    if let Some(label) = meta.attr("charset")
        && let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes())
    {
        return Some(encoding);
    }
    if meta.attr("http-equiv").as_deref() != Some("content-type") {
        return None;
    }
    charset(&meta.attr("content")?)
}

fn markdown(html: &str) -> Result<String, String> {
    let too_deep = || format!("its HTML nests deeper than {MAX_DEPTH} levels");
    // Parsing takes quadratic time on deep pages, so a count of tags refuses those first.
    if estimate_depth(html) > 10 * MAX_DEPTH {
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

/// Estimates how deeply the page nests by counting tags, without parsing it.
fn estimate_depth(html: &str) -> usize {
    let mut open = HashMap::<String, usize>::new();
    let mut depth = 0;
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if !name.starts_with(char::is_alphabetic) || UNCLOSED.split(' ').any(|known| name.eq_ignore_ascii_case(known)) {
            continue;
        }
        let count = open.entry(name.to_lowercase()).or_default();
        if !tag.starts_with('/') {
            *count += 1;
            depth += 1;
        } else if *count > 0 {
            *count -= 1;
            depth -= 1;
        }
        deepest = deepest.max(depth);
    }
    deepest
}
