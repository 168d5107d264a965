//! Text that is not perf's, or not all of it, is never passed off as a whole recording.

use crate::harness::{convert, fixture, report, run, tick};

/// Bytes that are the same on each run, and have no pattern.
fn noise(length: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(|state| (state >> 56) as u8).take(length).collect()
}

#[test]
fn other_text_is_refused_with_its_first_unreadable_line() {
    let bpftrace = "@[\n\tffffffff81000010 vfs_read+22 (/vmlinux)\n\t401260 main+48 (/app)\n]: 3\n";
    let perf_report = "# Overhead  Command\n    39.13%  w  [.] spin\n            |\n   \
        ---__libc_start_call_main\n                  add\n\n";
    let symbols = "0000000000401136 T main\n0000000000401200 T work\n";
    for (text, first) in [
        (bpftrace.repeat(50), "line 4: `]: 3`"),
        (perf_report.repeat(50), "line 2: `39.13%"),
        (symbols.into(), "line 1: `0000000000401136 T main`"),
    ] {
        for command in ["report", "--format=gecko"] {
            run(&[command], &text).fails(1).says("no samples").says(first);
        }
    }
    run(&[], noise(2 << 20)).fails(1).says("line 1: `");
    run(&[&crate::harness::binary()], "").fails(1).says("line 1: `");
}

#[test]
#[cfg(target_os = "linux")]
fn endless_noise_is_refused() {
    run(&["report", "/dev/urandom"], "").fails(1).says("could not be read");
}

#[test]
fn one_sample_that_is_plainly_perfs_is_read_among_any_other_output() {
    let chatter = "processing the next item\n".repeat(1000);
    let outcome = run(&[], [&*chatter, &tick("app 1/1", 0, "main"), &chatter].concat());
    assert_eq!(outcome.says("skipped 2000 lines").profile().paths(), ["main"]);
}

#[test]
fn samples_with_few_fields_have_to_outnumber_the_unreadable_lines() {
    let (sample, prompt) = ("app\n\t          401010 main\n\n", "$ perf script -F comm,ip,sym\n");
    assert_eq!(convert(&[], [prompt, sample, sample].concat()).samples().count(), 2);
    run(&[], [prompt, prompt, sample, sample].concat()).fails(1).says("not `perf script` text");
}

#[test]
fn a_prefix_on_each_line_is_named() {
    let one_line = "             app 1/1 1.000000: 1 cycles:            401010 main+0x1 (/app)\n";
    let with_chains = String::from_utf8(fixture("recordings/basic")).unwrap();
    for text in [one_line.repeat(5), with_chains.replace('\t', " "), with_chains] {
        for (prefix, named) in [
            ("2026-12-25T21:22:09.9864414Z ", "`2026-12-25T21:22:09.9864414Z `"),
            ("app-1  | ", "`app-1  | `"),
            ("> ", "`> `"),
            ("web1: ", "`web1: `"),
            ("Dec 25 21:22:04 ", "`Dec 25 21:22:04 `"),
            ("Dec 25 21:22:04 web1 run[12]: ", "`Dec 25 21:22:04 web1 run[12]: `"),
            ("    17\t", "`    17"),
        ] {
            let log: String = text.lines().map(|line| format!("{prefix}{line}\n")).collect();
            let remedy = format!("`cut -b {}-`", prefix.len() + 1);
            run(&["report"], log).fails(1).says(named).says(&remedy);
        }
    }
}

/// Two samples, of which the second lacks its empty line and the `missing` lines before that.
fn ending_early(header: &str, missing: usize) -> String {
    let sample = |time| {
        format!(
            "app 1/1 {time}: 1 cycles: \n\t          401030 leaf+0x1 (/app)\n\
             \t          401020 work+0x1 (/app)\n\t          401010 main+0x1 (/app)\n"
        )
    };
    let last: String = sample("2.000000").split_inclusive('\n').take(4 - missing).collect();
    format!("{header}{}\n{last}", sample("1.000000"))
}

#[test]
fn a_text_that_stops_at_a_line_end_inside_a_chain_is_cut_off() {
    let header = |last| format!("# time of last sample : {last}\n");
    let next_recording = "# ========\n# captured on    : Fri Dec 25 05:16:35 2026\n";
    for text in [
        ending_early(&header("9.000000"), 0),
        ending_early(&header("9.000000"), 1) + next_recording + &tick("app 1/1", 0, "main"),
        ending_early("", 1),
        ending_early("", 3),
    ] {
        run(&["report"], &text).says("cut off at line").text();
        run(&["report", "--strict"], &text).fails(1).says("cut off");
    }
    for whole in [
        // A shell has dropped the last empty line.
        ending_early("", 0),
        ending_early(&header("2.000000"), 0),
        // `perf script --time` has left out the later samples.
        ending_early(&header("9.000000"), 0) + "\n",
    ] {
        assert_eq!(report(&["--strict"], &whole)["samples"], 2);
    }
}

#[test]
fn samples_are_read_among_very_many_short_lines() {
    let text: String =
        (0..50).map(|at| tick("app 1/1", at * 1000, "main;work") + &"\n".repeat(9000)).collect();
    for jobs in ["-j1", "-j3"] {
        let outcome = run(&["folded", jobs], text.clone() + "stray\n");
        assert_eq!(outcome.says("at line 450201").text(), "app;main;work 50000000\n");
    }
}
