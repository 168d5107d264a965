//! The tables of `report` hold answers, and fit one screen.

use crate::harness::{cases, columns, fixture, record, report, run, sleep, testdata, tick};
use crate::patterns::ticks;

fn screen(args: &[&str], input: &str) -> String {
    run(&[&["report"], args].concat(), input).text().into()
}

/// The rows under the heading that holds `title`, each without its figures and its bar.
#[track_caller]
fn table(screen: &str, title: &str) -> Vec<String> {
    let mut lines = screen.lines().skip_while(|line| !line.contains(title));
    let heading = lines.next().unwrap_or_else(|| panic!("no `{title}` in:\n{screen}"));
    let column = heading.find(title).unwrap();
    lines
        .take_while(|line| !line.is_empty())
        .map(|line| line.chars().skip(column).collect())
        .collect()
}

pub fn syscall(name: &str, micros: std::ops::Range<u64>, caller: &str) -> String {
    let stack = format!("main;{caller};k_do_syscall_64;k_trace_syscall_enter");
    record("app 1/1", micros.start, &format!("syscalls:sys_enter_{name}: fd: 0x3"), &stack)
        + &record("app 1/1", micros.end, &format!("syscalls:sys_exit_{name}: 0x0"), "")
}

#[test]
fn small_processes_of_one_name_are_one_entry() {
    let sample = |pid: u64| {
        let name = if pid < 20 { "sed" } else { "cc1" };
        tick(&format!("{name} {pid}/{pid}"), pid, "main")
    };
    let with = |big: &[u64]| (10..20).chain(big.iter().copied()).map(sample).collect::<String>();
    let input = with(&[20, 20, 21, 21]);
    let expected = "Processes (12): 10 × sed 71.43%, cc1 20 14.29%, cc1 21 14.29%\n";
    assert!(screen(&[], &input).contains(expected));
    assert!(screen(&[], &with(&[20, 21])).contains("10 × sed 83.33%, 2 × cc1 16.67%\n"));
    assert_eq!(report(&[], &input)["processes"].as_array().unwrap().len(), 12);
}

#[test]
fn waits_are_ranked_by_the_code_that_waited() {
    let stack = |caller| format!("main;{caller};k_pipe_read;k_schedule;k___schedule");
    let input = sleep(1, 0..100, &stack("load")) + &sleep(1, 200..900, &stack("save"));
    let screen = screen(&["--weight=wait"], &input);
    assert_eq!(table(&screen, "Functions that waited"), ["save  app", "load  app"]);
    assert!(screen.contains("main > save (87.50%) > pipe_read\n"), "{screen}");
    assert!(!screen.contains("schedule") && !screen.contains("[blocked]"), "{screen}");
}

#[test]
fn a_probe_is_charged_to_the_callers_of_its_wrapper() {
    let malloc = |at, size: u32, caller| {
        let stack = format!("main;{caller};xmalloc;malloc");
        record("app 1/1", at, &format!("probe:malloc: (4010) size={size}"), &stack)
    };
    let input = malloc(0, 8, "small") + &malloc(1, 8, "small") + &malloc(2, 90_000, "huge");
    let rows = |args| table(&screen(args, &input), "Functions that caused it");
    assert_eq!(rows(&[]), ["small  app", "huge  app"]);
    assert_eq!(rows(&["--weight=size"]), ["huge  app", "small  app"]);

    for args in [&[][..], &["--hide=malloc"]] {
        let callers = run(&[&["callers", "--json"], args].concat(), &input).json();
        assert_eq!(callers[0]["caller"], "xmalloc", "{args:?}");
    }
}

#[test]
fn system_calls_are_charged_to_their_callers() {
    let input = syscall("read", 0..100, "load") + &syscall("read", 200..900, "save");
    let screen = screen(&["--weight=duration"], &input);
    assert_eq!(table(&screen, "Functions that caused it"), ["save  app", "load  app"]);
    for args in [&[][..], &["--hide-system"]] {
        let callers = run(&[&["callers", "--json", "--weight=duration"], args].concat(), &input);
        let expected = serde_json::json!([["save", 700_000], ["load", 100_000]]);
        assert_eq!(columns(&callers.json(), &["caller", "weight"]), expected, "{args:?}");
    }
}

