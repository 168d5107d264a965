//! The command lines that damaged input is given to, by the fuzzer and by the tests of the binary.

/// What a command prints when it succeeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prints {
    Gecko,
    Processed,
    Json,
    Text,
}

/// Every command, in each of its forms of output. `FILE` stands for the input, and `HALF` for a
/// file with its first half.
///
/// The Gecko format makes up to half a million rows of one long wait, so it always gets a limit.
pub const COMMAND_LINES: &[(&str, Prints)] = &[
    ("FILE --max-samples 300", Prints::Gecko),
    ("FILE --max-samples 3 --plain --addresses", Prints::Gecko),
    ("FILE HALF --max-samples 300 --tracks name --redact", Prints::Gecko),
    ("FILE --max-samples 300 --tracks cpu --time +0.001,", Prints::Gecko),
    ("FILE --format processed --short-names", Prints::Processed),
    ("FILE --weight wall --tracks process --max-samples 3", Prints::Processed),
    ("FILE HALF --weight duration --collapse-recursion", Prints::Processed),
    ("report FILE", Prints::Text),
    ("report FILE --focus *a* --hide-system", Prints::Text),
    ("report FILE HALF --json --redact", Prints::Json),
    ("report FILE --weight wait", Prints::Text),
    ("report FILE --weight wall --json --time ,+0.01", Prints::Json),
    ("tree FILE --min 0", Prints::Text),
    ("tree FILE --invert --json --hide *e*", Prints::Json),
    ("latency FILE", Prints::Text),
    ("latency FILE --focus *e*", Prints::Text),
    ("latency FILE HALF --json", Prints::Json),
    ("callers FILE --by comm", Prints::Text),
    ("callers FILE --weight duration --json", Prints::Json),
    ("folded FILE --full-paths --no-demangle", Prints::Text),
    ("folded FILE --weight prev_prio", Prints::Text),
    ("diff HALF FILE", Prints::Text),
    ("diff HALF MOST --vs FILE --json", Prints::Json),
    ("diff FILE HALF --weight wall --normalize", Prints::Text),
    ("diff HALF FILE --folded", Prints::Text),
    ("diff HALF FILE --format processed", Prints::Processed),
];

/// Fails unless `output` is valid JSON, or text that is safe to show on a terminal.
pub fn check_output(output: &[u8], prints: Prints) {
    let text = str::from_utf8(output).expect("the output is UTF-8");
    if prints == Prints::Text {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    } else {
        serde_json::from_str::<serde_json::Value>(text).expect("the output is JSON");
    }
}
