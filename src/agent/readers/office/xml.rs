//! XML as a small tree of local names. Prefixes differ among writers, and the names that we look for do not clash.

use std::str::FromStr;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

const MAX_DEPTH: usize = 256;

/// An XML element. A text node is stored as an element with no name.
#[derive(Default)]
pub struct Element {
    pub name: String,
    pub text: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

impl Element {
    /// `take` sees each element as it closes, and keeps it out of the tree by returning true.
    pub fn parse(xml: &str, take: &mut dyn FnMut(&Element) -> bool) -> Result<Self, String> {
        let (mut reader, mut open) = (Reader::from_str(xml), Vec::<Self>::new());
        loop {
            let text = |text: &str| Some(Self { text: text.to_owned(), ..Self::default() });
            let closed = match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(_) if open.len() == MAX_DEPTH => return Err(format!("more than {MAX_DEPTH} levels")),
                Event::Start(tag) => {
                    open.push(Self::of(&tag));
                    None
                }
                Event::Empty(tag) => Some(Self::of(&tag)),
                Event::End(_) => open.pop(),
                Event::Text(piece) => text(&piece.xml10_content()),
                Event::CData(piece) => text(&piece.xml10_content()),
                Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                    Ok(Some(c)) => text(&c.to_string()),
                    _ => escape::resolve_predefined_entity(&entity.xml10_content()).and_then(text),
                },
                Event::Eof => return Err("it is cut short".to_owned()),
                _ => None,
            };
            match (closed, open.last_mut()) {
                // A `Fallback` element repeats its sibling's content for older programs, so it is dropped.
                (Some(closed), Some(parent)) if closed.name != "Fallback" && !take(&closed) => {
                    parent.children.push(closed)
                }
                (Some(root), None) if !root.name.is_empty() => return Ok(root),
                _ => {}
            }
        }
    }

    fn of(tag: &BytesStart<'_>) -> Self {
        let mut attributes = tag.attributes();
        let attributes = attributes.with_checks(false).flatten().filter_map(|attribute| {
            let value = attribute.normalized_value(XmlVersion::Explicit1_0).ok()?;
            Some((attribute.key.into_inner().to_owned(), value.into_owned()))
        });
        Self { name: tag.local_name().into_inner().to_owned(), attributes: attributes.collect(), ..Self::default() }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let is_it = |key: &str| key.strip_suffix(name).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with(':'));
        self.attributes.iter().find(|(key, _)| is_it(key)).map(|(_, value)| &**value)
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.attribute(name)?.trim().parse().ok()
    }

    /// Whether a boolean attribute is true.
    pub fn is_set(&self, name: &str) -> bool {
        matches!(self.attribute(name), Some("1" | "true" | "on"))
    }

    /// The state of a switch, which is an element that means "on" unless its `val` says otherwise.
    pub fn flag(&self, path: &str) -> Option<bool> {
        Some(!matches!(self.at(path)?.attribute("val"), Some("0" | "false" | "off")))
    }

    /// The children, without the text between them.
    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| !child.name.is_empty())
    }

    /// The id of a relationship, which may stand beside an `id` with no prefix.
    pub fn link(&self) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.ends_with(":id")).map(|(_, value)| &**value)
    }

    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first element down a path of names, such as `pPr/numPr`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children.iter().find(|child| child.name == name))
    }

    /// The `val` of the element down this path.
    pub fn value(&self, path: &str) -> Option<&str> {
        self.at(path)?.attribute("val")
    }

    pub fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find_map(|child| if child.name == name { Some(child) } else { child.find(name) })
    }

    /// The outermost elements of this name, at any depth.
    pub fn all(&self, name: &str) -> Vec<&Self> {
        self.children.iter().flat_map(|child| if child.name == name { vec![child] } else { child.all(name) }).collect()
    }

    pub fn all_text(&self) -> String {
        self.children.iter().fold(self.text.clone(), |text, child| text + &child.all_text())
    }
}
