//! `folded`.

use crate::harness::{fixture, run};
use crate::report::weighted;

#[test]
fn folded_is_sorted_weighted_and_safe() {
    let input = weighted(&[
        ("b 1/1", 5, "main;f"),
        ("b 1/1", 7, "main;f"),
        ("b 1/1", 1, "main;f2"),
        ("b 1/1", 2, "main;f;g"),
        ("a;x 2/2", 3, "X;stub 12"),
    ]);
    let input = input.replace(" X+", " [u8; 3]+");
    assert_eq!(
        run(&["folded"], input).text(),
        "a:x;[u8: 3];stub_12 3\nb;main;f 12\nb;main;f2 1\nb;main;f;g 2\n"
    );
    assert!(run(&["folded"], fixture("recordings/node-jit")).text().lines().is_sorted());
}
