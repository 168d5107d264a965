//! The recorded program's name, which is all of a command line that is safe to share.

use crate::symbols::file_name;

/// The short options of `perf record` that take a value.
const SHORT_WITH_VALUE: &str = "cCDeFGjkmoprtu";

/// The long ones, with those of simpleperf and of the commands that wrap `perf record`.
const LONG_WITH_VALUE: &str = "affinity app branch-filter call-graph cgroup clang-opt clang-path \
    clockid control count cpu delay duration event filter freq ldlat max-size mmap-flush \
    mmap-pages num-thread-synthesize off-cpu-thresh output pfm-events pid proc-map-timeout \
    realtime setup-filter switch-max-files switch-output-event synth tid uid vmlinux";

/// `srv`, for `perf record -F 999 -g ./srv --password=x`. `None` if perf attached to a process, or
/// ran its command only as a timer.
pub fn program_name(command: &str) -> Option<&str> {
    let mut words = command.split_whitespace().skip_while(|&word| word != "record").skip(1);
    let program = loop {
        let word = words.next()?;
        let (option, takes_next_word) = match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(""), _) => break words.next()?,
            (Some(long), _) => match long.split_once('=') {
                Some((name, _)) => (name, false),
                None => (long, LONG_WITH_VALUE.split_whitespace().any(|known| known == long)),
            },
            // In `-gF999`, the first letter that takes a value takes the rest of the word.
            (None, Some(letters)) => match letters.find(|c| SHORT_WITH_VALUE.contains(c)) {
                Some(at) => (&letters[at..=at], at + 1 == letters.len()),
                None => ("", false),
            },
            (None, None) => break word,
        };
        if ["p", "pid", "t", "tid", "app"].contains(&option) {
            return None;
        }
        if takes_next_word {
            words.next();
        }
    };
    // The header does not quote, so this may be the second word of a filter.
    let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
    Some(file_name(program)).filter(is_name).filter(|&name| name != "sleep" && !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_the_first_word_that_is_not_perfs() {
        for (command, name) in [
            ("/usr/bin/perf record -q -o s.data -F 999 -g ./srv --password x", Some("srv")),
            ("perf record -gF999 --call-graph dwarf /opt/a/app -- secret", Some("app")),
            ("perf record -ag --freq=99 -e cycles -- make -j4", Some("make")),
            ("perf record -gp 12 -- pgbench secret", None),
            ("perf record -a sleep 10", None),
            ("perf record -e a:b --filter size > 5 ./app", None),
            ("perf record -a", None),
        ] {
            assert_eq!(program_name(command), name, "{command}");
        }
    }
}
