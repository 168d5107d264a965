//! Which function is named for a regression.

use super::{diff, recording};

#[test]
fn the_users_function_is_named_and_not_what_it_calls_or_what_starts_it() {
    let side = |best: usize| {
        let with_libc = |text: String| {
            ["start_thread", "malloc", "free"].iter().fold(text, |text, name| {
                text.replace(
                    &format!("{name}+0x10 (/opt/app)"),
                    &format!("{name} (/lib/libc.so.6)"),
                )
            })
        };
        with_libc(recording(&[
            ("start_thread;serve;Book::best;malloc", best),
            ("start_thread;serve;Book::best;free", best),
            ("start_thread;serve;Book::best;std::map<int>::copy", best),
            ("start_thread;serve;Book::add", 900),
        ]))
    };
    let outcome = diff(&["--fail-over", "30"], &[side(100), side(500)]);
    assert_eq!(outcome.says(": Book::best grew by 100.0% of OLD's total").code, Some(3));
    let screen = String::from_utf8(outcome.stdout).unwrap();
    assert!(screen.contains("+400.0 ms through Book::best"), "{screen}");
    assert!(!screen.contains("start_thread") && !screen.contains("serve"), "{screen}");
}

#[test]
fn small_growths_of_several_callees_add_up_in_their_caller() {
    let side =
        |count| recording(&[("main;draw;a", count), ("main;draw;b", count), ("main;load", 2000)]);
    let outcome = diff(&["--fail-over", "8"], &[side(50), side(170)]);
    assert_eq!(outcome.says("draw grew by 11.4%").code, Some(3));
}

#[test]
fn the_message_has_the_name_and_the_figure_of_the_row() {
    let name = "shop::Book<std::vector<shop::Order, std::allocator<shop::Order>>>::best(int) const";
    let side = |count| recording(&[(&format!("main;{name}"), count), ("main;log", 700)]);
    let outcome = diff(&["--fail-over", "5"], &[side(100), side(300)]);
    let short = outcome.stderr.lines().last().unwrap().strip_prefix("perf-gecko: ").unwrap();
    let (short, rest) = short.split_once(" grew by ").unwrap();
    assert!(short.len() < name.len() && rest.starts_with("25.0%"), "{}", outcome.stderr);
    let screen = String::from_utf8(outcome.stdout).unwrap();
    assert!(screen.contains(&format!("+25.0% ████████ {short}  app")), "{screen}");
}

#[test]
fn a_function_is_never_its_own_caller() {
    for stack in ["main;sort;sort;sort", "main;sort(int);sort(long)", "main;sort<int>;sort<long>"] {
        let sides = [100, 400].map(|count| recording(&[(stack, count), ("main;log", 500)]));
        assert!(diff(&[], &sides).text().contains("+300.0 ms through main"), "{stack}");
    }
}

#[test]
fn one_stack_that_skips_the_direct_caller_does_not_change_the_answer() {
    let sides = [100, 400]
        .map(|count| recording(&[("main;insert", 1), ("main;order;insert", count), ("main", 500)]));
    assert!(diff(&[], &sides).text().contains("+300.0 ms through order"));
}

#[test]
fn the_nearest_caller_is_named_although_another_lies_deeper_elsewhere() {
    let sides = [100, 400].map(|count| {
        recording(&[("main;dispatch;order;insert", count), ("main;a;b;c;dispatch", 500)])
    });
    assert!(diff(&[], &sides).text().contains("+300.0 ms through order"));
}

#[test]
fn a_function_that_is_no_longer_inlined_is_no_regression() {
    let inlined = recording(&[("main", 600), ("main;log", 400)]);
    let called = |count| recording(&[("main", 20), ("main;sum", count), ("main;log", 400)]);
    for sides in [[inlined.clone(), called(580)], [called(580), inlined.clone()]] {
        assert!(diff(&["--fail-over", "5"], &sides).text().contains("moved"));
    }
    let outcome = diff(&["--fail-over", "5"], &[inlined, called(1380)]);
    assert_eq!(outcome.says("sum grew by 138.0% of OLD's total (80.0% without").code, Some(3));
}
