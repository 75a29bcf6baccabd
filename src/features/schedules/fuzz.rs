//! A fuzz target that reads any text as a schedule, typed or stored, in any time zone and at any time.

use super::when::{Kind, Trigger, format_timestamp, parse_timestamp};

pub fn when(text: &str, zone: &str, now: &str) {
    let now = now.parse::<u32>().map_or(1_800_000_000, i64::from);
    let zone = if zone.is_empty() { "America/New_York" } else { zone };
    let typed = Trigger::parse(text, Some(zone), now).ok();
    assert!(typed.iter().all(|trigger| trigger.next(now, now).is_some()));

    let Some(trigger) = typed.or_else(|| serde_json::from_str(text).ok()) else { return };
    let mut last = now;
    for _ in 0..3 {
        let Some(next) = trigger.next(now, last) else { break };
        assert!(next > last && !trigger.describe().is_empty());
        // A stored interval may reach past the year 9999.
        if trigger.trigger_type != Kind::Minutes {
            assert_eq!(parse_timestamp(&format_timestamp(next, &trigger.zone()), &trigger.zone()), Some(next));
        }
        last = next;
    }
}
