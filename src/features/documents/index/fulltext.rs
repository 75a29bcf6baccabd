//! Ranks chunks by BM25. A question's terms are alternatives, and together match most of a large index. FTS5 takes
//! ten times longer to score a row than to list it, so the rows are listed first, and only the likely ones scored.

use rusqlite::{Connection, params};

use super::search::Scope;
use super::store::rows;
use super::terms;

/// How many chunks are scored. Those that tie with the last of them are too.
const CANDIDATES: usize = 1000;
/// Scoring walks the lists of its terms twice more. Past this many rows, the commonest terms are left out of it.
const ROWS_WALKED: usize = 60_000;

/// Best first.
pub fn rank(db: &Connection, query: &str, scope: &Scope, most: usize) -> rusqlite::Result<Vec<i64>> {
    let total: f64 = db.query_row("SELECT count(*) FROM chunks", [], |row| row.get(0))?;
    let (mut found, mut marks) = (Vec::new(), Vec::new());
    for term in terms::of_query(query).iter().map(terms::Term::expression) {
        let ids: Vec<i64> = rows(db, "SELECT rowid FROM terms WHERE terms MATCH ?", [&term], |row| row.get(0))?;
        let (rarity, before) = ((1.0 + total / ids.len() as f64).ln() as f32, marks.len());
        marks.extend(ids.iter().filter(|id| scope.has(**id)).map(|id| (*id, rarity)));
        found.extend((marks.len() > before).then_some((ids.len(), term)));
    }
    found.sort();
    let mut walked = 0;
    let telling = found.iter().take_while(|(rows, _)| {
        let is_first = walked == 0;
        walked += rows;
        is_first || walked <= ROWS_WALKED
    });
    let telling: Vec<&str> = telling.map(|(_, term)| term.as_str()).collect();
    if telling.is_empty() {
        return Ok(Vec::new());
    }
    // Without the plus, FTS5 would run the whole query once for each id.
    let scored = "SELECT rowid FROM terms WHERE terms MATCH ? AND +rowid IN (SELECT value FROM json_each(?))
        ORDER BY bm25(terms), rowid LIMIT ?";
    let values = params![telling.join(" OR "), format!("{:?}", candidates(marks)), most as i64];
    rows(db, scored, values, |row| row.get(0))
}

/// The chunks that hold the most and the rarest terms.
fn candidates(mut marks: Vec<(i64, f32)>) -> Vec<i64> {
    marks.sort_by_key(|(id, _)| *id);
    let of_chunk = |marks: &[(i64, f32)]| (marks[0].0, marks.iter().map(|(_, rarity)| rarity).sum());
    let sums: Vec<(i64, f32)> = marks.chunk_by(|a, b| a.0 == b.0).map(of_chunk).collect();
    let mut scores: Vec<f32> = sums.iter().map(|(_, sum)| *sum).collect();
    let least = match scores.len().checked_sub(CANDIDATES) {
        Some(last) => *scores.select_nth_unstable_by(last, f32::total_cmp).1,
        None => 0.0,
    };
    sums.into_iter().filter(|(_, sum)| *sum >= least).map(|(id, _)| id).collect()
}
