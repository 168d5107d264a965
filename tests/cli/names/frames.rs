//! Names, libraries and categories.

use crate::harness::{convert, fixture, tick};
use crate::patterns::folded;
use crate::profile::Frame;

/// A sample with these frame lines, leaf first.
fn chain(frames: &[&str]) -> String {
    format!("app 1/1 1.000000: 1000000 cpu-clock:\n\t{}\n\n", frames.join("\n\t"))
}

/// Each sample's frames, root first, as `show` words them.
fn stacks(input: impl AsRef<[u8]>, show: impl Fn(&Frame) -> String) -> Vec<Vec<String>> {
    let profile = convert(&["--plain"], input);
    profile.samples().map(|row| row.stack.iter().map(&show).collect()).collect()
}

fn name_and_category(frame: &Frame) -> String {
    format!("{} {}", frame.name, frame.category)
}

fn category(frame: &Frame) -> String {
    frame.category.clone()
}

#[test]
fn android_has_java_frames_and_hashed_native_names() {
    assert_eq!(
        stacks(fixture("faults/android-names"), name_and_category),
        [[
            "android.os.Looper.loop Java",
            "org.example.notes.Page.layout Java",
            "org.example.notes.Page.draw Java",
            "paint::Brush::stroke() System",
        ]]
    );
}

#[test]
fn a_function_is_one_in_all_its_tiers() {
    for (case, function) in [
        ("faults/dotnet-tiers", "instance int32 [Depot] Depot.Shelf::Count(int32)"),
        ("faults/wasm-tiers", "spin"),
    ] {
        let mut found =
            stacks(fixture(case), |frame| format!("{} {}", frame.name, frame.subcategory));
        found.dedup();
        let leaves: Vec<_> = found.iter().map(|stack| stack[1].clone()).collect();
        assert_eq!(leaves, ["Baseline", "Optimized"].map(|tier| format!("{function} {tier}")));
    }
}

#[test]
fn spidermonkey_has_one_function_for_all_tiers() {
    let input: String = [
        "Baseline: f (/my app/ui.js:4:16)",
        "Ion: f (/my app/ui.js:4:16)",
        "Ion: /my app/ui.js:9:2",
    ]
    .map(|name| chain(&[&format!("3a10c0 {name}+0x20 (/tmp/perf-880.map)")]))
    .concat();
    let expected = ["(anonymous) (/my app/ui.js:9:2) 1", "f (/my app/ui.js:4:16) 2"];
    assert_eq!(folded(&[], &input), expected);
    assert_eq!(folded(&["--redact"], &input), expected.map(|line| line.replace("/my app/", "")));
}

#[test]
fn the_aliases_of_glibc_are_in_libc_and_go_by_their_public_names() {
    let input = chain(&[
        "9806b tcache_get+0x1b (inlined)",
        "9806b __GI___libc_malloc+0x1b (inlined)",
        "1179 churn+0x19 (/opt/app)",
        "27249 __libc_start_call_main+0x79 (/lib/libc-2.31.so)",
        "27304 __libc_start_main_impl+0x84 (inlined)",
    ]) + &chain(&["1100 __sin_fma+0x8 (inlined)", "1179 churn+0x19 (/opt/app)"]);
    let (libc, libm) = ("libc-2.31.so", "libm-2.31.so");
    assert_eq!(
        stacks(&input, |frame| frame.library.clone()),
        [&[libc, libc, "app", libc, libc][..], &["app", libm]]
    );
    assert_eq!(folded(&["--hide-system"], &input), ["churn 2"]);
    assert_eq!(folded(&["--hide=libc-*", "--focus=malloc"], &input), ["churn 1"]);
}

#[test]
fn a_return_address_at_the_start_of_a_function_is_not_in_it() {
    const NEXT: &str = "1190 next+0x0 (/opt/app)";
    const LOOP: &str = "1150 event_loop+0x17 (/opt/app)";
    let stack = |frames: &[&str]| folded(&[], &chain(frames)).concat();
    assert_eq!(stack(&[LOOP, NEXT, "11c0 main+0x30 (/opt/app)"]), "main;[app];event_loop 1");
    assert_eq!(stack(&[LOOP, "1190 setup+0x0 (inlined)", NEXT]), "[app];event_loop 1");
    // The same line keeps its name where it is the leaf.
    assert_eq!(
        folded(&[], &(chain(&[LOOP, NEXT]) + &chain(&[NEXT]))),
        ["[app];event_loop 1", "next 1"]
    );

    assert_eq!(stack(&["1190 setup+0x0 (inlined)", NEXT]), "next;setup 1");
    let fault = "ffffffff81000010 asm_exc_page_fault+0x26 ([kernel.kallsyms])";
    assert_eq!(stack(&[fault, NEXT]), "next;asm_exc_page_fault 1");
    let signal = "3c050 __restore_rt+0x0 (/lib/libc.so.6)";
    assert_eq!(stack(&[LOOP, signal, NEXT]), "next;__restore_rt;event_loop 1");
    assert_eq!(stack(&["1100 leaf+0x0 (/opt/app)", NEXT]), "next;leaf 1");
}

#[test]
fn the_kernel_calls_no_user_code() {
    assert_eq!(stacks(fixture("faults/junk-root-as-kernel"), category), [["User"; 3]; 3]);

    // The same text is the kernel's above user code, and junk below it.
    let unknown = "\tffffffff81000010 [unknown] ([unknown])\n";
    let text = format!("a 1/1 1.000000: cycles: \n{unknown}\t 4010 f (/a)\n{unknown}{unknown}\n");
    assert_eq!(stacks(text, category), [["User", "User", "User", "Kernel"]]);
}

#[test]
fn a_deleted_mapping_without_a_name_keeps_its_slash() {
    let names = stacks(fixture("faults/dso-slash-deleted"), |frame| frame.name.clone());
    assert_eq!(names, [["main", "[System.Linq.dll]", "[/ [deleted]]"]]);
}

#[test]
fn go_is_not_taken_for_java() {
    assert_eq!(
        stacks(fixture("faults/go-taken-for-java"), name_and_category),
        [["main.main User", "net/http.HandlerFunc.ServeHTTP System"]]
    );
}

#[test]
fn the_idle_task_rests_unless_it_shows_work() {
    assert_eq!(stacks(fixture("faults/idle-leaves"), category), [["Idle"]; 4]);

    for (stack, expected) in [
        ("k_start;k_any_halt;k_get_next_timer_interrupt", "Idle Idle Idle"),
        ("k_psw_idle;k_ext_int_handler;k_tick", "Idle Kernel Kernel"),
        ("k_do_idle;k_asm_fred_entrypoint_kernel;k_tick", "Idle Kernel Kernel"),
        ("k_do_idle;k_do_softirq;k_poll", "Idle Kernel Kernel"),
        ("k_tcp_ack", "Kernel"),
        ("main;k_read", "User Kernel"),
    ] {
        let found = stacks(tick("swapper 0/0 [000]", 0, stack), category);
        assert_eq!(found[0].join(" "), expected, "{stack}");
    }
}
