//! How far a pass rate or a mean can be trusted.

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

/// The 95% interval of the mean of amounts that cannot be negative, by Student's t distribution.
pub fn mean_interval(amounts: &[f64]) -> [f64; 2] {
    /// The critical values for 1 to 5 degrees of freedom. For more, the series below is right to 1%.
    const SMALL_SAMPLES: [f64; 5] = [12.706, 4.303, 3.182, 2.776, 2.571];
    let count = amounts.len() as f64;
    let mean = amounts.iter().sum::<f64>() / count.max(1.0);
    if amounts.len() < 2 {
        return [mean, mean];
    }
    let freedom = count - 1.0;
    let critical =
        SMALL_SAMPLES.get(amounts.len() - 2).copied().unwrap_or(1.96 + 2.372 / freedom + 2.823 / freedom.powi(2));
    let variance = amounts.iter().map(|amount| (amount - mean).powi(2)).sum::<f64>() / freedom;
    let spread = critical * (variance / count).sqrt();
    [(mean - spread).max(0.0), mean + spread]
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
        assert_eq!(mean_interval(&[9.0, 10.0, 11.0]).map(rounded), [7.516, 12.484]);
        assert_eq!(
            mean_interval(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0]).map(|end| (end * 10.0).round()),
            [33.0, 77.0]
        );
        let chances = [(0, 0), (6, 0), (2, 8), (5, 5), (1050, 950)].map(|(better, worse)| sign_test(better, worse));
        assert_eq!(chances.map(rounded), [1.0, 0.031, 0.109, 1.0, 0.027]);
    }
}
