//! `tree`.

use serde_json::{Value, json};

use crate::harness::{columns, report, run, sleep, tick};
use crate::patterns::ticks;

const STACKS: [&str; 6] =
    ["main;a;x", "main;b;x", "main;b;x", "main;b", "main;b;b;y", "main;a;x;y"];

fn nodes(args: &[&str], input: &str) -> Value {
    let tree = run(&[&["tree", "--json", "--weight=count"], args].concat(), input).json();
    columns(&tree, &["depth", "name", "self", "total"])
}

/// The rows of the screen, with single spaces between the figures.
fn rows(args: &[&str], input: &str) -> Vec<String> {
    let outcome = run(&[&["tree", "--weight=count"], args].concat(), input);
    let row = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    outcome.text().lines().skip(1).map(row).collect()
}

#[test]
fn json_lists_each_node_before_its_children_and_the_heaviest_first() {
    let input = ticks(&STACKS[..4]) + &tick("other 2/2", 9000, "main;b");
    let expected =
        json!([[0, "main", 0, 5], [1, "b", 2, 4], [2, "x", 2, 2], [1, "a", 0, 1], [2, "x", 1, 1]]);
    assert_eq!(nodes(&[], &input), expected);
    assert_eq!(nodes(&["--min=50", "--depth=1"], &input), expected);
    let root = json!({"depth": 0, "name": "main", "library": "app", "self": 0, "total": 5_000_000});
    assert_eq!(run(&["tree", "--json"], input).json()[0], root);
}

#[test]
fn inverted_it_starts_from_the_leaves() {
    let expected = json!([
        [0, "x", 3, 3],
        [1, "b", 0, 2],
        [2, "main", 0, 2],
        [1, "a", 0, 1],
        [2, "main", 0, 1],
        [0, "b", 1, 1],
        [1, "main", 0, 1]
    ]);
    assert_eq!(nodes(&["--invert"], &ticks(&STACKS[..4])), expected);
}

#[test]
fn focus_roots_it_at_the_function() {
    let input = ticks(&STACKS);
    let callees = json!([[0, "b", 1, 4], [1, "x", 2, 2], [1, "b", 0, 1], [2, "y", 1, 1]]);
    assert_eq!(nodes(&["--focus=b"], &input), callees);
    let callers = json!([
        [0, "x", 3, 4],
        [1, "a", 0, 2],
        [2, "main", 0, 2],
        [1, "b", 0, 2],
        [2, "main", 0, 2]
    ]);
    assert_eq!(nodes(&["--focus=x", "--invert"], &input), callers);
    assert_eq!(
        nodes(&["--focus=y", "--hide=*"], &input),
        json!([[0, "[all frames hidden]", 2, 2]])
    );
}

#[test]
fn a_chain_is_one_row_and_small_calls_are_summed() {
    let mut stacks = vec!["main;serve;parse;lex"; 6];
    stacks.extend(["main;serve;log", "main;serve;send", "main;serve", "main;serve"]);
    let input = ticks(&stacks);
    let expected =
        ["10 100.00% 20.00% main > serve", "6 60.00% 60.00% ├ parse > lex", "2 20.00% └ 2 more"];
    assert_eq!(rows(&["--min=15"], &input), expected);
    assert_eq!(rows(&["--depth=1"], &input), ["10 100.00% 0.00% main"]);
    assert_eq!(
        rows(&["--min=50", "--invert"], &input)[0],
        "6 60.00% 60.00% lex < parse < serve < main"
    );
}

#[test]
fn a_wide_tree_fits_two_screens() {
    let stacks: Vec<_> = (0..150).map(|index| format!("main;f{};g{index}", index % 3)).collect();
    let input = ticks(&stacks.iter().map(String::as_str).collect::<Vec<_>>());
    let usual = rows(&[], &input);
    assert_eq!(usual[1..3], ["50 33.33% 0.00% ├ f0", "50 33.33% │ └ 50 more"]);
    assert_eq!(
        usual.last().unwrap(),
        "Calls under 1% are summed or left out. --min sets that share."
    );
    assert_eq!(rows(&["--min=0"], &input).len(), 154);
}

#[test]
fn waits_can_be_weighed() {
    let tree = run(&["tree", "--json", "--weight=wait"], sleep(1, 0..300, "main;nap")).json();
    let expected = json!([["main", 300_000], ["nap", 300_000], ["[blocked]", 300_000]]);
    assert_eq!(columns(&tree, &["name", "total"]), expected);

    let blocked = report(&["--weight=wait", "--focus=[blocked]"], sleep(1, 0..300, "main;nap"));
    assert_eq!(blocked["focus"]["callers"][0]["name"], "nap");
}

#[test]
fn the_deepest_stack_does_not_overflow_ours() {
    let names: Vec<_> = (0..65_536).map(|depth| format!("f{}", depth % 5)).collect();
    let input = tick("app 1/1", 0, &names.join(";"));
    for args in [&[][..], &["--invert"], &["--hide=f1", "--collapse-recursion"]] {
        assert_eq!(rows(args, &input).len(), 3, "{args:?}");
    }
    assert_eq!(nodes(&[], &input)[65_535], json!([65_535, "f0", 1, 1]));
}
