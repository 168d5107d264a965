//! The first screen of `report` holds answers, and nothing else.

use std::io::Read;

use crate::harness::{columns, command, feed, record, report, run, sleep, tick};
use crate::patterns::ticks;
use crate::terminal::terminal;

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

/// The first command that the report offers on a terminal.
fn next_step(args: &[&str], input: &str) -> String {
    let (mut screen, program) = terminal();
    feed(command(&[&["report"], args].concat()).stdout(program), input.as_bytes()).text();
    let mut shown = Vec::new();
    // Reading ends with an error once the program has closed the terminal.
    screen.read_to_end(&mut shown).ok();
    let shown = String::from_utf8(shown).unwrap();
    shown.lines().find_map(|line| line.strip_prefix("Next: … | perf-gecko ")).unwrap().into()
}

fn syscall(name: &str, micros: std::ops::Range<u64>, caller: &str) -> String {
    let stack = format!("main;{caller};k_do_syscall_64;k_trace_syscall_enter");
    record("app 1/1", micros.start, &format!("syscalls:sys_enter_{name}: fd: 0x3"), &stack)
        + &record("app 1/1", micros.end, &format!("syscalls:sys_exit_{name}: 0x0"), "")
}

#[test]
fn many_processes_of_one_name_are_one_row() {
    let sample = |pid: u64| {
        let name = if pid < 20 { "sed" } else { "cc1" };
        tick(&format!("{name} {pid}/{pid}"), pid, "main")
    };
    let input: String = (10..20).chain([20, 20, 21]).map(sample).collect();
    let rows = table(&screen(&[], &input), "Processes");
    assert_eq!(rows, ["sed  10 processes", "cc1  20", "cc1  21"]);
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
    assert_eq!(next_step(&[], &input), "report --weight size");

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
fn the_users_lines_come_first_and_hiding_the_system_is_offered() {
    let sample = |at: u32, leaf: &str| {
        format!("app 1/1 {at}.0: 1 cpu-clock:\n{leaf}\t20 main (/opt/app)\n  main.c:7\n\n")
    };
    let in_libc = "\t10 copy (/usr/lib/libc.so.6)\n  copy.S:3\n";
    let input = sample(1, in_libc) + &sample(2, in_libc) + &sample(3, "");
    assert_eq!(table(&screen(&[], &input), "Lines"), ["main.c:7  main", "copy.S:3  copy"]);
    assert_eq!(next_step(&[], &input), "report --hide-system");
    assert_eq!(next_step(&["--hide-system"], &input), "report --hide-system --focus main");
}

#[test]
fn the_users_calls_are_listed_where_all_hot_lines_are_the_systems() {
    let sample = |line: u32| {
        format!("app 1/1 {line}.0: 1 cpu-clock:\n\t10 copy (/usr/lib/libc.so.6)\n  copy.S:3\n")
            + &format!("\t20 main (/opt/app)\n  main.c:{line}\n\n")
    };
    let input = sample(7) + &sample(8) + &sample(8);
    assert_eq!(table(&screen(&[], &input), "Lines"), ["main.c:8  main", "copy.S:3  copy"]);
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
fn latency_is_offered_for_system_calls() {
    let input = syscall("read", 0..100, "main;load") + &syscall("write", 200..900, "main;save");
    assert_eq!(next_step(&[], &input), "latency");
}

#[test]
fn waits_name_their_threads_and_those_without_a_stack_come_last() {
    let input = sleep(1, 0..900, "") + &sleep(2, 1000..1300, "main;nap");
    let rows = table(&screen(&["--weight=wait"], &input), "Waits by stack");
    assert_eq!([&rows[0], &rows[2]], ["main > nap", "[no stack]"]);
    assert!(rows[1].ends_with(" in t2") && rows[3].ends_with(" in t1"), "{rows:?}");
}

#[test]
fn the_stray_samples_of_a_sleeping_program_are_not_ranked() {
    let naps: String = (1..20).map(|n| sleep(1, n * 1000..n * 1000 + 990, "main;nap")).collect();
    let input = tick("t1 1/1 [000]", 0, "main;work") + &naps;
    let usual = screen(&[], &input);
    assert!(usual.contains("main > nap") && !usual.contains("work"), "{usual}");
    assert!(screen(&["--top=5"], &input).contains("work"));
}
