//! The report starts with how the threads that did the work spent their time.

use serde_json::{Value, json};

use crate::harness::{fixture, record, report, run, sleep, switch, switch_in, tick, waking};

const MS: u64 = 1_000_000;

/// The records of several threads, each with its time in milliseconds.
#[derive(Default)]
struct Threads(Vec<(u64, String)>);

impl Threads {
    fn runs(mut self, tid: u32, times: impl IntoIterator<Item = u64>, stack: &str) -> Self {
        let who = format!("t{tid} 1/{tid} [000]");
        self.0.extend(times.into_iter().map(|at| (at, tick(&who, at * 1000 + 500, stack))));
        self
    }

    fn waits(mut self, tid: u32, times: std::ops::Range<u64>, state: &str, stack: &str) -> Self {
        self.0.push((times.start, switch(tid, times.start * 1000 + 1, state, 0, stack)));
        self.0.push((times.end, switch_in(tid, times.end * 1000)));
        self
    }

    /// Sleeps through the first second, in `count` equal naps.
    fn naps(self, tid: u32, count: u64, stack: &str) -> Self {
        let nap = |index: u64| index * 1000 / count..(index + 1) * 1000 / count;
        (0..count).fold(self, |threads, index| threads.waits(tid, nap(index), "S", stack))
    }

    fn text(mut self) -> String {
        self.0.sort_by_key(|(at, record)| (*at, !record.contains("SWITCH IN")));
        self.0.into_iter().map(|(_, record)| record).collect()
    }
}

/// The milliseconds that the workers were running, runnable and blocked.
fn states(input: &str) -> [u64; 3] {
    let states = &report(&[], input)["states"];
    ["running_ns", "runnable_ns", "blocked_ns"]
        .map(|key| (states[key].as_u64().unwrap() + MS / 2) / MS)
}

fn lines(args: &[&str], input: impl AsRef<[u8]>) -> Vec<String> {
    run(&[&["report"], args].concat(), input).text().lines().map(|it| it.trim().into()).collect()
}

#[test]
fn a_thread_that_lacks_a_cpu_is_runnable() {
    let preempted = "main;pack;k_asm_sysvec_apic_timer_interrupt;k_irqentry_exit;k_schedule";
    let input = Threads::default().runs(1, 0..10, "main;pack").waits(1, 10..100, "R", preempted);
    let input = input.text();
    assert_eq!(states(&input), [10, 90, 0]);
    assert_eq!(
        lines(&[], &input)[..3],
        [
            "t1 1 was runnable for 90% of its time, waiting for a CPU",
            "90.0 ms runnable, 100% in pack",
            "10.0 ms running, 100% in pack"
        ]
    );
}

#[test]
fn a_wakeup_ends_the_blocked_time() {
    let input = tick("t1 1/1 [000]", 0, "main")
        + &switch(1, 1000, "D", 0, "main;save;k_do_syscall_64;k_schedule")
        + &waking(2, 31_000, 1, "")
        + &switch_in(1, 41_000);
    assert_eq!(states(&input), [1, 10, 30]);
    assert_eq!(lines(&[], &input)[1], "30.0 ms blocked, 100% in main > save (D)");
    assert_eq!(
        report(&[], &input)["states"]["blocked_in"],
        json!({"function": "save", "call": null, "leaf": null, "share": 1.0})
    );
}

#[test]
fn without_cpu_samples_a_thread_ran_between_its_waits() {
    let input = sleep(1, 0..10_000, "main;nap") + &sleep(1, 40_000..50_000, "main;nap");
    assert_eq!(states(&input), [30, 0, 20]);
    // The same holds where the samples miss the kernel.
    let in_user_code = record("t1 1/1 [000]", 20_000, "1000000 cpu-clock:u: ", "main");
    let input = sleep(1, 0..10_000, "nap") + &in_user_code + &sleep(1, 40_000..50_000, "nap");
    assert_eq!(states(&input), [30, 0, 20]);
}

#[test]
fn a_thread_with_under_a_tenth_of_the_activity_only_sleeps() {
    let beside_a_busy_thread =
        |naps| states(&Threads::default().runs(1, 0..1000, "work").naps(2, naps, "poll").text());
    assert_eq!(beside_a_busy_thread(90), [1000, 0, 0]);
    assert_eq!(beside_a_busy_thread(110), [1000, 0, 1000]);
}

