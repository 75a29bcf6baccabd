//! Fuzz target: any edit of any text.

use super::splice::{Scope, splice};

pub fn edit(original: &str, old: &str, new: &str) {
    let plain = |text: &str| text.replace("\r\n", "\n");
    let once = splice(original, old, new, Scope::Once);
    let Ok(all) = splice(original, old, new, Scope::Everywhere) else { return assert!(once.is_err()) };
    assert!(once.ok().is_none_or(|once| once.text == all.text && once.count == 1));
    // A lone carriage return may meet a newline, and then reads as a line ending.
    let expected = plain(original).replace(&plain(old), &plain(new));
    assert_eq!(all.text.replace('\r', ""), expected.replace('\r', ""));
    assert!(expected.contains('\r') || plain(original).contains('\r') || plain(&all.text) == expected);
}
