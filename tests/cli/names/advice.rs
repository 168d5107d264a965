//! The advice on frames without symbols, and on stacks and times that are not what they seem.

use crate::harness::{cases, fixture, run, sleep, tick};
use crate::patterns::{folded, ticks};

/// Ten samples of `comm`, each with the `frames`, which are leaf first.
fn samples(comm: &str, frames: &[&str]) -> String {
    let chain: String =
        frames.iter().map(|frame| format!("\t    7f0000001000 {frame}\n")).collect();
    (0..10).map(|n| format!("{comm} 7/7 5.00{n}000: 1000000 cpu-clock: \n{chain}\n")).collect()
}

fn warnings(input: impl AsRef<[u8]>) -> String {
    let outcome = run(&["folded"], input);
    outcome.text();
    outcome.stderr
}

#[test]
fn the_schedulers_samples_do_not_dilute_the_share_without_symbols() {
    let waits: String = (0..50).map(|n| sleep(1, n * 10..n * 10 + 5, "main;k_schedule")).collect();
    let input = samples("xz", &["[unknown] (/usr/lib/liblzma.so.5)"]) + &waits;
    assert!(warnings(input).contains("100% of the samples end in a frame with no symbol"));
}

#[test]
fn each_fault_names_its_remedy_and_no_wrong_one() {
    for (case, right, wrong) in [
        ("kernel-without-symbols", "kptr_restrict", "stripped"),
        ("dotnet-doublemapper", "DOTNET_EnableWriteXorExecute=0", "stripped"),
        ("empty-chains-with-g", "all are empty", "perf record -g"),
        ("empty-chain-advice", "all are empty", "+ip"),
        ("order-caller", "call-graph.order", "no symbol"),
        ("deltatime-task-events", "--deltatime", "upside down"),
    ] {
        let said = warnings(fixture(&format!("faults/{case}")));
        assert!(said.contains(right) && !said.contains(wrong), "{case}: {said}");
    }
}

#[test]
fn unknown_frames_are_traced_to_their_cause() {
    const JIT: &str = "[unknown] (/tmp/perf-7.map)";
    const JUNK: &str = "[unknown] ([unknown])";
    const LIBC: &str = "f (/lib/libc.so.6)";
    for (comm, frames, remedy) in [
        ("app", &[JIT, "f (/bin/node)"][..], "start Node with `--perf-basic-prof`"),
        // A thread's name does not show that Node ran, and two runtimes leave open whose code it is.
        ("node", &[JUNK], "Use `perf-gecko record`\n"),
        ("app", &[JIT, "f (/bin/node)", "f (/jdk/libjvm.so)"], "/tmp/perf-PID.map"),
        // Python's frames are few, but none of them has a name.
        (
            "app",
            &[LIBC, LIBC, JIT, "f (/bin/python3.13)"],
            "3.13 or later under `perf-gecko record",
        ),
        ("app", &[LIBC, JIT, JIT, "f (/jdk/libjvm.so)"], "jcmd PID Compiler.perfmap"),
        ("app", &[LIBC, "[unknown] (/bin/python3.11)", JUNK], "3.13 or later"),
        ("app", &[JIT, "f (/net/libcoreclr.so)"], "DOTNET_PerfMapEnabled=1"),
        ("lua", &[JIT, LIBC], "/tmp/perf-PID.map"),
        ("app", &["[unknown] (/bin/app)", LIBC, LIBC, LIBC], "in app. A file that is stripped"),
        ("app", &[LIBC, "[unknown] (/lib/a.so)", "[unknown] (/lib/b.so)"], "in a.so, b.so."),
    ] {
        let said = warnings(samples(comm, frames));
        assert!(said.contains(remedy) && said.lines().count() == 1, "{frames:?}: {said}");
    }
    for frames in [
        &[LIBC, JUNK, JUNK][..],
        &[LIBC, LIBC, "[unknown] (/lib/a.so)"],
        &["[unknown] ([vdso])", LIBC],
    ] {
        assert_eq!(warnings(samples("app", frames)), "");
    }
}

#[test]
fn stacks_are_upside_down_only_if_their_ends_show_it() {
    for root_first in [
        "main;work",
        "_start;__libc_start_main;main;work",
        "clone3;start_thread;work",
        "work;write;k_vfs_write",
        "k_ret_from_fork;k_kthread;k_worker_thread",
        "_start;__libc_start_main;main;pthread_create;clone3",
    ] {
        let leaf_first = root_first.rsplit(';').collect::<Vec<_>>().join(";");
        assert_eq!(warnings(tick("app 7/7", 0, root_first)), "");
        assert!(warnings(tick("app 7/7", 0, &leaf_first)).contains("upside down"), "{root_first}");
        let [usual, turned] = [root_first, &leaf_first].map(|stack| folded(&[], &ticks(&[stack])));
        assert_eq!(turned, usual);
    }
    assert_eq!(warnings(tick("app 7/7", 0, "libc_start_main_stage2;main")), "");
}

#[test]
fn the_order_holds_for_the_rest_of_a_capture_and_no_longer() {
    let reversed = ticks(&["b;a", "hot;serve;main", "d;c"]);
    let input = format!("{reversed}# hostname : other\n{}", ticks(&["e;f"]));
    assert_eq!(folded(&[], &input), ["b;a 1", "c;d 1", "e;f 1", "main;serve;hot 1"]);
    assert!(warnings(input).contains("Turned round 2 call chains, but not the first 1,"));

    let with_stray_caller = ticks(&["main;work", "junk;main", "a;b"]);
    assert_eq!(folded(&[], &with_stray_caller), ["a;b 1", "junk;main 1", "main;work 1"]);
}

#[test]
fn no_recording_in_the_usual_order_is_called_upside_down() {
    for case in cases() {
        assert!(!warnings(fixture(&case)).contains("upside down"), "{case}");
    }
}
