//! All that a recording holds is read, whatever perf's defaults and the user's settings.

use super::{HOT_STACK, RECORD, heaviest_stack, record_inlined};
use crate::harness::{command, feed};
use crate::recorder::Recorder;

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn neither_the_order_of_stacks_nor_the_time_zone_applies() {
    for recorder in Recorder::with_each_perf() {
        record_inlined(&recorder, "", "true");
        let usual = recorder.run("--format=processed -i perf.data");
        recorder.shell("mv .debug cache && rm app && perf config call-graph.order=caller buildid.dir=$PWD/cache");
        let set = feed(
            recorder.prepare(&mut command(&["--format=processed", "perf.data"])).env("TZ", "JST-9"),
            b"",
        );
        assert_eq!(heaviest_stack(&set), HOT_STACK);
        assert_eq!(set.json()["meta"]["startTime"], usual.json()["meta"]["startTime"]);
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_stack_is_not_cut_at_127_frames() {
    let recorder = Recorder::new();
    recorder.build("inlined.c", "-O2").shell(&format!("{RECORD} --call-graph dwarf ./app 200"));
    let stack = heaviest_stack(&recorder.run("--format=processed perf.data"));
    assert!(stack.starts_with("main") && stack.matches("descend").count() == 201, "{stack}");
    let stack =
        heaviest_stack(&recorder.run("--format=processed perf.data --perf-arg --max-stack=3"));
    assert_eq!(stack.matches("descend").count(), 2);
}

#[test]
#[ignore = "needs perf, cc and the right to use tracepoints; .ci/run runs it"]
fn a_sampled_tracepoint_weighs_its_periods() {
    for recorder in Recorder::with_each_perf() {
        recorder.shell("perf record -q -o perf.data -g -F 500 -e raw_syscalls:sys_enter dd if=/dev/zero of=/dev/null bs=1 count=100000");
        let periods = recorder.shell("perf script -i perf.data -F period");
        let report = recorder.run("report --json perf.data").json();
        assert_eq!(
            report["weight"],
            periods.split_whitespace().map(|period| period.parse::<u64>().unwrap()).sum::<u64>()
        );
        assert_ne!(report["weight"], report["samples"]);
    }
}

#[test]
#[ignore = "needs perf and compilers; .ci/run runs it"]
fn a_terminal_as_input_means_the_perf_data_here() {
    let (recorder, (_screen, keyboard)) = (Recorder::new(), crate::terminal::terminal());
    record_inlined(&recorder, "", "true");
    let outcome =
        feed(recorder.prepare(&mut command(&["--format=processed"])).stdin(keyboard), b"");
    assert_eq!(heaviest_stack(&outcome), HOT_STACK);
}
