//! Orders the best chunks of a full-text search again. A question names both a subject and a fact about it, and the
//! passage with the fact seldom repeats the subject. BM25 alone prefers a short passage that has only the subject.
//! The weights were chosen with `benches/readers/search.py` and `benches/recall/run.py`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::Connection;

use super::store;
use super::terms::{Term, normalize};
use crate::system::text::clip;

/// A term counts 1 for a chunk that has it, or whose file has it in its title. It counts this much if the chunk before
/// has it.
const IN_CHUNK_BEFORE: f32 = 0.85;
/// Otherwise it counts at most this much, by the share of the file's chunks that have it.
const IN_FILE: f32 = 0.5;
/// What a term counts in addition if it stands in the chunk's best row or sentence.
const IN_LINE: f32 = 0.4;
const BM25_WEIGHT: f32 = 0.3;
/// A first chunk of fewer bytes than this is a cover or a title, which holds no answer. It loses up to `SHORT_PENALTY`.
const SHORT_BYTES: f32 = 200.0;
const SHORT_PENALTY: f32 = 0.7;
/// This much of a file's start is taken for its title.
const TITLE_BYTES: usize = 150;

/// A match is close if the question has this many terms, and the chunk covers this share of them.
const CLOSE_MATCH: (usize, f32) = (3, 0.7);

#[derive(Default)]
pub struct Ranking {
    pub chunk_ids: Vec<i64>,
    pub is_first_close: bool,
}

pub struct MatchedTerm {
    pub term: Term,
    pub rarity: f32,
    /// The chunks that have it, in ascending order.
    pub chunk_ids: Vec<i64>,
}

impl MatchedTerm {
    fn is_in(&self, chunk_id: i64) -> bool {
        self.chunk_ids.binary_search(&chunk_id).is_ok()
    }
}

struct Chunk {
    file_id: i64,
    heading: String,
    text: String,
}

impl Chunk {
    fn load(db: &Connection, id: i64) -> rusqlite::Result<Self> {
        let mut query = db.prepare_cached("SELECT file_id, heading, text FROM chunks WHERE id = ?")?;
        let folded = |text: String| normalize(&text).to_lowercase();
        query.query_row([id], |row| {
            Ok(Self { file_id: row.get(0)?, heading: folded(row.get(1)?), text: folded(row.get(2)?) })
        })
    }

    /// The highest sum of the rarities of the terms in one sentence, or in one row and its table's header.
    fn best_line(&self, terms: &[&MatchedTerm]) -> f32 {
        let header = self.text.lines().find(|line| line.starts_with('|')).unwrap_or_default();
        let score = |texts: [&str; 3]| -> f32 {
            let found = terms.iter().filter(|term| texts.iter().any(|text| text.contains(term.term.stem())));
            found.map(|term| term.rarity).sum()
        };
        let of_line = |line: &str| {
            if line.starts_with('|') {
                return score([line, header, &self.heading]);
            }
            let sentences = line.split('。').flat_map(|text| text.split(". "));
            sentences.map(|sentence| score([sentence, "", &self.heading])).fold(0.0, f32::max)
        };
        self.text.lines().map(of_line).fold(0.0, f32::max)
    }
}

struct File {
    chunk_ids: Vec<i64>,
    /// What each term counts for a chunk that lacks it.
    weights: Vec<f32>,
}

impl File {
    fn load(db: &Connection, id: i64, terms: &[MatchedTerm]) -> rusqlite::Result<Self> {
        let chunk_ids = store::chunk_ids(db, id)?;
        let first_id = chunk_ids.first().copied().unwrap_or_default();
        let first = Chunk::load(db, first_id)?;
        let weight = |term: &MatchedTerm| {
            if term.is_in(first_id) && clip(&first.text, TITLE_BYTES).contains(term.term.stem()) {
                return 1.0;
            }
            let count = chunk_ids.iter().filter(|id| term.is_in(**id)).count();
            IN_FILE.min(2.0 * count as f32 / chunk_ids.len() as f32)
        };
        Ok(Self { weights: terms.iter().map(weight).collect(), chunk_ids })
    }
}

/// `chunks` has the id and the BM25 score of each, best first.
pub fn rerank(db: &Connection, chunks: &[(i64, f32)], terms: &[MatchedTerm]) -> rusqlite::Result<Ranking> {
    let total: f32 = terms.iter().map(|term| term.rarity).sum();
    let best_bm25 = chunks.first().map_or(1.0, |(_, score)| *score);
    let mut files = HashMap::<i64, File>::new();
    let mut scored = Vec::new();
    for &(id, bm25) in chunks {
        let chunk = Chunk::load(db, id)?;
        let file = match files.entry(chunk.file_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(File::load(db, chunk.file_id, terms)?),
        };
        let has_chunk_before = file.chunk_ids.binary_search(&(id - 1)).is_ok();
        let weighted = terms.iter().zip(&file.weights).map(|(term, in_file)| match term {
            _ if term.is_in(id) => term.rarity,
            _ if has_chunk_before && term.is_in(id - 1) => term.rarity * in_file.max(IN_CHUNK_BEFORE),
            _ => term.rarity * in_file,
        });

        let own_terms: Vec<&MatchedTerm> = terms.iter().filter(|term| term.is_in(id)).collect();
        let share = weighted.sum::<f32>() / total;
        let coverage = share + IN_LINE * chunk.best_line(&own_terms) / total;
        let is_title = file.chunk_ids.len() > 1 && file.chunk_ids[0] == id;
        let shortness = (1.0 - chunk.text.len() as f32 / SHORT_BYTES).max(0.0);
        let penalty = if is_title { SHORT_PENALTY * shortness } else { 0.0 };
        scored.push((id, coverage + BM25_WEIGHT * bm25 / best_bm25 - penalty, share));
    }
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let is_first_close =
        terms.len() >= CLOSE_MATCH.0 && scored.first().is_some_and(|(.., share)| *share >= CLOSE_MATCH.1);
    Ok(Ranking { chunk_ids: scored.into_iter().map(|(id, ..)| id).collect(), is_first_close })
}
