//! Stalls: which pauses are stalls, and who is blamed for them.

use std::ops::Range;

use serde_json::{Value, json};

use crate::harness::{columns, record, report, run, switch, switch_in, testdata, tick, waking};

pub const IDLE: &str = "start_thread;serve;recv;k_sk_wait_data;k_schedule";
const ON_LOCK: &str = "start_thread;serve;transfer;__lll_lock_wait;k_futex_wait;k_schedule";

/// Records, each with its time in microseconds. They are put in order at the end.
#[derive(Default)]
pub struct Script(Vec<(u64, String)>);

impl Script {
    /// A sample every `step` milliseconds.
    fn samples(mut self, who: &str, milliseconds: Range<u64>, step: usize) -> Self {
        let times = milliseconds.step_by(step).map(|at| at * 1000);
        self.0.extend(times.map(|at| (at, tick(who, at, "main;work"))));
        self
    }

    /// Thread `tid` has a sample on `stack` every millisecond.
    pub fn runs(self, tid: u32, milliseconds: Range<u64>, stack: &str) -> Self {
        let sample = |at| tick(&format!("t{tid} 1/{tid}"), at, stack);
        milliseconds.fold(self, |script, at| script.with(at * 1000, sample(at * 1000)))
    }

    pub fn with(mut self, micros: u64, record: String) -> Self {
        self.0.push((micros, record));
        self
    }

    /// Thread `tid` runs for one millisecond in every five, and is idle for the rest.
    pub fn serves(mut self, tid: u32, milliseconds: Range<u64>) -> Self {
        for at in milliseconds.step_by(5) {
            self = self.samples(&format!("t{tid} 1/{tid}"), at..at + 1, 1);
            self = self.waits(tid, at + 1..at + 5, "S", IDLE);
        }
        self
    }

    pub fn waits(mut self, tid: u32, milliseconds: Range<u64>, state: &str, stack: &str) -> Self {
        let (start, end) = (milliseconds.start * 1000, milliseconds.end * 1000);
        self.0.push((start, switch(tid, start, state, 0, stack)));
        self.0.push((end, switch_in(tid, end)));
        self
    }

    /// The wake-up comes 100 µs before `millisecond`.
    pub fn wakes(mut self, waker: u32, millisecond: u64, sleeper: u32, stack: &str) -> Self {
        let at = millisecond * 1000 - 100;
        self.0.push((at, waking(waker, at, sleeper, stack)));
        self
    }

    pub fn text(mut self) -> String {
        self.0.sort_by_key(|(time, _)| *time);
        self.0.into_iter().map(|(_, text)| text).collect()
    }
}

/// From 1 to 1.3 s, threads 2 and 3 wait for a lock. Thread 9 sleeps with it, and then wakes
/// thread 3, which wakes thread 2. Thread 7 only sleeps.
pub fn convoy() -> Script {
    let mut script = Script::default();
    for (tid, woken) in [(2, 1305), (3, 1300)] {
        script = script.serves(tid, 0..1000).waits(tid, 1001..woken, "S", ON_LOCK);
        script = script.serves(tid, woken..3000);
    }
    for second in 0..3 {
        script = script.waits(7, second * 1000 + 1..second * 1000 + 1000, "S", "timer;nanosleep");
    }
    script
        .waits(9, 990..1299, "S", "main;save;upload;nanosleep;k_do_nanosleep")
        .wakes(9, 1300, 3, "main;save;unlock;k_futex_wake")
        .wakes(3, 1301, 2, "start_thread;serve;transfer;unlock;k_futex_wake")
}

/// The start and the end of each stall, in milliseconds.
fn spans(args: &[&str], input: &str) -> Vec<(u64, u64)> {
    let milliseconds = |time: &Value| (time.as_u64().unwrap() + 500_000) / 1_000_000;
    let stalls = report(args, input)["stalls"].as_array().unwrap().clone();
    stalls.iter().map(|it| (milliseconds(&it["start_ns"]), milliseconds(&it["end_ns"]))).collect()
}

#[test]
fn a_lock_names_the_moment_the_waiters_and_the_holder() {
    let input = convoy().text();
    assert_eq!(spans(&[], &input), [(1001, 1300)]);
    let whole = report(&[], &input);
    let stall = &whole["stalls"][0];
    assert_eq!(columns(&stall["threads"], &["name", "tid"]), json!([["t3", 3], ["t2", 2]]));
    assert_eq!(stall["stack"][2], "transfer");
    let holder = json!({"name": "t9", "tid": 9, "stack": ["main", "save", "unlock", "futex_wake"]});
    assert_eq!(stall["waker"], holder);
    assert_eq!(whole["standouts"], json!([]));

    let screen = run(&["report"], &input);
    for words in ["!!!", "2 × t*", "transfer > __lll_lock_wait", "t9 9 from main > save", "upload"]
    {
        assert!(screen.text().contains(words), "no `{words}` in {}", screen.text());
    }
}

