//! How far a pass rate can be trusted.

/// Wilson's 95% interval. Repeats of a task tend to agree, so the sample is the tasks and not the trials.
pub fn interval(rate: f64, tasks: usize) -> [f64; 2] {
    const Z: f64 = 1.959964;
    if tasks == 0 {
        return [0.0, 1.0];
    }
    let weight = Z * Z / tasks as f64;
    let middle = rate + weight / 2.0;
    let spread = (weight * rate * (1.0 - rate) + weight * weight / 4.0).sqrt();
    [middle - spread, middle + spread].map(|end| (end / (1.0 + weight)).clamp(0.0, 1.0))
}

/// The exact sign test: how often chance alone would split the changed tasks at least this unevenly.
pub fn sign_test(better: usize, worse: usize) -> f64 {
    let changed = (better + worse) as f64;
    // The terms are kept as logarithms, since one half to the power of thousands underflows to zero.
    let mut term = -changed * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for count in (0..=better.min(worse)).map(|count| count as f64) {
        tail += term.exp();
        term += ((changed - count) / (count + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_textbook() {
        let rounded = |value: f64| (value * 1000.0).round() / 1000.0;
        assert_eq!(interval(0.8, 10).map(rounded), [0.490, 0.943]);
        assert_eq!(interval(1.0, 24).map(rounded), [0.862, 1.0]);
        assert_eq!(interval(0.0, 5).map(rounded), [0.0, 0.434]);
        let chances = [(0, 0), (6, 0), (2, 8), (5, 5), (1050, 950)].map(|(better, worse)| sign_test(better, worse));
        assert_eq!(chances.map(rounded), [1.0, 0.031, 0.109, 1.0, 0.027]);
    }
}
