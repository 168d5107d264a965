//! What the viewer shows as it opens a profile: its numbers, graphs, tracks and info panel.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::harness::{
    assert_near, command, convert, fixture, folder_with, record, run, run_in, sleep, switch,
    switch_in, tick, waking,
};
use crate::processed::Processed;
use crate::profile::{list, text};

fn processed(args: &[&str], input: impl AsRef<[u8]>) -> Processed {
    Processed::of(&[&["--format=processed"], args].concat(), input)
}

fn numbers(column: &Value) -> Vec<f64> {
    list(column).iter().map(|cell| cell.as_f64().unwrap()).collect()
}

/// Numbers below `limit` that look random, and are the same on each run.
fn scattered(limit: u64) -> impl Iterator<Item = u64> {
    let next = |&state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(move |state| (state >> 33) % limit)
}

#[test]
fn cycles_weigh_milliseconds_unless_periods_are_asked_for() {
    let sample = |at: u64| match at % 2 {
        0 => record("app 1/1", at * 1000 + 500, "4500000 cycles: ", "main;heavy"),
        _ => record("app 1/1", at * 1000, "1500000 cycles: ", "main;light"),
    };
    let input: String = (0..400).map(sample).collect();
    let totals = |args| {
        let profile = processed(args, &input);
        json!([profile.weight_type(0), profile.weights(0)])
    };
    assert_eq!(totals(&[]), json!(["tracing-ms", {"main;heavy": 300.0, "main;light": 100.0}]));
    assert!(
        processed(&[], &input).0["meta"]["extra"].to_string().contains("Estimated from the cycles")
    );
    let periods = json!(["samples", {"main;heavy": 9e8, "main;light": 3e8}]);
    assert_eq!(totals(&["--weight", "period"]), periods);
    assert_eq!(
        run(&["folded"], &input).text(),
        "app;main;heavy 900000000\napp;main;light 300000000\n"
    );
}

#[test]
fn sums_of_time_are_short_and_within_a_step_of_the_truth() {
    let round = |at: u64| {
        let work = record("t2 1/2", at * 2000, "1001001 cpu-clock: ", &format!("main;f{}", at % 3));
        work + &sleep(2, at * 2000 + 100..at * 2000 + 433, "main;nap")
    };
    let input: String = (0..1500).map(round).collect();
    let profile = processed(&[], &input);
    assert!(profile.samples(0).iter().all(|sample| sample.weight.fract() == 0.0));
    for (path, weight) in profile.weights(0) {
        assert_near(weight, if path.ends_with("[blocked]") { 499.5 } else { 500.5005 }, 0.999);
    }
    assert_eq!(processed(&["--weight=period"], &input).weights(0)["main;f0"], 500.5005);
}

/// The share of the first track's CPU time that the viewer paints in a solid colour.
///
/// It clips each row's CPU time to the gap before it, in whole percent, and gives half of it to each
/// of the gap's two rows. Rows without a stack are hatched, and those of waits are transparent.
fn painted_share(profile: &Processed) -> f64 {
    let samples = &profile.0["threads"][0]["samples"];
    let is_solid = |row: usize| {
        let stack = samples["stack"][row].as_u64().map(|stack| profile.stack(stack as usize));
        stack.is_some_and(|stack| stack.last().unwrap().library != "[scheduler]")
    };
    let (gaps, cpu_us) = (numbers(&samples["timeDeltas"]), numbers(&samples["threadCPUDelta"]));
    assert!(gaps.iter().all(|&gap| gap >= 0.0));
    let mut painted_ms = 0.0;
    for row in (1..gaps.len()).filter(|&row| gaps[row] > 0.0) {
        let height = (cpu_us[row] / 10.0 / gaps[row]).round().min(100.0) / 100.0;
        let halves = [row - 1, row].into_iter().filter(|&row| is_solid(row)).count();
        painted_ms += height * gaps[row] / 2.0 * halves as f64;
    }
    painted_ms * 1000.0 / cpu_us.iter().sum::<f64>()
}

