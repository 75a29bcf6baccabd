//! Handles answers that end before they are complete, in the same way for every protocol.

use crate::kernel::{Block, Fault, ProviderError};

pub fn ended_early() -> ProviderError {
    ProviderError::transient("the model's answer ended before it was complete.")
}

pub fn window_exceeded() -> ProviderError {
    ProviderError::new(Fault::Overflow, "the conversation no longer fits the model's window.")
}

/// Drops the reasoning at the end of an answer that was cut off, because providers refuse reasoning that nothing
/// follows. An answer that has only reasoning is kept: it is never sent back as it is, and it may hold a tool call.
pub fn drop_trailing_reasoning(blocks: &mut Vec<Block>) {
    while !Block::are_empty(blocks) && blocks.last().is_some_and(|last| Block::are_empty(std::slice::from_ref(last))) {
        blocks.pop();
    }
}