#[test]
fn filters_select_a_stall_without_changing_it() {
    let input = convoy().text();
    let whole = report(&[], &input)["stalls"].clone();
    assert_eq!(report(&["--time", whole[0]["time"].as_str().unwrap()], &input)["stalls"], whole);
    assert_eq!(report(&["--focus", "transfer"], &input)["stalls"], whole);
    // Thread 2 was woken by thread 3, so the chain has to be followed through a thread left out.
    assert_eq!(report(&["--tid", "2"], &input)["stalls"][0]["waker"], whole[0]["waker"]);
    for args in [["--time", "+2,+3"], ["--tid", "7"], ["--ignore", "transfer"]] {
        assert_eq!(spans(&args, &input), [], "{args:?}");
    }
}

#[test]
fn a_stall_starts_with_its_first_waiter() {
    let mut script = Script::default();
    for (tid, arrival, woken) in [(2, 1000, 1400), (3, 1100, 1390), (4, 1200, 1395)] {
        script = script.serves(tid, 0..arrival).waits(tid, arrival + 1..woken, "S", ON_LOCK);
        script = script.serves(tid, woken..3000);
    }
    assert_eq!(spans(&[], &script.text()), [(1001, 1390)]);
}

#[test]
fn a_stall_is_five_times_as_long_as_the_usual_pause() {
    let with_pause = |length: u64| {
        // The program works for 10 ms, and pauses for 40.
        let batches = (0..80).map(|batch| batch * 50 + if batch < 40 { 0 } else { length - 40 });
        let work = |script: Script, at| script.samples("app 1/1", at..at + 11, 1);
        spans(&[], &batches.fold(Script::default(), work).text())
    };
    assert_eq!(with_pause(190), []);
    assert_eq!(with_pause(210), [(1960, 2170)]);
}

/// A program that works for `before` ms, pauses for `length` and works for `after`.
fn pausing(before: u64, length: u64, after: u64) -> Script {
    let resumes = before + length;
    let script = Script::default().samples("app 1/1", 0..before + 1, 1);
    script.samples("app 1/1", resumes..resumes + after + 1, 1)
}

fn stalls_in(script: Script) -> usize {
    spans(&[], &script.text()).len()
}

#[test]
fn the_shortest_stall_depends_on_whether_its_wake_up_was_recorded() {
    assert_eq!([95, 105].map(|length| stalls_in(pausing(500, length, 500))), [0, 1]);
    let on_lock = |length: u64| {
        let script = Script::default().serves(2, 0..500).waits(2, 501..501 + length, "S", ON_LOCK);
        stalls_in(script.wakes(9, 501 + length, 2, "main").serves(2, 501 + length..1000))
    };
    assert_eq!([39, 41].map(on_lock), [0, 1]);
}

#[test]
fn a_gap_needs_enough_work_before_and_after_it() {
    let stalls = |[before, length, after]: [u64; 3]| stalls_in(pausing(before, length, after));
    assert_eq!([[390, 800, 600], [600, 800, 190], [410, 800, 210]].map(stalls), [0, 0, 1]);
    assert_eq!([[490, 4000, 600], [600, 4000, 490], [510, 4000, 510]].map(stalls), [0, 0, 1]);
}

#[test]
fn gaps_that_fill_a_fifth_of_the_time_are_routine() {
    let three_gaps = |length: u64| {
        let work = |script: Script, at| script.samples("app 1/1", at..at + 600, 2);
        stalls_in((0..4).map(|batch| batch * (600 + length)).fold(Script::default(), work))
    };
    assert_eq!([185, 215].map(three_gaps), [3, 0]);
}

#[test]
fn a_lightly_loaded_thread_stalls_only_if_its_team_falls_below_a_quarter() {
    // The thread has 40 samples a second, and another of its name goes on at its own pace.
    let beside_one_with_step = |step| {
        let script =
            Script::default().samples("w 1/2", 0..2000, 25).samples("w 1/2", 4000..6000, 25);
        stalls_in(script.samples("w 1/3", 0..6000, step))
    };
    assert_eq!([65, 90].map(beside_one_with_step), [0, 1]);
}