#[test]
fn the_cpu_time_of_a_lightly_loaded_thread_is_painted() {
    let mut time = 0;
    let sample = |pause| {
        time += 1000 + pause;
        tick("app 1/1", time, "main")
    };
    let profile = processed(&[], scattered(6000).take(500).map(sample).collect::<String>());
    assert!(painted_share(&profile) >= 0.85, "{}", painted_share(&profile));
    // When several tracks are selected, the viewer counts each row that has a stack as 1.
    assert_eq!(profile.samples(0).len(), 500);
}

#[test]
fn the_cpu_time_between_short_waits_is_painted() {
    // As a database's backend does, the thread works for 150 µs between waits of about 3 ms.
    let (mut input, mut time, mut waited) = (String::new(), 0, 0);
    let mut samples = 0;
    for (length, chance) in scattered(6000).zip(scattered(7).skip(99)).take(2000) {
        if chance == 0 {
            input += &tick("t2 1/2", time + 70, "main;work");
            samples += 1;
        }
        input += &sleep(2, time + 150..time + 151 + length, "main;nap");
        (time, waited) = (time + 151 + length, waited + 1 + length);
    }
    let profile = processed(&[], input);
    assert!(painted_share(&profile) >= 0.6, "{}", painted_share(&profile));
    let is_work = |sample: &&crate::processed::Sample| sample.path() == "main;work";
    assert_eq!(profile.samples(0).iter().filter(is_work).count(), samples);
    assert_near(profile.weights(0)["main;nap;[blocked]"], waited as f64 / 1000.0, 1.0);
    let cpu_us = numbers(&profile.0["threads"][0]["samples"]["threadCPUDelta"]);
    assert_eq!(cpu_us.iter().sum::<f64>(), samples as f64 * 1000.0);
}

#[test]
fn a_long_gap_stays_empty() {
    let input = [0, 1000, 50_000].map(|at| tick("app 1/1", at, "main")).concat();
    let stacks = &processed(&[], input).0["threads"][0]["samples"]["stack"];
    assert_eq!(*stacks, json!([null, 0, 0, null, null, 0, null]));
}

/// The total of each counter by its pid and label, without the first point, as the viewer has it.
fn counter_totals(profile: &Processed) -> BTreeMap<String, f64> {
    let total = |counter: &Value| {
        let thread = &profile.0["threads"][counter["mainThreadIndex"].as_u64().unwrap() as usize];
        assert_eq!(thread["pid"], counter["pid"]);
        let times = numbers(&counter["samples"]["time"]);
        assert!(times.is_sorted_by(|a, b| a < b));
        assert!(times.last().copied() < profile.0["meta"]["profilingEndTime"].as_f64());
        let name = format!("{} {}", text(&counter["pid"]), text(&counter["display"]["label"]));
        (name, numbers(&counter["samples"]["count"])[1..].iter().sum())
    };
    list(&profile.0["counters"]).iter().map(total).collect()
}

#[test]
fn other_events_have_counters_with_their_true_totals() {
    let round = |at: u64| {
        tick("app 1/1", at * 1000, "main")
            + &record(
                if at < 90 { "app 1/2" } else { "cc 7/7" },
                at * 1000,
                "30 page-faults: ",
                "main",
            )
            + &record("app 1/1", at * 1000 + 5, "probe:malloc: (4010) size=100", "main;malloc")
    };
    let input: String = (0..100).map(round).collect();
    let totals = |args| json!(counter_totals(&processed(args, &input)));
    let expected = json!({"1 malloc": 100.0, "1 page-faults": 2700.0, "7 page-faults": 300.0});
    for args in [&[][..], &["--weight=count"], &["--max-samples=10"]] {
        assert_eq!(totals(args), expected, "{args:?}");
    }
    let by_size = totals(&["--weight=size"]);
    assert_eq!([&by_size["1 size of malloc"], &by_size["1 cpu-clock"]], [10_000.0, 100.0]);
    assert_eq!(totals(&["--tracks=process"])["1 CPU time"], 100.0);
}

