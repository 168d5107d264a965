//! One event can be spelled in several ways: `cycles:u`, `cycles:k`, `cpu_core/cycles/`, `cpu-cycles`.
//!
//! Spellings are added up if they count different work, as `cycles:u` and `cycles:k` do. `cycles`
//! and `cycles:u` are not, since the work in user code would be counted twice.

use foldhash::HashMap;

use crate::model::{CaptureId, Event, EventId};
use crate::record::EventName;

/// The most spellings of one event that are merged. There are only so many kinds of core and
/// levels of privilege, and each spelling is compared with all the others.
const MAX_SPELLINGS: usize = 16;

/// The first event, and the other spellings of it that count no work twice. Spellings in different
/// captures never do, so each capture is judged by itself.
pub fn disjoint_spellings(ranked: &[(EventId, &Event)]) -> Vec<EventId> {
    let mut taken = HashMap::<CaptureId, Vec<EventName<'_>>>::default();
    let spellings = ranked.iter().filter(|(_, event)| {
        let (name, others) = (event.parsed_name(), taken.entry(event.capture).or_default());
        let is_new = event.base_event == ranked[0].1.base_event
            && others.len() < MAX_SPELLINGS
            && others.iter().all(|&other| are_disjoint(other, name));
        if is_new {
            others.push(name);
        }
        is_new
    });
    spellings.map(|&(id, _)| id).collect()
}

/// The events that `--event` names. In each capture, those that have this very name, or else those
/// that fit it.
pub fn named<'a>(
    ranked: &[(EventId, &'a Event)],
    wanted: &str,
) -> Option<Vec<(EventId, &'a Event)>> {
    let exact = ranked.iter().filter(|(_, event)| event.name == wanted);
    let captures_with_exact: foldhash::HashSet<_> = exact.map(|(_, event)| event.capture).collect();
    let parsed = EventName::parse(wanted.as_bytes());
    let fits = |event: &Event| {
        if captures_with_exact.contains(&event.capture) {
            event.name == wanted
        } else {
            matches_name(event.parsed_name(), parsed)
        }
    };
    let mut found: Vec<_> = ranked.iter().copied().filter(|(_, event)| fits(event)).collect();
    // `cpu` fits `cpu/event=0x3c/` and `cpu/event=0xc0/`, which must not be added up.
    let base_event = found.first()?.1.base_event;
    found.retain(|(_, event)| event.base_event == base_event);
    Some(found)
}

/// Whether an event is limited to user, kernel and hypervisor code, in this order.
pub fn privilege_levels(name: EventName<'_>) -> [bool; 3] {
    b"ukh".map(|level| name.modifiers.contains(&level))
}

/// Whether two events count no work twice: they run on other cores, or at other privileges.
fn are_disjoint(one: EventName<'_>, other: EventName<'_>) -> bool {
    let (ours, theirs) = (privilege_levels(one), privilege_levels(other));
    let both_limited = ours.contains(&true) && theirs.contains(&true);
    let share_a_level = ours.iter().zip(theirs).any(|(&ours, theirs)| ours && theirs);
    let other_cores = one.pmu != other.pmu && !one.pmu.is_empty() && !other.pmu.is_empty();
    other_cores || (both_limited && !share_a_level)
}

/// Whether `event` fits the name given to `--event`. What that name leaves out may be anything, so
/// `cycles` fits `cpu_core/cycles:u/`.
pub fn matches_name(event: EventName<'_>, wanted: EventName<'_>) -> bool {
    let (has, wants) = (privilege_levels(event), privilege_levels(wanted));
    let lacks_a_level =
        has.contains(&true) && has.iter().zip(wants).any(|(&has, wants)| wants && !has);
    event.usual_base() == wanted.usual_base()
        && (wanted.pmu.is_empty() || event.pmu.is_empty() || wanted.pmu == event.pmu)
        && !lacks_a_level
}
