//! Which function of OLD is which of NEW.

use serde_json::{Value, json};

use super::{compare, diff_pair};
use crate::harness::{columns, fixture, run};

/// So many samples of each call chain, which is given as perf prints it, with `;;` between frames.
fn printed(chains: &[(&str, usize)]) -> String {
    let samples = |&(chain, count): &(&str, usize)| {
        let frames: String = chain.split(";;").map(|frame| format!("\t401010 {frame}\n")).collect();
        format!("app 1/1 1.000000: 1000000 cpu-clock: \n{frames}\n").repeat(count)
    };
    chains.iter().map(samples).collect()
}

/// Each function's name and the change of its count, with the largest growth first.
fn rows(old: &[String], new: &[String]) -> Value {
    let json = compare(&["--json", "--weight", "count"], old, new).json();
    columns(&json["functions"], &["name", "change"])
}

fn jit(functions: &[(&str, usize)]) -> String {
    let one =
        |&(name, count): &(&str, usize)| printed(&[(&format!("{name} (/tmp/perf-1.map)"), count)]);
    functions.iter().map(one).collect()
}

#[test]
fn namesakes_keep_as_many_folders_as_tell_them_apart() {
    assert_eq!(diff_pair("python-namesakes", &[]).says("users/views.py) grew").code, Some(3));

    let release = |number: u32, users, orders| {
        jit(&[
            (&format!("py::get:/srv/{number}/users/api/views.py"), users),
            (&format!("py::get:/srv/{number}/orders/api/views.py"), orders),
        ])
    };
    let with_admin = release(8, 30, 5) + &jit(&[("py::get:/srv/8/admin/api/views.py", 2)]);
    assert_eq!(
        rows(&[release(6, 10, 20), release(7, 10, 20)], &[with_admin]),
        json!([
            ["get (users/api/views.py)", 20],
            ["get (admin/api/views.py)", 2],
            ["get (orders/api/views.py)", -15]
        ])
    );
}

#[test]
fn numbers_that_a_runtime_counts_up_may_differ_in_every_run() {
    for (pattern, expected) in [
        ("Lshop/Cart$$Lambda$#/10146497#;::apply", "shop.Cart$$Lambda.apply"),
        ("julia_relax_11#", "julia_relax"),
        ("camlShop__total_2#", "Shop.total"),
    ] {
        let runs = ["73", "74", "75"].map(|number| jit(&[(&pattern.replace('#', number), 9)]));
        assert_eq!(rows(&runs[..2], &runs[2..]), json!([[expected, 0]]));
    }
}

#[test]
fn the_numbered_lambdas_of_a_class_are_one_function() {
    let lambdas = |numbers: [u32; 2], counts: [usize; 2]| {
        let [first, second] =
            numbers.map(|number| format!("void A$$Lambda${number}/1234567.run()"));
        [jit(&[(&first, counts[0]), (&second, counts[1])])]
    };
    let (old, new) = (lambdas([3, 4], [10, 50]), lambdas([4, 5], [20, 45]));
    assert_eq!(rows(&old, &new), json!([["A$$Lambda.run()", 5]]));
}

#[test]
fn parameters_matter_only_between_overloads() {
    let side = |functions: &[(&str, usize)]| {
        let one =
            |&(name, count): &(&str, usize)| printed(&[(&format!("{name} (/opt/app)"), count)]);
        [functions.iter().map(one).collect::<String>()]
    };
    assert_eq!(
        rows(&side(&[("weigh", 9)]), &side(&[("weigh(long)", 9)])),
        json!([["weigh(long)", 0]])
    );
    assert_eq!(rows(&side(&[("f(int)", 9)]), &side(&[("f(long)", 9)])), json!([["f", 0]]));
    assert_eq!(
        rows(&side(&[("f(int)", 9), ("f(long)", 1)]), &side(&[("f(int)", 1), ("f(long)", 9)])),
        json!([["f(long)", 8], ["f(int)", -8]])
    );
}

#[test]
fn renamed_programs_match_but_shared_objects_do_not() {
    assert!(diff_pair("renamed-program", &[]).text().contains("No function changed"));

    let suite = |side: &str| {
        let program = |number: usize| {
            let program = format!("(/opt/{side}_{})", (number * 7 + side.len()) % 500);
            printed(&[(&format!("case{number} {program};;main {program}"), 1)])
        };
        [(0..500).map(program).collect::<String>()]
    };
    let json = compare(&["--json"], &suite("before"), &suite("after")).json();
    assert_eq!(columns(&json["functions"], &["change"]), json!(vec![[0]; 1000]));

    let [old, new] = ["libc.so.6", "libjemalloc.so.2"]
        .map(|it| [printed(&[(&format!("malloc (/lib/{it})"), 3)])]);
    assert_eq!(rows(&old, &new), json!([["malloc", 3], ["malloc", -3]]));
}

#[test]
fn inlined_frames_that_only_one_side_can_show_count_as_their_callers() {
    let with_inlines = [printed(&[("stir (inlined);;knead (/opt/app);;main (/opt/app)", 200)])];
    let bare = [printed(&[("knead (/opt/app);;main (/opt/app)", 200)])];
    for (old, new) in [(&with_inlines, &bare), (&bare, &with_inlines)] {
        assert_eq!(rows(old, new), json!([["knead", 0], ["main", 0]]));
        let outcome = compare(&["--folded", "--weight", "count", "--fail-over", "5"], old, new);
        assert_eq!(outcome.says("inlined frames in app").text(), "app;main;knead 200 200\n");
    }

    let called = [printed(&[("stir (/opt/app);;knead (/opt/app);;main (/opt/app)", 200)])];
    assert_eq!(rows(&with_inlines, &called), json!([["knead", 0], ["main", 0], ["stir", 0]]));
    assert_eq!(compare(&[], &with_inlines, &called).stderr, "");
}

#[test]
fn merged_recordings_have_one_row_for_what_each_run_names_anew() {
    let self_counts = |args: &[&str], text: &[u8]| {
        let json = run(&[&["report", "--json", "--weight", "count"], args].concat(), text).json();
        let mut rows = columns(&json["functions"], &["name", "library", "self"]);
        rows.as_array_mut().unwrap().retain(|row| row[2] != 0);
        rows
    };
    let hosts = fixture("misleading/merge-run-names");
    let lambda = json!(["shop.Cart$$Lambda.run()", "[jit]", 6]);
    assert_eq!(self_counts(&[], &hosts), json!([lambda, ["shop.Till.ring()", "[jit]", 4]]));
    assert_eq!(self_counts(&["--focus", "shop.Cart$$Lambda.run"], &hosts), json!([lambda]));

    let host = |name: &str, number: &str| {
        let library = format!("(/tmp/librocksdbjni{number}.so)");
        format!("# ========\n# hostname : {name}\n# ========\n")
            + &printed(&[(&format!("get {library}"), 2), (&format!("[unknown] {library}"), 1)])
    };
    let (a, b) = (host("a", "8172635445362718"), host("b", "1029384756574839"));
    assert_eq!(
        self_counts(&[], (a.clone() + &b).as_bytes()),
        json!([["get", "librocksdbjni.so", 4], ["[librocksdbjni.so]", "librocksdbjni.so", 2]])
    );
    assert_eq!(self_counts(&[], a.as_bytes())[0][1], "librocksdbjni8172635445362718.so");
}