/// The name and the total of each counter in a Gecko profile, or in one of its `processes`.
fn gecko_counters(profile: &Value) -> Value {
    let total = |counter: &Value| {
        let counts = list(&counter["samples"]["data"]).iter().map(|row| row[1].as_u64().unwrap());
        (text(&counter["name"]), json!(counts.skip(1).sum::<u64>()))
    };
    profile["counters"].as_array().into_iter().flatten().map(total).collect()
}

#[test]
fn a_gecko_profile_has_its_counters_under_the_busiest_process() {
    let work = |who: &str| -> String {
        let round = |at: u64| {
            tick(who, at * 1000, "main") + &record(who, at * 1000, "30 page-faults: ", "main")
        };
        (1..=10).map(round).collect()
    };
    let profile = run(&[], tick("sh 1/1", 0, "main") + &work("cc 7/7")).json();
    assert_eq!(gecko_counters(&profile), json!({"page-faults (all processes)": 300}));
    assert_eq!(profile["threads"][0]["pid"], 7);

    // The viewer drops the counters of a profile that has no main thread.
    let profile = run(&[], work("worker 7/8")).json();
    let process = &profile["processes"][0];
    assert_eq!(gecko_counters(process), json!({"page-faults": 300}));
    let main = &process["threads"][0];
    assert_eq!(json!([main["name"], main["pid"]]), json!(["GeckoMain", 7]));
    assert_eq!(gecko_counters(&run(&["--plain"], work("cc 7/7")).json()), json!({}));
}

#[test]
fn the_schedulers_events_have_counters_unless_they_are_shown_as_waits() {
    let round = |at: u64| {
        tick("app 1/1", at * 1000, "main")
            + &record("app 1/1", at * 1000 + 5, "sched:sched_process_fork: child_pid=9", "main")
            + &sleep(1, at * 1000 + 100..at * 1000 + 400, "main;nap")
    };
    let profile = processed(&[], (0..10).map(round).collect::<String>());
    assert_eq!(json!(counter_totals(&profile)), json!({"1 sched_process_fork": 10.0}));
}

fn visible_names(profile: &Processed) -> Vec<String> {
    let visible = numbers(&profile.0["meta"]["initialVisibleThreads"]);
    visible.iter().map(|&index| profile.names()[index as usize].clone()).collect()
}

fn selected_name(profile: &Processed) -> String {
    profile.names()[profile.0["meta"]["initialSelectedThreads"][0].as_u64().unwrap() as usize]
        .clone()
}

#[test]
fn event_tracks_and_threads_with_next_to_no_samples_start_hidden() {
    let input = (0..200).map(|at| tick("app 1/1", at * 1000, "main")).collect::<String>()
        + &tick("timer 1/2", 200_000, "main")
        + &record("app 1/1", 200_100, "syscalls:sys_enter_read: fd: 0x3", "main;read")
        + &record("app 1/1", 200_200, "syscalls:sys_exit_read: 0x1", "main;read");
    let profile = processed(&[], input);
    assert_eq!(profile.names(), ["app", "timer", "read [app]"]);
    assert_eq!(visible_names(&profile), ["app"]);
}

#[test]
fn where_waits_have_weight_it_opens_on_a_thread_that_works() {
    let request = |at: u64| {
        tick("t2 1/2", at * 10_000, "main;serve")
            + &sleep(2, at * 10_000 + 1000..at * 10_000 + 6000, "main;lock")
    };
    let input = switch(3, 0, "S", 0, "main;idle")
        + &(0..9).map(request).collect::<String>()
        + &switch_in(3, 99_000);
    for weight in ["--weight=wait", "--weight=wall"] {
        let profile = processed(&[weight], &input);
        assert_eq!(selected_name(&profile), "t2");
        assert_eq!(visible_names(&profile), ["t3", "t2"]);
    }
}

