//! Ranks chunks by BM25. A question's terms are alternatives, and together match most of a large index. FTS5 takes
//! ten times longer to score a row than to list it, so the rows are listed first, and only the likely ones scored.

use rusqlite::{Connection, params};

use super::rerank::{MatchedTerm, Ranking, rerank};
use super::scope::Scope;
use super::store::rows;
use super::terms;

/// How many chunks are scored. Those that tie with the last of them are too.
const CANDIDATES: usize = 1000;
/// Scoring walks the lists of its terms twice more. Past this many rows, the commonest terms are left out of it.
const MAX_ROWS_WALKED: usize = 60_000;

/// Returns the ids of the matching chunks, best first.
pub fn rank(db: &Connection, query: &str, scope: &Scope, limit: usize) -> rusqlite::Result<Ranking> {
    let total: f64 = db.query_row("SELECT count(*) FROM chunks", [], |row| row.get(0))?;
    let mut terms = Vec::new();
    let mut matches = Vec::new();
    for term in terms::of_query(query) {
        let listed = "SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid";
        let chunk_ids: Vec<i64> = rows(db, listed, [term.expression()], |row| row.get(0))?;
        let rarity = (1.0 + total / chunk_ids.len() as f64).ln() as f32;
        let count_before = matches.len();
        matches.extend(chunk_ids.iter().filter(|id| scope.contains(**id)).map(|id| (*id, rarity)));
        if matches.len() > count_before {
            terms.push(MatchedTerm { term, rarity, chunk_ids });
        }
    }

    terms.sort_by_key(|term| term.chunk_ids.len());
    let scored_terms = rarest_terms(&terms);
    if scored_terms.is_empty() {
        return Ok(Ranking::default());
    }

    // Without the plus, FTS5 would run the whole query once for each id.
    let scored = "SELECT rowid, -bm25(terms) AS score FROM terms
        WHERE terms MATCH ? AND +rowid IN (SELECT value FROM json_each(?)) ORDER BY score DESC, rowid LIMIT ?";
    let values = params![scored_terms.join(" OR "), format!("{:?}", candidates(matches)), limit as i64];
    rerank(db, &rows(db, scored, values, |row| Ok((row.get(0)?, row.get(1)?)))?, &terms)
}

/// Takes the terms that fit in `MAX_ROWS_WALKED`, and at least one. `terms` is sorted by each term's number of rows.
fn rarest_terms(terms: &[MatchedTerm]) -> Vec<String> {
    let mut rarest = Vec::new();
    let mut total_rows = 0;
    for MatchedTerm { term, chunk_ids, .. } in terms {
        total_rows += chunk_ids.len();
        if total_rows > MAX_ROWS_WALKED && !rarest.is_empty() {
            break;
        }
        rarest.push(term.expression());
    }
    rarest
}

/// Picks the chunks that hold the most and the rarest terms. Each match is a chunk's id and the rarity of one term.
fn candidates(mut matches: Vec<(i64, f32)>) -> Vec<i64> {
    matches.sort_by_key(|(id, _)| *id);
    let sum_for_chunk = |matches: &[(i64, f32)]| (matches[0].0, matches.iter().map(|(_, rarity)| rarity).sum());
    let sums: Vec<(i64, f32)> = matches.chunk_by(|a, b| a.0 == b.0).map(sum_for_chunk).collect();

    let mut scores: Vec<f32> = sums.iter().map(|(_, sum)| *sum).collect();
    let min_score = match scores.len().checked_sub(CANDIDATES) {
        Some(last) => *scores.select_nth_unstable_by(last, f32::total_cmp).1,
        None => 0.0,
    };
    sums.into_iter().filter(|(_, sum)| *sum >= min_score).map(|(id, _)| id).collect()
}
