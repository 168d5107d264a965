//! Seeded `perf script` text in the shapes that matter for speed.

use std::fmt::Write;

/// A linear congruential generator: the input only has to be the same on every run.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % limit
    }
}

fn time(micros: u64) -> String {
    format!("{:5}.{:06}", 700 + micros / 1_000_000, micros % 1_000_000)
}

/// CPU samples of 16 threads, each of which wanders up and down a call graph of 20,000 functions.
pub fn call_chains(samples: u64) -> String {
    let (mut random, mut text) = (Random(1), String::new());
    let mut stacks = vec![Vec::<u64>::new(); 16];
    for sample in 0..samples {
        let thread = random.below(16) as usize;
        let stack = &mut stacks[thread];
        stack.truncate(stack.len().saturating_sub(random.below(12) as usize));
        for _ in stack.len()..20 + random.below(20) as usize {
            let caller = stack.last().unwrap_or(&0);
            stack.push((caller * 31 + random.below(3) + 1) % 20_000);
        }
        let (tid, time) = (4000 + thread, time(sample * 62));
        _ = writeln!(text, "worker {thread}  4000/{tid:<5} {time}:    1001001 cpu-clock: ");
        for function in stack.iter().rev() {
            let (address, module) = (0x55d0_c4a1_0000 + function * 64, function % 40);
            _ = writeln!(
                text,
                "\t{address:16x} server::part{module}::Handler::step_{function}+0x2f (/opt/server/bin/server)"
            );
        }
        text.push('\n');
    }
    text
}

/// Enters and exits of system calls, one line each.
pub fn system_calls(calls: u64) -> String {
    let (mut random, mut text) = (Random(2), String::new());
    for call in 0..calls {
        let lead = format!("{:>16} {1}/{1} [001]", "cat", 16_000 + call / 1000);
        let (number, buffer, size) =
            (random.below(12), 0x7f6e_1aab_0000 + random.below(4096) * 16, random.below(4096));
        _ = writeln!(
            text,
            "{lead} {}: raw_syscalls:sys_enter: NR {number} (3, {buffer:x}, {size:x}, 22, ffffffff, 0)",
            time(call * 9)
        );
        _ = writeln!(
            text,
            "{lead} {}:  raw_syscalls:sys_exit: NR {number} = {size}",
            time(call * 9 + 4)
        );
    }
    text
}