#[test]
fn a_gap_is_no_stall_where_the_recording_would_not_have_seen_work() {
    let input = pausing(1000, 500, 1000).text();
    let with_options = |options| format!("# cmdline : perf record {options} ./app\n{input}");
    // perf prints a loss just after the first sample that follows it.
    let with_loss_at = |at| {
        pausing(1000, 500, 1000)
            .with(at, record("app 1/1", at, "PERF_RECORD_LOST lost 500", ""))
            .text()
    };
    for (case, input, stalls) in [
        ("whole", with_options("-g -D 100"), 1),
        ("user code only", input.replace("cpu-clock:", "cpu-clock:u:"), 0),
        ("kernel only", input.replace("cpu-clock:", "cycles:kP:"), 0),
        ("both", input.replace("cpu-clock:", "cycles:uk:"), 1),
        ("one CPU", with_options("-C 0"), 0),
        ("turned off", with_options("-D -1 --control fifo:ctl,ack"), 0),
        ("turned off by the clock", with_options("-D 0-1000,1500-2500"), 0),
        ("lost in the gap", with_loss_at(1_499_000), 0),
        ("lost at its end", with_loss_at(1_500_002), 0),
        ("lost before it", with_loss_at(900_000), 1),
        ("lost long after it", with_loss_at(2_100_000), 1),
    ] {
        assert_eq!(spans(&[], &input).len(), stalls, "{case}");
    }
}

#[test]
fn of_a_go_program_only_the_whole_process_stalls() {
    let as_go = |script: Script| script.text().replace(" main+", " runtime.goexit.abi0+");
    let one_parks = Script::default().samples("w 1/2", 0..3000, 2).samples("w 1/3", 0..1000, 2);
    assert_eq!(spans(&[], &as_go(one_parks.samples("w 1/3", 1500..3000, 2))), []);

    let sysmon = "runtime.mstart.abi0;runtime.sysmon;runtime.futex.abi0;k_futex_wait";
    let all_park = Script::default().serves(2, 0..1000).waits(2, 1001..1500, "S", sysmon);
    let input = as_go(all_park.serves(2, 1500..3000));
    let whole = report(&[], &input);
    assert_eq!(columns(&whole["stalls"], &["start_ns", "stack"]), json!([[1_001_000_000, null]]));
    assert_eq!(whole["long_turns"], json!([]));
    assert!(run(&["report"], &input).text().contains("perf cannot see what parked goroutines"));
}

#[test]
fn a_waiter_that_wakes_up_to_wait_again_is_part_of_the_same_stall() {
    // So does one of the threads that wait for a monitor of the JVM.
    let timed = "start_thread;serve;transfer;park_nanos;pthread_mutex_timedlock";
    let script = convoy().serves(4, 0..1000).waits(4, 1001..1065, "S", timed);
    let script = script.wakes(9, 1065, 4, "main").waits(4, 1066..1310, "S", timed);
    assert_eq!(spans(&[], &script.serves(4, 1310..3000).text()), [(1001, 1300)]);
}

#[test]
fn a_holder_that_waited_for_a_disk_is_still_the_holder() {
    let input = Script::default()
        .serves(2, 0..1000)
        .waits(2, 1001..1300, "S", ON_LOCK)
        .serves(2, 1300..2000)
        .waits(9, 990..1298, "D", "main;save;fsync;k_io_schedule")
        .wakes(8, 1298, 9, "k_kthread;k_end_io")
        .wakes(9, 1300, 2, "main;save;unlock");
    assert_eq!(report(&[], input.text())["stalls"][0]["waker"]["tid"], 9);
}

#[test]
fn samples_alone_show_when_a_pool_froze() {
    // Each worker has a sample only every 80 ms, so the freeze shows only in all of them together.
    let mut script = Script::default();
    for worker in 0..8 {
        let who = format!("worker 1/{}", worker + 2);
        script = script.samples(&who, worker * 10..1600, 80);
        script = script.samples(&who, 1850 + worker * 10..4000, 80);
    }
    let input = script.text();
    assert_eq!(spans(&[], &input), [(1590, 1850)]);
    let whole = report(&[], &input);
    assert_eq!(columns(&whole["stalls"], &["stack", "waker"]), json!([[null, null]]));
    assert_eq!(whole["stalls"][0]["threads"].as_array().unwrap().len(), 8);
    assert!(run(&["report"], &input).text().contains("perf-gecko record"));
}

#[test]
fn the_healthy_time_around_a_long_stall_is_no_spike() {
    let input = Script::default().samples("db 1/1", 0..800, 2).samples("db 1/1", 3000..4000, 2);
    let input = input.text();
    assert_eq!(spans(&[], &input), [(798, 3000)]);
    assert_eq!(report(&[], &input)["standouts"], json!([]));
}

#[test]
fn one_stalled_worker_shows_while_the_others_go_on() {
    let script = Script::default().samples("w 1/2", 0..3000, 2).samples("w 1/3", 0..1000, 2);
    assert_eq!(spans(&[], &script.samples("w 1/3", 1500..3000, 2).text()), [(998, 1500)]);
}

