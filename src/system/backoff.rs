//! The one rule for how long to wait before trying again.

use std::time::Duration;

/// A wait that doubles with each failure, up to a limit.
#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait after this many failures in a row, counted from 1.
    pub fn wait(self, failures: u32) -> Duration {
        let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(factor).min(self.longest)
    }

    /// Up to a quarter longer at random, so that clients that failed together do not come back together.
    pub fn wait_with_jitter(self, failures: u32) -> Duration {
        let wait = self.wait(failures);
        wait.saturating_add((wait / 4).mul_f64(fastrand::f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_its_limit() {
        let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(5) };
        assert_eq!([1, 2, 3, 4, u32::MAX].map(|failures| backoff.wait(failures).as_secs()), [1, 2, 4, 5, 5]);
        assert!((4000..=5000).contains(&backoff.wait_with_jitter(3).as_millis()));
    }
}
