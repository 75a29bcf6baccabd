//! Follows a page's drawing instructions, and notes where its words, rules and pictures land.

use std::collections::HashMap;

use hayro_syntax::content::UntypedIter;
use hayro_syntax::object::{self, Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::font::Font;
use super::line::{Line, Point, Word, lines, upright};
use super::{Fault, UnpackBudget};

const MAX_FORM_DEPTH: usize = 12;

#[derive(Clone, Copy)]
struct Matrix([f64; 6]);

impl Matrix {
    const IDENTITY: Self = Self::shift(0.0, 0.0);

    const fn shift(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn apply(self, x: f64, y: f64) -> Point {
        let [a, b, c, d, e, f] = self.0;
        (a * x + c * y + e, b * x + d * y + f)
    }

    fn then(self, outer: Self) -> Self {
        let ([a, b, c, d, e, f], [p, q, r, s, ..]) = (self.0, outer.0);
        let (x, y) = outer.apply(e, f);
        Self([a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, x, y])
    }
}

#[derive(Default)]
pub struct PageContent {
    pub words: Vec<Word>,
    /// Straight strokes, and the edges of filled boxes.
    pub rules: Vec<[Point; 2]>,
    /// The share of the page under pictures.
    pub picture_share: f64,
    /// How many curves the page draws. Text that was converted to outlines has many.
    pub curves: usize,
    /// How many glyphs stand for no known character.
    pub unmapped: usize,
    pub is_damaged: bool,
    /// The comments that readers have attached to the page.
    pub comments: Vec<String>,
}

#[derive(Clone, Copy)]
struct State {
    to_page: Matrix,
    font: Option<usize>,
    size: f64,
    character_gap: f64,
    word_gap: f64,
    stretch: f64,
    leading: f64,
    /// How far text is raised above the baseline.
    rise: f64,
    /// The left and right end of the area outside which nothing is drawn.
    clip: (f64, f64),
}

pub struct Interpreter<'a> {
    allowance: UnpackBudget,
    /// The fonts, keyed by the address of their dictionary in the file.
    fonts: HashMap<usize, Font<'a>>,
    drawn: PageContent,
    /// What the next glyphs stand for, whatever their font says.
    actual_text: Option<String>,
}

impl<'a> Interpreter<'a> {
    pub fn new(allowance: UnpackBudget) -> Self {
        Self { allowance, fonts: HashMap::new(), drawn: PageContent::default(), actual_text: None }
    }

    pub fn page(&mut self, page: &Page<'a>) -> Result<PageContent, Fault> {
        let to_page = Matrix::IDENTITY;
        let state = State {
            to_page,
            font: None,
            size: 1.0,
            character_gap: 0.0,
            word_gap: 0.0,
            stretch: 1.0,
            leading: 0.0,
            rise: 0.0,
            clip: (f64::MIN, f64::MAX),
        };
        self.drawn.is_damaged = page.page_stream().is_none() && page.raw().contains_key("Contents");
        self.run(page.page_stream().unwrap_or_default(), page.resources(), state, 0)?;
        for annotation in page.raw().get::<Array<'a>>("Annots").unwrap_or_default().iter::<Dict<'a>>() {
            self.annotation(&annotation, page.resources(), state)?;
        }
        let (width, height) = page.base_dimensions();
        self.drawn.picture_share /= f64::from(width * height).max(1.0);
        Ok(std::mem::take(&mut self.drawn))
    }

    /// What was typed into a form, or ticked in it, is drawn by annotations.
    fn annotation(&mut self, annotation: &Dict<'a>, resources: &Resources<'a>, state: State) -> Result<(), Fault> {
        let is_hidden = annotation.get::<u32>("F").is_some_and(|flags| flags & 0x22 != 0);
        let Some([x0, y0, x1, y1]) = annotation.get::<[f64; 4]>("Rect").filter(|_| !is_hidden) else { return Ok(()) };
        let (left, bottom) = (x0.min(x1), y0.min(y1));
        let subtype = annotation.get::<Name<'_>>("Subtype");
        let look = annotation.get::<Dict<'a>>("AP").and_then(|looks| looks.get::<Stream<'a>>("N"));

        let words_before = self.drawn.words.len();
        if let Some(look) = look {
            let [box_left, box_bottom, ..] = look.dict().get::<[f64; 4]>("BBox").unwrap_or_default();
            let to_page = Matrix::shift(left - box_left, bottom - box_bottom);
            self.form(&look, resources, State { to_page, ..state }, 0)?;
        }
        if self.drawn.words.len() > words_before {
            // The text of a stamp or a magnifier lies on top of the page's own, and is no part of it.
            if !matches!(subtype.as_deref(), Some(b"Widget" | b"FreeText")) {
                let lines = lines(self.drawn.words.split_off(words_before));
                self.drawn.comments.push(lines.iter().map(Line::text).collect::<Vec<_>>().join(" "));
            }
            return Ok(());
        }

        if subtype.as_deref() == Some(b"Widget") {
            let Some(text) = field_value(annotation) else { return Ok(()) };
            let size = (y1 - y0).abs().clamp(6.0, 10.0);
            let right = left + (size * 0.5 * text.chars().count() as f64).min((x1 - x0).abs());
            self.drawn.words.push(Word { text, left, right, y: -bottom - 2.0, size, turn: 0, is_code: false });
        } else if !matches!(subtype.as_deref(), Some(b"Link" | b"Popup")) {
            self.drawn.comments.extend(text_at(annotation, "Contents").filter(|text| !text.trim().is_empty()));
        }
        Ok(())
    }

    fn form(&mut self, form: &Stream<'a>, outer: &Resources<'a>, mut state: State, depth: usize) -> Result<(), Fault> {
        let Some(content) = (depth < MAX_FORM_DEPTH).then(|| form.decoded().ok()).flatten() else { return Ok(()) };
        state.to_page = form.dict().get("Matrix").map_or(Matrix::IDENTITY, Matrix).then(state.to_page);
        let own = form.dict().get::<Dict<'a>>("Resources").map(Resources::new);
        self.run(&content, own.as_ref().unwrap_or(outer), state, depth + 1)
    }

    fn run(&mut self, content: &[u8], resources: &Resources<'a>, mut state: State, depth: usize) -> Result<(), Fault> {
        self.allowance.spend(content.len() as u64)?;
        let (mut saved, mut line, mut pen) = (Vec::new(), Matrix::IDENTITY, Matrix::IDENTITY);
        let (mut path, mut point, mut numbers) = (Vec::new(), (0.0, 0.0), Vec::new());
        let (mut instructions, mut font_ids) = (UntypedIter::new(content), HashMap::<Vec<u8>, usize>::new());
        while let Some(instruction) = instructions.next() {
            numbers.clear();
            numbers.extend(
                instruction
                    .operands()
                    .filter_map(|it| if let Object::Number(n) = it { Some(n.as_f64()) } else { None }),
            );
            let (operator, first): (&[u8], _) = (instruction.operator, instruction.operands().next());
            let mut move_line = |by: Matrix, from: Option<Matrix>| {
                line = by.then(from.unwrap_or(line));
                pen = line;
            };
            match (operator, &numbers[..], first) {
                (b"q", ..) => saved.push(state),
                (b"Q", ..) => state = saved.pop().unwrap_or(state),
                (b"cm", &[a, b, c, d, e, f], _) => state.to_page = Matrix([a, b, c, d, e, f]).then(state.to_page),
                (b"BT", ..) => move_line(Matrix::IDENTITY, Some(Matrix::IDENTITY)),
                (b"Tm", &[a, b, c, d, e, f], _) => move_line(Matrix([a, b, c, d, e, f]), Some(Matrix::IDENTITY)),
                (b"Td" | b"TD", &[x, y], _) => {
                    state.leading = if operator == b"TD" { -y } else { state.leading };
                    move_line(Matrix::shift(x, y), None);
                }
                (b"T*" | b"'" | b"\"", gaps, _) => {
                    if let &[word_gap, character_gap] = gaps {
                        state = State { word_gap, character_gap, ..state };
                    }
                    move_line(Matrix::shift(0.0, -state.leading), None);
                }
                (b"Tc", &[gap], _) => state.character_gap = gap,
                (b"Tw", &[gap], _) => state.word_gap = gap,
                (b"Tz", &[percent], _) => state.stretch = percent / 100.0,
                (b"Ts", &[rise], _) => state.rise = rise,
                (b"TL", &[leading], _) => state.leading = leading,
                (b"Tf", &[size], Some(Object::Name(name))) => {
                    let id = *font_ids.entry(name.to_vec()).or_insert_with(|| self.load(resources.get_font(name)));
                    state = State { font: Some(id), size, ..state };
                }
                (b"m", &[x, y], _) => point = state.to_page.apply(x, y),
                (b"l", &[x, y], _) => path.push([std::mem::replace(&mut point, state.to_page.apply(x, y)), point]),
                (b"c" | b"v" | b"y", &[.., x, y], _) => {
                    self.drawn.curves += 1;
                    point = state.to_page.apply(x, y);
                }
                (b"re", &[x, y, width, height], _) => {
                    let corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)];
                    let [a, b, c, d] = corners.map(|(x, y)| state.to_page.apply(x, y));
                    path.extend([[a, b], [b, c], [c, d], [d, a]]);
                }
                (b"S" | b"s" | b"B" | b"B*" | b"b" | b"b*", ..) => self.drawn.rules.append(&mut path),
                (b"f" | b"F" | b"f*", ..) => self.drawn.rules.extend(thin(std::mem::take(&mut path))),
                (b"W" | b"W*", ..) if path.len() == 4 => {
                    let ends = || path.iter().flatten().map(|point| point.0);
                    let (left, right) = (ends().fold(f64::MAX, f64::min), ends().fold(f64::MIN, f64::max));
                    state.clip = (left.max(state.clip.0), right.min(state.clip.1));
                }
                (b"n", ..) => path.clear(),
                (b"BDC", ..) => self.actual_text = actual_text(instruction.operands().nth(1)),
                (b"EMC", ..) => self.actual_text = None,
                (b"BI", ..) => self.picture(state.to_page),
                (b"Do", _, Some(Object::Name(name))) => match resources.get_x_object(name) {
                    Some(form) if form.dict().get::<Name<'_>>("Subtype").as_deref() == Some(b"Form") => {
                        self.form(&form, resources, state, depth)?;
                    }
                    _ => self.picture(state.to_page),
                },
                _ => {}
            }
            if let (b"Tj" | b"TJ" | b"'" | b"\"", Some(shown)) = (operator, instruction.operands().last()) {
                match shown {
                    Object::Array(pieces) => {
                        pieces.iter::<Object<'_>>().for_each(|it| self.show(&it, &state, &mut pen))
                    }
                    string => self.show(string, &state, &mut pen),
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, font: Option<Dict<'a>>) -> usize {
        let font = font.unwrap_or_default();
        let id = font.data().as_ptr().addr();
        self.fonts.entry(id).or_insert_with(|| Font::new(font));
        id
    }

    fn picture(&mut self, Matrix([a, b, c, d, ..]): Matrix) {
        self.drawn.picture_share += (a * d - b * c).abs();
    }

    /// Draws a string, or moves the pen back by a number.
    fn show(&mut self, piece: &Object<'_>, state: &State, pen: &mut Matrix) {
        let Some(font) = state.font.and_then(|id| self.fonts.get_mut(&id)) else { return };
        let (is_vertical, is_code) = (font.is_vertical, font.is_code);
        let along = |length: f64| if is_vertical { (0.0, -length) } else { (length * state.stretch, 0.0) };
        let advance = |pen: Matrix, (x, y): Point| Matrix::shift(x, y).then(pen);
        let mut bytes = match piece {
            Object::String(string) => string.as_bytes(),
            Object::Number(back) => {
                let sign = if is_vertical { 1.0 } else { -1.0 };
                return *pen = advance(*pen, along(sign * back.as_f64() / 1000.0 * state.size));
            }
            _ => return,
        };
        let to_page = Matrix::shift(0.0, state.rise).then(*pen).then(state.to_page);
        let at = |length: f64| to_page.apply(along(length).0, along(length).1);
        let (origin, ahead) = (at(0.0), at(state.size));
        let quarters = (ahead.1 - origin.1).atan2(ahead.0 - origin.0) / std::f64::consts::FRAC_PI_2;
        let is_slanted = (quarters - quarters.round()).abs() > 0.15;
        let turn = quarters.round().rem_euclid(4.0) as u8 + 4 * u8::from(is_slanted);
        let size = (state.size * to_page.0[2].hypot(to_page.0[3])).abs().max(0.1);
        let (mut offset, first_new) = (0.0, self.drawn.words.len());
        while !bytes.is_empty() {
            let (glyph, length) = font.next(bytes);
            let ((left, y), (right, _)) =
                (upright(at(offset), turn), upright(at(offset + glyph.width * state.size), turn));
            // A cell hides the end of a text that is too long for it. That end must not mix with the next cell.
            let end = if turn == 0 && state.clip.0 < state.clip.1 { state.clip.1 - 0.5 } else { f64::MAX };
            let (left, right) = (left.min(end), right.min(end));
            offset += glyph.width * state.size
                + state.character_gap
                + if bytes[..length] == *b" " { state.word_gap } else { 0.0 };
            bytes = &bytes[length..];
            let actual = self.actual_text.as_mut().map(std::mem::take);
            let text = actual.as_deref().unwrap_or(if glyph.text.is_empty() { "\u{fffd}" } else { &glyph.text });
            self.drawn.unmapped += usize::from(text == "\u{fffd}");
            // Letters that are spaced out evenly are still one word.
            match self.drawn.words[first_new..].last_mut() {
                Some(word) if left - word.right < 0.3 * size && !word.text.ends_with(' ') => {
                    word.text += text;
                    word.right = if text == " " { word.right } else { right };
                }
                _ => self.drawn.words.push(Word { text: text.to_owned(), left, right, y, size, turn, is_code }),
            }
        }
        *pen = advance(*pen, along(offset));
    }
}

/// The edges of the boxes that are thin enough to be rules. Wider ones only shade something.
fn thin(edges: Vec<[Point; 2]>) -> Vec<[Point; 2]> {
    let is_short = |[a, b]: &[Point; 2]| (a.0 - b.0).hypot(a.1 - b.1) < 3.0;
    edges.chunks(4).filter(|sides| sides.iter().any(is_short)).flatten().copied().collect()
}

fn actual_text(properties: Option<&Object<'_>>) -> Option<String> {
    let Object::Dict(properties) = properties? else { return None };
    text_at(properties, "ActualText")
}

fn text_at(dict: &Dict<'_>, key: &str) -> Option<String> {
    // It is UTF-16 after a byte order mark.
    Some(encoding_rs::WINDOWS_1252.decode(&dict.get::<object::String<'_>>(key)?).0.into_owned())
}

/// The value of a form's field that draws no text of its own.
fn field_value(field: &Dict<'_>) -> Option<String> {
    match field.get::<Name<'_>>("AS") {
        Some(state) => Some(if state.as_str() == "Off" { "☐" } else { "☑" }.to_owned()),
        None => text_at(field, "V").or_else(|| text_at(&field.get("Parent")?, "V")),
    }
}
