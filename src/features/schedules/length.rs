//! Parses a length of time.

const MAX_DURATION_SECONDS: u32 = 10 * 366 * 86_400;

/// Parses a duration such as `90s` or `2 hours`.
pub fn seconds(text: &str) -> Result<u32, String> {
    let text = text.trim();
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1,
        "m" | "min" | "mins" | "minute" | "minutes" => 60,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => 86_400,
        "w" | "week" | "weeks" => 7 * 86_400,
        _ => 0,
    };
    let length = count.parse::<u32>().ok().and_then(|count| count.checked_mul(unit));
    length
        .filter(|length| (1..=MAX_DURATION_SECONDS).contains(length))
        .ok_or_else(|| "a length is a whole number with s, m, h, d or w, from a second to ten years".to_owned())
}
