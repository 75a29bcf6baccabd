//! Small functions on text. Nothing here touches a file, a socket or a terminal.

mod built_in;
mod choice;
mod clip;
#[cfg(feature = "web")]
mod coloured;
mod compare;
mod emphasis;
mod encoding;
mod highlight;
mod id;
mod inert;
mod json;
#[cfg(feature = "web")]
mod maths;
mod pattern;
mod redact;
mod sanitize;
mod search;
mod suspect;
mod table;
mod variables;
mod versioned;

pub(crate) use built_in::built_in;
pub(crate) use choice::choices;
pub use choice::{did_you_mean, nearest};
pub use clip::{clip, estimate_tokens, excerpt, find_all, head_tokens, headline, page_of, tail_tokens};
#[cfg(feature = "web")]
pub use coloured::coloured_html;
pub use compare::{hex, sha256, unified_diff};
pub use emphasis::{JOINER, fix_all_emphasis, fix_emphasis};
pub use encoding::{Decoder, Document, is_binary};
pub use highlight::{Token, Tokenizer};
pub use id::random_id;
pub use inert::safe_html;
pub use json::{change_strings, json_values};
pub use pattern::Pattern;
pub use redact::{REDACTED, Redactor};
pub use sanitize::{escape_html, reveal, sanitize};
pub use search::search;
pub use suspect::suspicions;
pub use table::table;
pub use variables::expand;
pub use versioned::{NewerFormat, Unreadable, check_version, versioned};
