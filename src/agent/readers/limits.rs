//! The size limits that all readers share.

/// The largest document that is read.
pub const MAX_FILE_MIB: u64 = 256;
/// The largest text file or image that is read, and the most text that a parser or a converter may produce.
pub const MAX_TEXT_MIB: u64 = 64;
