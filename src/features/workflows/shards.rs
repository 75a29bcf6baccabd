//! Cuts files into shards that fit a prompt. The same files always give the same shards.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, numbered};
use super::payload::check_range;
use crate::system::text::{choices, estimate_tokens};

choices!(Kind { ByDirectory = "by_directory", ByFileCount = "by_file_count" | "by_size" });

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Sharding {
    kind: Option<Kind>,
    max_files_per_shard: Option<usize>,
    max_estimated_tokens_per_shard: Option<usize>,
    min_shards: Option<usize>,
    max_shards: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Shards {
    pub shards: Vec<Vec<Piece>>,
    pub unread: Vec<Unread>,
    /// Whether `max_shards` left something out.
    pub is_cut: bool,
}

/// A file, or some lines of one that is larger than a shard.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub path: String,
    pub first_line: usize,
    pub lines: usize,
    tokens: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Unread {
    pub path: String,
    pub reason: String,
}

impl Sharding {
    fn tokens(&self) -> usize {
        self.max_estimated_tokens_per_shard.unwrap_or(20_000)
    }

    /// Unless a size was given, a shard fills at most half of the model's window.
    pub fn for_window(&self, window: u64) -> Self {
        let tokens = self.max_estimated_tokens_per_shard.unwrap_or(self.tokens().min(window as usize / 2));
        Self { max_estimated_tokens_per_shard: Some(tokens), ..self.clone() }
    }

    fn shard_limit(&self) -> usize {
        self.max_shards.or(self.min_shards.map(|least| least.max(8))).unwrap_or(8)
    }

    pub fn validate(&self) -> Result<(), String> {
        check_range("max_estimated_tokens_per_shard", self.tokens(), 1..=1_000_000)?;
        check_range("max_files_per_shard", self.max_files_per_shard.unwrap_or(1), 1..=50_000)?;
        check_range("max_shards", self.shard_limit(), 1..=256)?;
        check_range("min_shards", self.min_shards.unwrap_or(1), 1..=self.shard_limit())
    }

    pub fn cut(&self, inputs: &Inputs, files: Vec<String>) -> Shards {
        let spread = (files.len() / self.min_shards.unwrap_or(1).max(1)).max(files.len().div_ceil(self.shard_limit()));
        let max_files = self.max_files_per_shard.unwrap_or(usize::MAX).min(spread);
        let mut cut = Shards::default();
        for path in files {
            let pieces =
                if cut.is_cut { Err("it is beyond max_shards".to_owned()) } else { self.pieces(inputs, &path) };
            let placed = pieces
                .and_then(|pieces| pieces.into_iter().try_for_each(|piece| self.place(piece, max_files, &mut cut)));
            if let Err(reason) = placed {
                cut.unread.push(Unread { path, reason });
            }
        }
        cut
    }

    fn pieces(&self, inputs: &Inputs, path: &str) -> Result<Vec<Piece>, String> {
        let mut pieces: Vec<Piece> = Vec::new();
        for (at, line) in numbered(&inputs.read(path)?.1).enumerate() {
            let tokens = estimate_tokens(line.as_bytes()) as usize;
            if tokens > self.tokens() {
                return Err(format!("its line {} is larger than a shard", at + 1));
            }
            match pieces.last_mut().filter(|piece| piece.tokens + tokens <= self.tokens()) {
                Some(piece) => {
                    piece.lines += 1;
                    piece.tokens += tokens;
                }
                None => pieces.push(Piece { path: path.to_owned(), first_line: at + 1, lines: 1, tokens }),
            }
        }
        Ok(pieces)
    }

    fn place(&self, piece: Piece, max_files: usize, cut: &mut Shards) -> Result<(), String> {
        let has_room = cut.shards.len() < self.shard_limit();
        let fits = |shard: &[Piece]| {
            let is_same_folder =
                shard.iter().take(1).all(|it| Path::new(&it.path).parent() == Path::new(&piece.path).parent());
            let needs_own_shard = self.kind == Some(Kind::ByDirectory) && has_room && !is_same_folder;
            let tokens = shard.iter().map(|piece| piece.tokens).sum::<usize>() + piece.tokens;
            !needs_own_shard && shard.len() < max_files && tokens <= self.tokens()
        };
        match cut.shards.last_mut().filter(|shard| fits(shard)) {
            Some(shard) => shard.push(piece),
            None if has_room => cut.shards.push(vec![piece]),
            None => {
                cut.is_cut = true;
                return Err(format!("from line {} it is beyond max_shards", piece.first_line));
            }
        }
        Ok(())
    }
}
