//! A filter selects results, and does not change them.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use crate::harness::{convert, record, report, switch, tick, waking};
use crate::profile::Profile;
use crate::properties::config;

/// What happens next, on which of three threads and two CPUs, and to which other thread.
type Step = (u8, u32, u32, u32);

fn print(steps: &[Step]) -> String {
    let line = |(&(kind, tid, cpu, other), index): (&Step, u64)| {
        let (at, who) = (index * 100, format!("t{tid} 1/{tid} [000]"));
        let stack = format!("main;f{other}");
        let text = match kind {
            0 => tick(&who, at, &stack),
            1 => switch(tid, at, "S", other, &stack),
            2 => switch(tid, at, "R", 0, &stack),
            3 => record(&who, at, "PERF_RECORD_SWITCH IN", ""),
            4 => waking(tid, at, other, &stack),
            5 => waking(tid, at, other, "main;k_asm_common_interrupt;k_try_to_wake_up"),
            6 => record(&who, at, &format!("syscalls:sys_enter_read: fd: {index:#x}"), &stack),
            _ => record(&who, at, &format!("syscalls:sys_exit_read: {index:#x}"), ""),
        };
        text.replace("[001]", "[000]").replace("[000]", &format!("[00{cpu}]"))
    };
    // Whatever is selected has a sample at time 0.
    let first = (2..5).flat_map(|tid| {
        (0..2).map(move |cpu| {
            ["main", "main;f3"]
                .map(|stack| tick(&format!("t{tid} 1/{tid} [00{cpu}]"), 0, stack))
                .concat()
        })
    });
    first.chain(steps.iter().zip(1..).map(line)).collect()
}

/// A wait or a call.
#[derive(Debug, PartialEq)]
struct Interval {
    thread: String,
    micros: (u64, u64),
    stack: String,
    /// The state, the waker and the fields.
    data: Value,
}

type Selects<'a> = &'a dyn Fn(&Interval) -> bool;

fn intervals(profile: &Profile) -> Vec<Interval> {
    let mut all = Vec::new();
    for thread in &profile.threads {
        for (marker, (_, start, length)) in thread.markers.iter().zip(thread.spans()) {
            let mut data = marker.data.clone();
            data.as_object_mut().unwrap().remove("stack");
            all.extend(length.map(|length| Interval {
                thread: thread.name.clone(),
                micros: (start, start + length),
                stack: marker.stack.clone(),
                data,
            }));
        }
    }
    all.sort_by_key(|interval| interval.micros);
    all
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn filtering_equals_selecting_from_the_whole(steps in vec((0..8_u8, 2..5_u32, 0..2_u32, 2..5_u32), 1..60), cut in 1..60_u64) {
        let input = print(&steps);
        let cpu_at_start = |interval: &Interval| steps[interval.micros.0 as usize / 100 - 1].2;
        let filters: [(&str, Selects<'_>); 5] = [
            ("--tid=2", &|interval| interval.thread == "t2"),
            ("--comms=t3,t4", &|interval| interval.thread != "t2"),
            ("--cpu=1", &|interval| cpu_at_start(interval) == 1),
            ("--focus=f3", &|interval| interval.stack == "main;f3"),
            ("--ignore=f3", &|interval| interval.stack != "main;f3"),
        ];
        for (filter, selects) in filters {
            let expected: Vec<_> = intervals(&convert(&[], &input)).into_iter().filter(selects).collect();
            prop_assert_eq!(intervals(&convert(&[filter], &input)), expected, "{}", filter);
        }

        // `--time` cuts the waits at its edge.
        let waits = intervals(&convert(&[], &input)).into_iter().filter(|interval| !interval.data["state"].is_null());
        let expected: u64 = waits.map(|wait| wait.micros.1.min(cut * 100).saturating_sub(wait.micros.0) * 1000).sum();
        let cut_waits = report(&["--time", &format!(",100.{:06}", cut * 100)], &input)["waits"].take();
        prop_assert_eq!(cut_waits.as_array().unwrap().iter().map(|wait| wait["total_ns"].as_u64().unwrap()).sum::<u64>(), expected);
    }
}