#[test]
fn a_deadlock_lasts_until_the_recording_ends() {
    let hangs_in = |stack| {
        let mut script = Script::default().serves(2, 0..1000).samples("clock 1/5", 0..2001, 10);
        script.0.push((1_001_000, switch(2, 1_001_000, "S", 0, stack)));
        script.text()
    };
    assert_eq!(spans(&[], &hangs_in(ON_LOCK)), [(1001, 2000)]);
    assert_eq!(spans(&[], &hangs_in(IDLE)), []);
}

#[test]
fn innocent_pauses_are_no_stalls() {
    let new = Script::default;
    let in_batches = |work: u64, rest: u64, count: u64| {
        let starts = (0..count).map(|batch| batch * (work + rest));
        starts.fold(new(), |script, at| script.samples("app 1/1", at..at + work, 1))
    };
    let serving_around_a_pause = || new().serves(2, 0..1000).serves(2, 1300..2000);
    for (case, script) in [
        ("preempted", serving_around_a_pause().waits(2, 1001..1300, "R", "main;work")),
        (
            "woken in time, but without a CPU",
            serving_around_a_pause().waits(2, 1001..1300, "S", IDLE).wakes(9, 1004, 2, "main"),
        ),
        ("not yet begun", new().samples("app 1/1", 0..40, 1).samples("app 1/1", 900..3000, 1)),
        ("ended", new().samples("app 1/1", 0..2000, 1).samples("app 1/1", 2600..2605, 1)),
        ("periodic", in_batches(700, 300, 4)),
        ("mostly resting", in_batches(200, 800, 3)),
        ("often resting", in_batches(100, 150, 20)),
        (
            "handed over",
            new().samples("go 1/2", 0..1000, 1).samples("go 1/3", 1000..1400, 1).samples(
                "go 1/2",
                1400..2500,
                1,
            ),
        ),
    ] {
        assert_eq!(spans(&[], &script.text()), [], "{case}");
    }
}

#[test]
fn the_processed_profile_marks_a_stall_and_names_the_wakers_function() {
    let profile = run(&["--format", "processed"], convoy().text()).json();
    let threads = profile["threads"].as_array().unwrap();
    let data = || threads.iter().flat_map(|thread| thread["markers"]["data"].as_array().unwrap());
    let stalls: Value = data().filter(|data| data["type"] == "Stall").cloned().collect();
    let on_each_track = json!(["t9", "main > save > unlock > futex_wake"]);
    assert_eq!(columns(&stalls, &["waker", "wakerStack"]), json!([on_each_track, on_each_track]));
    assert!(data().any(|data| data["type"] == "OffCPU" && data["wakerFunction"] == "unlock"));

    let schemas = profile["meta"]["markerSchema"].as_array().unwrap();
    let schema = schemas.iter().find(|schema| schema["name"] == "Stall").unwrap();
    assert!(schema["display"].as_array().unwrap().contains(&json!("timeline-overview")));
}

#[test]
fn a_recording_of_a_real_server_names_the_holder_of_its_lock() {
    let whole = report(&[], std::fs::read(testdata("own/bank.txt.gz")).unwrap());
    let [stall] = &whole["stalls"].as_array().unwrap()[..] else { panic!("{}", whole["stalls"]) };
    assert_eq!(columns(&stall["threads"], &["name"]), json!(vec![["worker"]; 4]));
    assert_eq!(stall["waker"]["name"], "backup");
    assert_eq!(whole["standouts"], json!([]));
}

#[test]
fn a_lock_stalls_a_large_pool_whose_threads_each_rest_for_long() {
    let stalled_in = |stack: &str| {
        // Sixteen workers take turns, so each is idle for 159 ms between two requests.
        let mut script = Script::default().samples("t1 1/1", 0..4000, 2);
        for tid in 2..18 {
            let (mut at, own) = (u64::from(tid) * 10, u64::from(tid));
            while at < 3800 {
                if (2000..2160).contains(&at) {
                    script = script.waits(tid, at..2300 + own, "S", stack);
                    script = script.wakes(1, 2300 + own, tid, "main;release");
                    at = 2320 + own * 10;
                }
                script = script.waits(tid, at..at + 159, "S", IDLE);
                at += 160;
            }
        }
        let stalls = report(&[], script.text())["stalls"].clone();
        let sizes =
            stalls.as_array().unwrap().iter().map(|it| it["threads"].as_array().unwrap().len());
        sizes.collect::<Vec<_>>()
    };
    assert_eq!(stalled_in(ON_LOCK), [16]);
    // Without the C library's symbols, the lock has no name.
    assert_eq!(stalled_in("start_thread;serve;transfer;k_futex_wait"), [16]);
    assert_eq!(stalled_in(IDLE), [0; 0]);
}