#[test]
fn with_only_off_cpu_totals_it_opens_on_the_thread_that_waited_longest() {
    let input = record("brief 1/1", 900_000, "1000000 offcpu-time: ", "read")
        + &record("long 1/2", 901_000, "900000000 offcpu-time: ", "poll");
    let profile = processed(&[], input);
    assert_eq!(selected_name(&profile), "long");
    assert_eq!(visible_names(&profile), ["long"]);
}

#[test]
fn without_a_header_the_title_is_the_busiest_process() {
    let who = ["swapper 0/0", "swapper 0/0", "swapper 0/0", "make 1/1", "cc 2/2", "cc 3/3"];
    let input: String = who.iter().zip(0..).map(|(who, at)| tick(who, at * 1000, "main")).collect();
    for format in ["--format=gecko", "--format=processed"] {
        assert_eq!(run(&[format], &input).json()["meta"]["product"], "cc");
    }
}

#[test]
fn only_a_profile_with_scripts_has_the_script_switch() {
    let is_native = |name| processed(&[], fixture(name)).0["meta"]["usesOnlyOneStackType"].take();
    assert_eq!(["recordings/basic", "recordings/node-jit"].map(is_native), [true, false]);
}

#[test]
fn the_info_panel_has_the_warnings_but_no_line_of_the_input() {
    let input = tick("app 1/1", 0, "main")
        + "the program prints its SECRET\n\n"
        + &record("app 1/1", 500, "PERF_RECORD_LOST lost 7", "")
        + &tick("app 1/1", 1000, "main");
    for args in [&["--format=processed"][..], &["--format=processed", "--redact"]] {
        let outcome = run(args, &input);
        let section = outcome.json()["meta"]["extra"][0].take();
        assert_eq!(section["label"], "Warnings");
        let warnings: Vec<_> =
            list(&section["entries"]).iter().map(|it| text(&it["value"])).collect();
        assert!(warnings[0].contains("skipped") && warnings[1].contains("lost 7"), "{warnings:?}");
        assert!(!outcome.text().contains("SECRET"));
    }
    let healthy = processed(&[], tick("app 1/1", 0, "main"));
    assert_eq!(healthy.0["meta"]["extra"][0]["label"], "Recording");
}

#[test]
fn markers_have_the_colour_of_their_meaning() {
    let call = |at, result| {
        record("t2 1/2", at, "syscalls:sys_enter_read: fd: 0x3", "")
            + &record("t2 1/2", at + 10, &format!("syscalls:sys_exit_read: {result}"), "")
    };
    let wait = |at, state| {
        switch(2, at, state, 0, "main") + &waking(3, at + 50, 2, "") + &switch_in(2, at + 100)
    };
    let input = tick("t2 1/2", 0, "main")
        + &call(100, "0x1")
        + &call(200, "0xfffffffffffffffe")
        + &wait(1000, "S")
        + &wait(2000, "D")
        + &wait(3000, "R");
    let profile = convert(&[], &input);
    let colors = |name| {
        let markers = profile.thread("t2").marked(name);
        json!(markers.iter().map(|marker| &marker.data["color"]).collect::<Vec<_>>())
    };
    assert_eq!(colors("read"), json!([null, "red"]));
    assert_eq!(colors("Off CPU"), json!(["grey", "magenta", "orange"]));
    assert!(
        list(&profile.meta["markerSchema"]).iter().all(|schema| schema["colorField"] == "color")
    );
    assert_eq!(processed(&[], input).0["threads"][0]["showMarkersInTimeline"], true);
}

