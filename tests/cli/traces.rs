//! Call stacks rebuilt from the branches of a hardware trace.

use serde_json::Value;

use crate::harness::{assert_near, convert, fixture, run, testdata, tick};
use crate::processed::Processed;
use crate::profile::{list, path, text};

/// Each branch is `flags,from,to`; names that start with `k_` are the kernel's, `0` is untraced.
fn trace<'a>(branches: impl IntoIterator<Item = &'a str>) -> String {
    let place = |name: &str| match name {
        "0" => format!("{:>16} [unknown] ([unknown])", 0),
        _ if name.starts_with("k_") => format!("ffffffff81000010 {name} ([kernel.kallsyms])"),
        _ => format!("{:>16} {name} (/opt/app)", 401010),
    };
    let line = |(branch, at): (&str, u32)| match branch.split(',').collect::<Vec<_>>()[..] {
        [flags, from, to] => format!(
            "app 1/1 1.{at:09}: 1 branches:   {flags:<21} {} => {}\n",
            place(from),
            place(to)
        ),
        _ => format!(
            " instruction trace error type 1 time 1.{at:09} cpu 2 pid 1 tid 1 ip 0x1 code 7: Overflow packet\n"
        ),
    };
    branches.into_iter().zip(0..).map(line).collect()
}

#[test]
fn a_row_at_each_change_of_the_known_stack() {
    let truth =
        std::fs::read_to_string(testdata("branch-traces/pt-calls-returns.stacks.jsonl")).unwrap();
    let steps = truth.lines().map(|line| {
        let step: Value = serde_json::from_str(line).unwrap();
        let names: Vec<_> =
            list(&step["stack_after"]).iter().rev().map(|frame| text(&frame[0])).collect();
        ((step["time_ns"].as_f64().unwrap() - 1_840_500_000_100.0) / 1e6, names.join(";"))
    });
    let mut expected: Vec<_> = steps.collect();
    expected.dedup_by(|later, earlier| later.1 == earlier.1);

    let profile = convert(&[], fixture("branch-traces/pt-calls-returns"));
    assert_eq!(profile.samples().count(), expected.len());
    for (row, (time, stack)) in profile.samples().zip(expected) {
        assert_eq!(path(&row.stack), stack);
        assert_near(row.time, time, 1e-9);
    }
    // Nothing cuts a long call short.
    assert_eq!(profile.threads[0].rows.len(), profile.samples().count() + 2);
    assert_eq!(
        convert(&["--plain"], fixture("branch-traces/pt-calls-returns")).samples().count(),
        15
    );
}

#[test]
fn system_calls_interrupts_and_long_jumps() {
    let input = trace([
        "call,main+0x1,f+0x0",
        "syscall,f+0x1,k_entry+0x0",
        "hw int,k_entry+0x1,k_irq+0x0",
        "iret,k_irq+0x1,k_entry+0x1",
        "call,k_entry+0x2,k_lost+0x0",
        "sysret,k_lost+0x1,f+0x2",
        "call,f+0x3,longjmp+0x0",
        "jmp,longjmp+0x1,main+0x9",
    ]);
    let expected = [
        "main;f",
        "main;f;k_entry",
        "main;f;k_entry;k_irq",
        "main;f;k_entry",
        "main;f;k_entry;k_lost",
        "main;f",
        "main;f;longjmp",
        "main",
    ];
    assert_eq!(convert(&[], input).paths(), expected);
}

#[test]
fn a_decoder_error_ends_the_stack_and_is_marked() {
    let outcome =
        run(&[], trace(["call,main+0x1,f+0x0", "error", "tr strt,0,g+0x5", "return,g+0x6,h+0x1"]));
    let profile = outcome.says("1 decoder error").profile();
    let rows: Vec<_> = profile.threads[0].rows.iter().map(|row| path(&row.stack)).collect();
    assert_eq!(rows, ["", "main;f", "", "g", "h", ""]);
    assert_eq!(profile.threads[0].marked("Trace error")[0].data["message"], "Overflow packet");
}

#[test]
fn calls_that_never_return_do_not_pile_up() {
    let folded = run(&["folded"], trace(std::iter::repeat_n("call,f+0x1,f+0x0", 20_000)));
    assert_eq!(folded.text().lines().map(|line| line.matches(';').count()).max(), Some(1024));
}

#[test]
fn branches_without_targets_get_a_hint() {
    run(&[], fixture("branch-traces/etm-branch-sources")).says("+flags,+addr");
}

#[test]
fn a_return_out_of_the_address_filter_ends_the_call() {
    let input =
        trace(["tr strt,0,f+0x0", "tr end  return,f+0x9,0", "tr strt,0,g+0x0", "jcc,g+0x1,g+0x5"]);
    let profile = convert(&[], input);
    let rows: Vec<_> = profile.threads[0]
        .rows
        .iter()
        .map(|row| (path(&row.stack), (row.time * 1e6).round() as u32))
        .collect();
    assert_eq!(
        rows,
        [("", 0), ("f", 0), ("", 1), ("g", 2), ("", 3)]
            .map(|(stack, time)| (stack.to_owned(), time))
    );
}

#[test]
fn a_cold_part_jumps_back_to_its_own_call() {
    let input = trace(["call,f+0x1,f+0x0", "jcc,f+0x2,f.cold+0x0", "jmp,f.cold+0x1,f+0x3"]);
    assert_eq!(convert(&[], input).paths(), ["f;f", "f;f.cold", "f;f"]);
}

#[test]
fn a_stack_weighs_the_time_that_it_was_traced() {
    let input = trace([
        "call,main+0x1,f+0x0",
        "jcc,f+0x1,f+0x2",
        "tr end,f+0x3,0",
        "tr strt,0,f+0x4",
        "return,f+0x5,main+0x2",
        "jcc,main+0x3,main+0x4",
    ]);
    let weights = Processed::of(&["--format=processed"], input).weights(0);
    assert_eq!(weights, [("main".into(), 1e-6), ("main;f".into(), 3e-6)].into());
}

#[test]
fn a_callback_from_untraced_code_goes_on_top() {
    let input =
        trace(["call,main+0x1,sort+0x0", "tr end  call,sort+0x3,0", "tr strt,0,compare+0x0"]);
    assert_eq!(convert(&[], input).paths(), ["main;sort", "main;sort;compare"]);
}

#[test]
fn calls_past_the_deepest_stack_return_before_it_shrinks() {
    let calls = std::iter::repeat_n("call,f+0x1,f+0x0", 1030);
    let input = trace(calls.chain(std::iter::repeat_n("return,f+0x2,f+0x1", 1028)));
    assert_eq!(convert(&[], input).paths().last().unwrap(), "f;f;f");
}

#[test]
fn a_traced_stack_survives_a_compaction() {
    let churn: String = (0..20_000).map(|at| tick("other 2/2", at, &format!("a{at}"))).collect();
    let input = tick("other 2/2", 0, "soon;dropped")
        + &trace(["call,main+0x1,f+0x0"])
        + &churn
        + &trace(["call,f+0x1,g+0x0"]);
    assert_eq!(
        convert(&["--event", "branches", "--max-samples", "9"], input)
            .thread("app")
            .count_ending("main;f;g"),
        1
    );
}