#[test]
fn the_table_of_system_calls_skips_no_row() {
    let slow = (0..7).map(|n| syscall(&format!("slow{n}"), n * 1000..n * 1000 + 900 - n, "f"));
    let frequent = (0..9).map(|n| syscall("getpid", 8000 + n * 2..8001 + n * 2, "f"));
    let screen = screen(&[], &slow.chain(frequent).collect::<String>());
    let rows = table(&screen, "System calls");
    assert!((0..5).all(|n| rows[n].starts_with(&format!("slow{n} "))), "{screen}");
    assert!(screen.contains("The most frequent is getpid: 9 calls"), "{screen}");
}

#[test]
fn unknown_is_no_function_and_categories_do_not_repeat_libraries() {
    let stacks = ["?;a;k_read", "?;a;x", "?;b;x", "start_thread;c;x", "start_thread;c;y"];
    let input = ticks(&stacks).replace("?+0x10 (/opt/app)", "[unknown] ([unknown])");
    let screen = screen(&[], &input);
    assert!(screen.contains("Libraries: app 80.00%, [kernel.kallsyms] 20.00%"), "{screen}");
    for noise in ["[unknown]", "start_thread", "Categories"] {
        assert!(!screen.contains(noise), "{screen}");
    }
}

#[test]
fn what_libc_costs_goes_to_the_line_that_called_it() {
    let sample = |at: u32, line: u32, leaf: &str| {
        format!("app 1/1 {at}.0: 1 cpu-clock:\n{leaf}\t20 main (/opt/app)\n  main.c:{line}\n\n")
    };
    let in_libc = "\t10 copy (/usr/lib/libc.so.6)\n  copy.S:3\n";
    let input = sample(1, 7, "") + &sample(2, 8, in_libc) + &sample(3, 8, in_libc);
    assert_eq!(table(&screen(&[], &input), "Lines"), ["main.c:8  main", "main.c:7  main"]);
}

#[test]
fn a_script_is_not_shown_by_the_lines_of_its_interpreter() {
    let in_python = "\t10 list_contains (/usr/bin/python3)\n  listobject.c:3\n";
    let has_lines = |caller: &str| {
        screen(&[], &format!("app 1/1 1.0: 1 cpu-clock:\n{in_python}{caller}\n")).contains("Lines")
    };
    assert!(has_lines("") && !has_lines("\t20 py::add:/opt/shop.py (/tmp/perf-1.map)\n"));
}

#[test]
fn a_caller_is_listed_unless_a_callee_has_nearly_all_its_samples() {
    let totals = |in_callee: usize| {
        let mut stacks = vec!["main;outer;inner;x"; in_callee];
        stacks.resize(100, "main;outer;y");
        stacks.resize(110, "main;other;x");
        table(&screen(&[], &ticks(&stacks)), "Functions by total")
    };
    assert_eq!(totals(96), ["inner  app", "other  app"]);
    assert_eq!(totals(94), ["outer  app", "inner  app", "other  app"]);
}

#[test]
fn two_functions_whose_short_names_are_equal_get_a_number() {
    let [one, other] = ["A", "B"].map(|name| format!("sort<{}>", name.repeat(80)));
    let rows = table(&screen(&[], &ticks(&[&one, &one, &other])), "Functions by self");
    assert_eq!(rows, ["sort<…>  app", "sort<…> #2  app"]);
}

#[test]
fn a_row_needs_half_a_percent() {
    let has_row = |others: usize| {
        let stacks = [vec!["main;rare"], vec!["main;a"; others / 2], vec!["main;b"; others / 2]];
        screen(&[], &ticks(&stacks.concat())).contains("rare")
    };
    assert!(has_row(190) && !has_row(210));
}

#[test]
fn the_hottest_path_ends_where_the_kernel_is_entered() {
    let write = "main;serve;reply;k_do_syscall_64;k_vfs_write;k_tcp_sendmsg";
    let screen = screen(&[], &ticks(&[write, write, write, "main;serve;parse"]));
    assert!(screen.ends_with("Hottest path: main > serve > reply (75.00%)\n"), "{screen}");
}