#[test]
fn a_thread_that_waits_for_a_lock_or_a_disk_does_not_only_sleep() {
    for (state, stack, blocked) in
        [("S", "idle;poll", 0), ("S", "serve;pthread_mutex_lock", 900), ("D", "save;fsync", 900)]
    {
        let input = Threads::default().runs(1, 0..1000, "work").waits(2, 0..900, state, stack);
        assert_eq!(states(&input.text()), [1000, 0, blocked], "{stack}");
    }
}

#[test]
fn the_threads_that_make_up_most_of_the_cpu_time_are_workers() {
    // Thread 1 is woken so often that the other has under a tenth of its activity.
    let running = |other: u64| {
        let input = Threads::default().runs(1, 0..70, "serve").naps(1, 1000, "poll");
        states(&input.runs(2, 0..other, "save").text())[0]
    };
    assert_eq!([running(20), running(30)], [70, 100]);
}

fn worker_beside_a_pool() -> String {
    let worker = Threads::default().runs(1, 500..700, "serve").waits(1, 0..100, "S", "serve;read");
    let worker = worker.waits(1, 200..500, "S", "serve;query");
    (2..6).fold(worker, |threads, tid| threads.naps(tid, 1, "pool;park")).text()
}

#[test]
fn threads_that_only_sleep_lead_no_table() {
    for weight in ["period", "wait", "wall"] {
        let screen = lines(&["--weight", weight], worker_beside_a_pool()).join("\n");
        assert!(screen.contains("serve > query") && !screen.contains("park"), "{screen}");
        assert!(screen.contains("200.0 ms running, 100% in serve"), "{screen}");
    }
    let screen = lines(&["--weight=wait"], worker_beside_a_pool()).join("\n");
    assert!(
        screen.contains("400.0 ms off the CPU and 4.0 s in threads that only sleep"),
        "{screen}"
    );

    let all = lines(&["--top=9"], worker_beside_a_pool());
    let place = |label| all.iter().rposition(|line| line.ends_with(label)).unwrap();
    assert!(place("serve > read") < place("[asleep] pool > park"));
    let report = report(&["--weight=wait"], worker_beside_a_pool());
    assert_eq!(report["waits"][0]["stack"], json!(["pool", "park"]));
    assert_eq!(report["causes"]["functions"][0]["name"], "query");
}

#[test]
fn cpu_samples_alone_tell_the_cores_and_whether_waits_are_needed() {
    // One sample in each of the first `busy` milliseconds of a hundred.
    let busy_for = |busy| {
        let times = (0..=1000).filter(move |at| at % 100 < busy);
        Threads::default().runs(1, times, "main;serve").text()
    };
    let report = report(&[], busy_for(45));
    assert_eq!([&report["states"], &report["cpu"]["cores"]], [&Value::Null, &json!(0.451)]);
    let (little, much) = (lines(&[], busy_for(45)), lines(&[], busy_for(55)));
    assert_eq!(little[0], "0.45 cores in use, 100% in serve");
    assert!(little[1].contains("perf-gecko record") && !much.concat().contains("record"));
}

#[test]
fn the_first_line_names_the_call_that_left_the_users_code_if_most_of_the_time_is_there() {
    let first_line = |in_library: u64| {
        let input = Threads::default().runs(1, 0..in_library, "main;pack;deflate;longest_match");
        let input = input.runs(1, in_library..100, "main;pack").text();
        let in_zlib = |input: String, name| {
            input.replace(&format!("{name}+0x10 (/opt/app)"), &format!("{name} (/usr/lib/libz.so)"))
        };
        lines(&[], ["deflate", "longest_match"].into_iter().fold(input, in_zlib)).remove(0)
    };
    assert_eq!(first_line(55), "1.01 cores in use, 55% in pack > deflate > longest_match");
    assert_eq!(first_line(45), "1.01 cores in use, 100% in pack");
}

#[test]
fn the_idle_task_is_no_cpu_time() {
    let input = fixture("faults/idle-spike");
    let (report, screen) = (report(&[], &input), lines(&[], &input).join("\n"));
    assert_eq!(
        [&report["cpu"]["time_ns"], &report["standouts"]],
        [&json!(2_020_202_000), &json!([])]
    );
    assert!(screen.contains("2.02 s of CPU time and 1.21 s idle"), "{screen}");
    assert!(!screen.contains("swapper") && !screen.contains("idle_call"), "{screen}");
}
