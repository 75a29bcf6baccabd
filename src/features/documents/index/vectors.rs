//! Stores vectors at one byte for each dimension, and scans them for the nearest. They are kept this small because a
//! search reads them all.

use rusqlite::{Connection, OptionalExtension, params};

use super::scope::Scope;
use super::store::rows;

/// No model gives a lower cosine than this to texts on the same subject.
const MIN_RELATED_COSINE: f32 = 0.1;
/// One model gives one text slightly different vectors from batch to batch.
const MIN_SAME_MODEL_COSINE: f32 = 0.98;

/// Holds signed bytes, and the factor that scales them to length 1. An empty vector marks a passage that was refused.
#[derive(Default, PartialEq)]
pub struct Vector {
    scale: f32,
    bytes: Vec<u8>,
}

impl Vector {
    pub fn new(values: &[f64]) -> Self {
        let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let bytes: Vec<u8> =
            values.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect();
        Self { scale: 1.0 / (dot(&bytes, &bytes).max(1) as f32).sqrt(), bytes }
    }

    pub fn dimensions(&self) -> usize {
        self.bytes.len()
    }

    fn cosine(&self, scale: f32, bytes: &[u8]) -> f32 {
        dot(&self.bytes, bytes) as f32 * self.scale * scale
    }
}

fn dot(a: &[u8], b: &[u8]) -> i32 {
    let products = a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
    products.fold(0, i32::wrapping_add)
}

/// Identifies a model by its name and its vector for a fixed sentence. The name alone is not enough, because a local
/// server answers to any name with whichever model it has loaded.
pub struct Signature {
    pub name: String,
    pub probe: Vector,
}

impl Signature {
    /// Whether the index's vectors are from this model. Returns `None` if no model has been used yet.
    pub fn is_stored(&self, db: &Connection) -> rusqlite::Result<Option<bool>> {
        let stored = db.query_row("SELECT name, scale, vector FROM model", [], |row| {
            Ok((row.get::<_, String>(0)?, Vector { scale: row.get(1)?, bytes: row.get(2)? }))
        });
        Ok(stored.optional()?.map(|(name, probe)| name == self.name && self.has_same_probe(&probe)))
    }

    pub fn has_same_probe(&self, other: &Vector) -> bool {
        self.probe.dimensions() == other.dimensions()
            && (self.probe.bytes == other.bytes || self.probe.cosine(other.scale, &other.bytes) > MIN_SAME_MODEL_COSINE)
    }
}

/// Makes this the index's model, and returns whether another model's vectors had to be deleted.
pub fn set_model(db: &Connection, signature: &Signature) -> rusqlite::Result<bool> {
    let is_stored = signature.is_stored(db)?;
    if is_stored != Some(true) {
        let Signature { name, probe } = signature;
        db.execute_batch("DELETE FROM vectors; DELETE FROM model;")?;
        db.execute("INSERT INTO model VALUES (?, ?, ?)", params![name, probe.scale, probe.bytes])?;
    }
    Ok(is_stored == Some(false))
}

/// Lists the chunks of a file that have no vector, including those that were refused.
pub fn unembedded_chunks(db: &Connection, file_id: i64) -> rusqlite::Result<Vec<i64>> {
    let query = "SELECT id FROM chunks LEFT JOIN vectors ON chunk_id = id WHERE file_id = ? AND ifnull(scale, 0) = 0";
    rows(db, query, [file_id], |row| row.get(0))
}

/// Returns the text that is embedded for a chunk.
pub fn input(db: &Connection, id: i64) -> rusqlite::Result<String> {
    let query = "SELECT iif(heading = '', text, heading || char(10) || text) FROM chunks WHERE id = ?";
    db.prepare_cached(query)?.query_row([id], |row| row.get(0))
}

pub fn store(db: &Connection, id: i64, Vector { scale, bytes }: &Vector) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)")?.execute(params![id, scale, bytes]).map(drop)
}

/// Returns the nearest chunks, best first, and how many chunks have no vector yet.
pub fn nearest(db: &Connection, query: &Vector, scope: &Scope, limit: usize) -> rusqlite::Result<(Vec<i64>, i64)> {
    let mut unembedded: i64 = db.query_row("SELECT count(*) FROM chunks", [], |row| row.get(0))?;
    let mut scan = db.prepare("SELECT chunk_id, scale, vector FROM vectors")?;
    let mut near = Vec::new();
    let mut rows = scan.query([])?;
    while let Some(row) = rows.next()? {
        let id = row.get(0)?;
        unembedded -= 1;
        if scope.contains(id) {
            let cosine = query.cosine(row.get(1)?, row.get_ref(2)?.as_blob()?);
            if cosine > MIN_RELATED_COSINE {
                near.push((cosine, id));
            }
        }
    }

    let best_first = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if near.len() > limit {
        near.select_nth_unstable_by(limit, best_first);
        near.truncate(limit);
    }
    near.sort_by(best_first);
    Ok((near.into_iter().map(|(_, id)| id).collect(), unembedded))
}
