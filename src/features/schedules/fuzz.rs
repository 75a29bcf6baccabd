//! Fuzz target: any text as WHEN, typed or stored, in any zone and at any moment.

use super::when::{Kind, Trigger, moment, stamp};

pub fn when(text: &str, zone: &str, now: &str) {
    let now = now.parse::<u32>().map_or(1_800_000_000, i64::from);
    let typed = Trigger::parse(text, Some(if zone.is_empty() { "America/New_York" } else { zone }), now).ok();
    assert!(typed.iter().all(|trigger| trigger.next(now, now).is_some()));
    let Some(trigger) = typed.or_else(|| serde_json::from_str(text).ok()) else { return };
    let mut last = now;
    for _ in 0..3 {
        let Some(next) = trigger.next(now, last) else { break };
        assert!(next > last && !trigger.describe().is_empty());
        // A stored interval may reach past the year 9999.
        if trigger.trigger_type != Kind::Minutes {
            assert_eq!(moment(&stamp(next, &trigger.zone()), &trigger.zone()), Some(next));
        }
        last = next;
    }
}
