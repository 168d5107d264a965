//! Who ends a wait.

use serde_json::{Value, json};

use crate::harness::{columns, convert, fixture, record, report, switch, switch_in, waking};
use crate::profile::list;

const IN_TIMER: &str = "spin;k_asm_sysvec_apic_timer_interrupt;k_try_to_wake_up";

/// The waker and the blocked and runnable milliseconds of each of thread 2's waits.
fn wakeups(args: &[&str], records: &[String]) -> Value {
    let profile = convert(args, records.concat());
    let waits = profile.thread("t2").marked("Off CPU").into_iter().map(|wait| wait.data.clone());
    columns(&waits.collect(), &["waker", "blocked", "runnable"])
}

#[test]
fn the_first_wakeup_splits_a_wait_into_blocked_and_runnable() {
    let records = [
        switch(2, 0, "S", 0, "main"),
        waking(3, 6000, 2, ""),
        waking(4, 7000, 2, ""),
        switch_in(2, 8000),
    ];
    assert_eq!(wakeups(&[], &records), json!([["t3", 6.0, 2.0]]));
}

#[test]
fn a_preempted_thread_has_no_waker() {
    let records = [switch(2, 0, "R", 0, "main"), waking(3, 6000, 2, ""), switch_in(2, 8000)];
    assert_eq!(wakeups(&[], &records)[0][0], Value::Null);
}

#[test]
fn an_interrupt_is_not_the_thread_it_lands_on() {
    let records = [switch(2, 0, "S", 3, "main"), waking(3, 900, 2, IN_TIMER), switch_in(2, 1000)];
    for args in [&[][..], &["--tid", "2"], &["--cpu", "0"]] {
        assert_eq!(wakeups(args, &records)[0][0], "[interrupt]", "{args:?}");
    }
}

#[test]
fn a_wakeup_counts_if_it_meets_the_thread_on_its_way_off_the_cpu() {
    let around = |before: String, during: String| {
        wakeups(
            &[],
            &[switch_in(2, 0), before, switch(2, 1000, "S", 0, "main"), during, switch_in(2, 5000)],
        )[0]
        .clone()
    };
    assert_eq!(around(waking(3, 980, 2, ""), String::new()), json!(["t3", 0.0, 4.0]));
    assert_eq!(around(waking(3, 998, 2, ""), waking(4, 4000, 2, "")), json!(["t4", 3.0, 1.0]));
    // Each of these found the thread running, and it went on.
    let enters_call = record("t2 1/2", 999, "syscalls:sys_enter_read: fd: 0x3", "");
    for before in
        [waking(3, 979, 2, ""), waking(2, 998, 2, ""), waking(3, 998, 2, "") + &enters_call]
    {
        assert_eq!(around(before, String::new())[0], Value::Null);
    }
}

#[test]
fn a_wakeup_that_is_printed_late_finds_its_wait() {
    let records = [
        switch(2, 0, "S", 0, "main"),
        switch_in(2, 3000),
        switch(2, 4000, "S", 0, "main"),
        switch_in(2, 9000),
        waking(3, 2000, 2, ""),
        waking(4, 8000, 2, ""),
    ];
    assert_eq!(wakeups(&[], &records), json!([["t3", 2.0, 1.0], ["t4", 4.0, 1.0]]));
}

#[test]
fn recorded_wakers_are_told_from_interrupts() {
    for (case, filter, waker) in [
        ("waking-before-switch", "--tid=310", "tank"),
        ("filter-changes-waker", "--tid=2", "[interrupt]"),
        ("waker-fred", "--tid=11", "writer"),
        ("waker-loopback", "--tid=32466", "python3"),
        ("waker-pid-namespace", "--tid=2", "side"),
    ] {
        let report = report(&[filter], fixture(&format!("faults/{case}")));
        let mut wakers =
            list(&report["waits"]).iter().flat_map(|wait| list(&wait["wakers"])).peekable();
        assert!(
            wakers.peek().is_some() && wakers.all(|found| found["name"] == waker),
            "{case}: {}",
            report["waits"]
        );
    }
}
