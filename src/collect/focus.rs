//! `--focus` and `--ignore`: selects stacks by their functions.

use crate::model::{Recording, StackId};
use crate::settings::Filter;

/// Which kinds of pattern a function, or any function on a stack, fits.
#[derive(Clone, Copy, Default)]
struct Matches {
    focus: bool,
    ignore: bool,
}

/// Tests each function once, and each stack with one look at its caller.
#[derive(Default)]
pub struct Focus {
    by_function: Vec<Matches>,
    by_stack: Vec<Matches>,
}

impl Focus {
    pub fn admits(&mut self, filter: &Filter, recording: &mut Recording, stack: StackId) -> bool {
        if filter.focus.is_empty() && filter.ignore.is_empty() {
            return true;
        }
        if stack.index() >= self.by_stack.len() {
            self.catch_up(filter, recording);
        }
        let Matches { focus, ignore } = self.by_stack[stack.index()];
        (focus || filter.focus.is_empty()) && !ignore
    }

    /// Tests the functions and stacks that are new.
    fn catch_up(&mut self, filter: &Filter, recording: &mut Recording) {
        let Recording { stacks, matched_patterns, .. } = recording;
        matched_patterns.resize(filter.patterns().count(), false);
        for function in self.by_function.len()..stacks.function_count() {
            let mut matches = Matches::default();
            // The first function is `[no stack]`, which every recording has, and `*` would fit.
            for (index, pattern) in filter.patterns().enumerate().filter(|_| function > 0) {
                if pattern.matches(stacks.name(function.into())) {
                    matched_patterns[index] = true;
                    matches.focus |= index < filter.focus.len();
                    matches.ignore |= index >= filter.focus.len();
                }
            }
            self.by_function.push(matches);
        }
        for stack in (self.by_stack.len()..stacks.stack_count()).map(StackId::from) {
            let caller =
                self.by_stack.get(stacks.caller(stack).index()).copied().unwrap_or_default();
            let own = self.by_function[stacks.leaf_frame(stack).function.index()];
            self.by_stack.push(Matches {
                focus: caller.focus || own.focus,
                ignore: caller.ignore || own.ignore,
            });
        }
    }
}
