//! Limits how much a file may unpack to, so that a zip bomb cannot fill the memory.

use super::Fault;

/// How many more bytes a file may unpack to.
pub struct UnpackBudget {
    mib: u32,
    pub left: u64,
}

impl UnpackBudget {
    pub fn new(mib: u32) -> Self {
        Self { mib, left: u64::from(mib) << 20 }
    }

    pub fn spend(&mut self, bytes: u64) -> Result<(), Fault> {
        self.left = self.left.checked_sub(bytes).ok_or(Fault::Inflated(self.mib))?;
        Ok(())
    }
}
