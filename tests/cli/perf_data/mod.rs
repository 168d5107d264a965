//! A perf.data as input. The tests that are ignored need real perf and real compilers.

mod damage;
mod debug_files;
mod frames;
mod oracle;
mod records;
mod settings;
mod streams;
mod symbols;
mod trust;
pub mod writer;

use crate::harness::Outcome;
use crate::processed::Processed;
use crate::recorder::Recorder;

/// A later `-o` overrides this one.
const RECORD: &str = "perf record -q -o perf.data -e cpu-clock:u -F 499";

/// The stack in which `inlined.c` spends its time. A `*` marks an inlined function.
const HOT_STACK: &str = "main:46 descend:41 before:28* hot:23 scramble:17* mix:12*";

/// The same, as perf prints it without debug information.
const BARE_STACK: &str = "main descend hot";

/// Builds `inlined.c`, runs `then`, and records the program by its frame pointers.
fn record_inlined(recorder: &Recorder, options: &str, then: &str) {
    recorder.build("inlined.c", &format!("-O2 -fno-omit-frame-pointer {options}"));
    recorder.shell(&format!("{then} && {RECORD} -g ./app"));
}

/// The heaviest stack of a processed profile, from `main` on, spelled as [`HOT_STACK`] is.
fn heaviest_stack(outcome: &Outcome) -> String {
    let spell = |frame: &crate::processed::Frame| {
        let line = frame.line.map_or(String::new(), |line| format!(":{line}"));
        format!("{}{line}{}", frame.name, if frame.has_inline_badge { "*" } else { "" })
    };
    let mut stacks = std::collections::BTreeMap::<_, usize>::new();
    for sample in Processed::parse(outcome.text()).samples(0) {
        let start = sample.stack.iter().position(|frame| frame.name == "main").unwrap_or(0);
        *stacks
            .entry(sample.stack[start..].iter().map(spell).collect::<Vec<_>>().join(" "))
            .or_default() += 1;
    }
    stacks.into_iter().max_by_key(|stack| stack.1).unwrap().0
}