/// Many functions on many lines, in threads that also wait and make system calls.
fn a_bit_of_everything() -> String {
    let sample = |n: u64| {
        let (f, who) = (n % 9, format!("t{0} {1}/{0} [000]", n % 4 + 1, n % 2 + 1));
        let frames = format!("\t10 leaf{f} (/opt/lib{f}.so)\n  a.c:{f}1\n\t20 f{f} (/opt/app)\n");
        tick(&who, n * 1000, "") + &frames + &format!("\t30 outer{} (/opt/app)\n\n", f / 3)
    };
    let wait = |n: u64| sleep(1, 500_000 + n * 10_000..509_000 + n * 10_000, &format!("main;w{n}"));
    let call = |n: u64| syscall(&format!("call{n}"), 600_000 + n * 10..600_005 + n * 10, "f");
    (0..400).map(sample).chain((0..9).map(wait)).chain((0..9).map(call)).collect()
}

#[test]
fn tables_get_shorter_and_then_fewer_so_that_the_screen_fits() {
    let stacks: Vec<_> = (0..400).map(|index| format!("main;f{0};leaf{0}", index % 9)).collect();
    let plain = screen(&[], &ticks(&stacks.iter().map(String::as_str).collect::<Vec<_>>()));
    assert!(plain.lines().count() <= 30 && table(&plain, "by self").len() == 6, "{plain}");

    let full = screen(&[], &a_bit_of_everything());
    assert!((31..=36).contains(&full.lines().count()), "{full}");
    assert!(table(&full, "by self").len() == 3 && !full.contains("Waits by stack"), "{full}");
    assert_eq!(table(&screen(&["--top=7"], &a_bit_of_everything()), "Waits by stack").len(), 7);
}

#[test]
fn no_recording_gets_more_than_36_lines() {
    let own = ["bank", "shop"].map(|name| std::fs::read(testdata(&format!("own/{name}.txt.gz"))));
    let recordings = cases().into_iter().filter(|case| case.starts_with("recordings/"));
    for input in recordings.map(|case| fixture(&case)).chain(own.map(Result::unwrap)) {
        let outcome = run(&["report"], input);
        assert!(outcome.text().lines().count() <= 36, "{}", outcome.text());
    }
}

#[test]
fn top_has_no_cap_in_the_table_of_totals() {
    let stacks: Vec<_> = (0..200).map(|index| format!("main;f{index};leaf")).collect();
    let input = ticks(&stacks.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(table(&screen(&["--top=300"], &input), "Functions by total").len(), 200);
}

#[test]
fn the_entry_to_the_kernel_is_no_finding() {
    let stacks =
        ["main;a;k_do_syscall_64;k_read", "main;b;k_do_syscall_64;k_write", "main;a;x", "main;b;y"];
    assert_eq!(table(&screen(&[], &ticks(&stacks)), "Functions by total"), ["a  app", "b  app"]);
}

#[test]
fn code_without_symbols_does_not_pass_for_a_function() {
    let input = ticks(&["main;?", "main;?", "main;x"]).replace("?+0x10", "[unknown]");
    assert_eq!(table(&screen(&[], &input), "Functions by self"), ["[app]  no symbols", "x  app"]);
}

#[test]
fn waits_that_read_alike_are_one_row() {
    let sync = |place| format!("main;save;k_do_syscall_64;k_{place};k_schedule");
    let input = sleep(1, 0..100, &sync("flush"))
        + &sleep(1, 200..300, &sync("write_back"))
        + &sleep(1, 400..550, "main;load");
    assert_eq!(table(&screen(&[], &input), "Waits by stack"), ["main > save", "main > load"]);
    assert_eq!(report(&[], &input)["waits"].as_array().unwrap().len(), 3);
}

#[test]
fn the_stray_samples_of_a_sleeping_program_are_not_ranked() {
    let asleep_for = |millis: u64| {
        tick("t1 1/1 [000]", 0, "main;a")
            + &tick("t1 1/1 [000]", 1000, "main;b")
            + &sleep(1, 2000..2000 + millis * 1000, "main;nap")
    };
    let is_ranked = |args, millis| screen(args, &asleep_for(millis)).contains("Functions by self");
    assert!(is_ranked(&[], 380) && !is_ranked(&[], 420) && is_ranked(&["--top=5"], 420));
}
