//! One rule names the cause in every command, and shortens every stack.

use serde_json::json;

use crate::harness::{command, feed, report, run, sleep};

/// A wait in `stack`. A name that starts with `c_` is libc's, and one with `py_` the interpreter's.
fn wait_in(stack: &str) -> String {
    let move_to_library = |line: &str| {
        let libraries = [(" c_", "/usr/lib/libc.so.6"), (" py_", "/usr/bin/python3")];
        match libraries.iter().find(|(prefix, _)| line.contains(prefix)) {
            Some((prefix, path)) => line.replace(prefix, " ").replace("/opt/app", path) + "\n",
            None => line.replace("?+0x10", "[unknown]") + "\n",
        }
    };
    sleep(1, 0..900, &format!("{stack};k_schedule")).lines().map(move_to_library).collect()
}

/// The label of the only row of `latency`, where it has `room` columns.
fn label(stack: &str, room: usize) -> String {
    const FIGURES: usize = 50;
    let width = (FIGURES + room).to_string();
    let outcome = feed(command(&["latency"]).env("COLUMNS", width), wait_in(stack).as_bytes());
    outcome.text().lines().nth(1).unwrap().chars().skip(FIGURES).collect()
}

const GIL: &str = "c_start_thread;serve;handle;py__PyEval_EvalFrameDefault;py_time_sleep;py_pysleep;\
                   py_take_gil;py_PyCOND_TIMEDWAIT;c_pthread_cond_timedwait;c___futex_wait;\
                   k_do_syscall_64;k_futex_wait";

#[test]
fn a_stack_loses_its_plumbing_first_and_its_cause_last() {
    assert_eq!(
        label(GIL, 80),
        "serve > handle > time_sleep > pysleep > take_gil > pthread_cond_timedwait"
    );
    assert_eq!(label(GIL, 42), "serve > handle > time_sleep > … > take_gil");
    assert_eq!(label(GIL, 36), "handle > time_sleep > … > take_gil");
    assert_eq!(label(GIL, 24), "handle > … > take_gil");
}

#[test]
fn the_function_that_takes_a_lock_stays_however_far_out_it_is() {
    let stack = "update;XactLockTableWait;acquire;wait_on_latch;wait_for_event;c_epoll_wait";
    assert_eq!(label(stack, 52), "XactLockTableWait > … > wait_for_event > epoll_wait");
}

#[test]
fn the_kernel_is_named_only_where_the_program_does_not_tell() {
    for (stack, expected) in [
        ("main;c_read;k_do_syscall_64;k_pipe_read", "main > read"),
        ("?;k_do_syscall_64;k_vfs_read;k_pipe_read", "[app] > pipe_read"),
        ("?;c_fgets;c_read;k_do_syscall_64;k_pipe_read", "fgets"),
        ("main;k_asm_exc_page_fault;k_folio_wait_bit", "main > asm_exc_page_fault"),
        ("main;k_asm_sysvec_apic_timer_interrupt;k_irqentry_exit", "main"),
        ("k_kthread;k_worker_thread", "kthread > worker_thread"),
    ] {
        assert_eq!(label(stack, 50), expected);
    }
}

#[test]
fn callers_blames_the_users_function_or_else_the_one_above_libc() {
    let without_script = GIL.replace("serve;handle;", "");
    for (stack, expected) in [(GIL, "handle"), (&without_script, "take_gil")] {
        let rows = run(&["callers", "--json", "--weight=wait"], wait_in(stack)).json();
        assert_eq!(rows[0]["caller"], expected);
    }
}

#[test]
fn a_script_is_the_cause_of_what_its_native_packages_do() {
    let input = wait_in("fit;matmul;dgemm_kernel")
        .replace("fit+0x10 (/opt/app)", "py::fit:/opt/train.py (/tmp/perf-1.map)");
    assert_eq!(
        report(&[], input)["waits"][0]["cause"],
        json!({"function": "fit (/opt/train.py)", "call": "matmul", "leaf": "dgemm_kernel"})
    );
}