#[test]
fn the_systems_libraries_have_a_category_of_their_own() {
    let input = "app 1/1 1.000000: 1000 cpu-clock: \n\
        \t7f0000001000 memcpy+0x1 (/usr/lib/x86_64-linux-gnu/libc.so.6)\n\
        \t401000 main+0x1 (/opt/app)\n\n";
    let profile = processed(&[], input).0;
    let name = |index: f64| &profile["meta"]["categories"][index as usize]["name"];
    let names: Vec<_> =
        numbers(&profile["shared"]["frameTable"]["category"]).into_iter().map(name).collect();
    assert_eq!(names, ["User", "System"]);
    let gecko = convert(&[], input);
    assert!(
        gecko.samples().flat_map(|row| &row.stack).map(|it| &it.category).eq(["User", "System"])
    );
}

#[test]
fn short_names_keep_functions_apart() {
    let name =
        |last| format!("void shop::sort<std::vector<{}>, {last}>(int)", "Order, ".repeat(30));
    let input = tick("app 1/1", 0, &format!("main;{}", name("Less")))
        + &tick("app 1/1", 1000, &format!("main;{}", name("Greater")));
    let expected =
        ["Less", "Greater"].map(|last| format!("main;shop::sort<std::vector<…>, {last}>"));
    assert_eq!(convert(&["--short-names"], &input).paths(), expected);
    let paths =
        |args| processed(args, &input).samples(0).iter().map(|it| it.path()).collect::<Vec<_>>();
    assert_eq!(paths(&["--short-names"]), expected);
    assert_eq!(paths(&["--short-names", "--full-names"])[0], format!("main;{}", name("Less")));
}

#[test]
fn a_comparison_names_its_files_weighs_time_and_draws_no_graph() {
    let run_of = |count: u64| -> String {
        (0..count).map(|at| record("app 1/1", at * 1000, "3000000 cycles: ", "main")).collect()
    };
    let folder = folder_with(&[("runs/old.txt", &run_of(10)), ("runs/new.txt", &run_of(30))]);
    let args = ["diff", "--format=processed", "runs/old.txt", "runs/new.txt"];
    let profile = Processed::parse(run_in(&folder, &args, "").text());
    assert_eq!(profile.0["meta"]["product"], "old.txt vs new.txt");
    assert_eq!((profile.weight_type(2).as_str(), profile.weights(2)["main"]), ("tracing-ms", 20.0));
    assert_eq!(profile.0["threads"][1]["samples"]["threadCPUDelta"], json!([0]));
}

/// What `view` serves for `input`.
fn viewed(args: &[&str], input: &str) -> Processed {
    let folder = folder_with(&[("in.txt", input)]);
    let mut view = command(&[&["view", "in.txt", "-o", "out.json"], args].concat());
    let mut child = view.current_dir(&folder).spawn().unwrap();
    // The link is printed once the profile is written.
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    Processed::parse(&std::fs::read_to_string(folder.path().join("out.json")).unwrap())
}

#[test]
fn view_groups_threads_by_name_if_the_visible_ones_would_miss_much() {
    let processes = |count: u64, name: fn(u64) -> String| -> String {
        (2..count + 2).map(|pid| tick(&format!("{} {pid}/{pid}", name(pid)), pid, "main")).collect()
    };
    let tool = |pid: u64| ["cc", "sed", "cc", "date", "sed", "cc"][pid as usize % 6].to_owned();
    let build = processes(300, tool);
    let profile = viewed(&[], &build);
    assert_eq!(visible_names(&profile), ["cc", "sed", "date"]);
    assert_eq!((selected_name(&profile).as_str(), profile.weights(0)["main"]), ("cc", 150.0));

    assert_eq!(convert(&[], &build).threads.len(), 300);
    assert_eq!(viewed(&["--tracks=thread"], &build).names().len(), 300);
    assert_eq!(viewed(&[], &processes(100, tool)).names().len(), 100);
    let server = tick("server 1/1", 0, "main").repeat(2600);
    assert_eq!(viewed(&[], &(server + &build)).names().len(), 301);

    let unlike = viewed(&[], &processes(300, |pid| format!("test{pid}x")));
    assert_eq!(
        (selected_name(&unlike).as_str(), unlike.weights(0)["main"]),
        ("All threads", 300.0)
    );
}
