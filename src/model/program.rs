//! What a result shows of the recorded command line.
//!
//! perf joins the command's words with spaces and quotes none. So `/opt/Acme Corp/app` looks like
//! the program `Acme` with an argument, and no word is certain to be what it seems.

use super::header::Header;
use super::recording::Recording;
use super::thread::ThreadId;
use crate::symbols::{file_name, redact};

/// The kernel cuts a thread's name to this many bytes.
const COMM_LENGTH: usize = 15;

/// The short options of `perf record` that take a value.
const SHORT_WITH_VALUE: &str = "cCDeFGjkmoprtu";

/// The long ones, with those of simpleperf and of the commands that wrap `perf record`.
const LONG_WITH_VALUE: &str = "affinity app branch-filter call-graph cgroup clang-opt clang-path \
    clockid control count cpu delay duration event filter freq ldlat max-size mmap-flush \
    mmap-pages num-thread-synthesize off-cpu-thresh output pfm-events pid proc-map-timeout \
    realtime setup-filter switch-max-files switch-output-event synth tid uid vmlinux";

impl Recording {
    /// The name of the program that perf started, as far as `header` tells it.
    pub fn program<'a>(&self, header: &'a Header) -> Option<&'a str> {
        let command = header.command.as_deref()?;
        let name = program_name(command)?;
        let comm = &name.as_bytes()[..name.len().min(COMM_LENGTH)];
        let mut threads = (0..self.threads.len()).map(ThreadId::from);
        if threads.any(|thread| self.threads.get(thread).comm() == comm) {
            return Some(name);
        }
        // No thread bears the name out. It may be that of a wrapper, or the first word of a folder.
        let words: Vec<_> = command.split_whitespace().collect();
        let may_be_folder = (0..words.len())
            .any(|at| file_name(words[at]) == name && is_continued(&words[at + 1..]));
        if self.is_redacted || may_be_folder { None } else { Some(name) }
    }

    /// The command line in `header`, for `--include-args`. `--redact` takes the folders out of it.
    pub fn command(&self, header: &Header) -> Option<String> {
        let command = header.command.as_deref()?;
        Some(if self.is_redacted { without_folders(command) } else { command.into() })
    }
}

fn without_folders(command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().collect();
    let mut kept = Vec::new();
    for (at, &word) in words.iter().enumerate() {
        let (option, value) = match word.split_once('=') {
            Some((option, _)) if is_option(option) && !option.contains('/') => {
                word.split_at(option.len() + 1)
            }
            _ => ("", word),
        };
        let is_plain_option = is_option(word) && option.is_empty() && !word.contains(['/', '\\']);
        if is_plain_option || word == "record" {
            kept.push(word.to_owned());
        } else if is_continued(&words[at + 1..]) {
            kept.push(format!("{option}…"));
        } else {
            kept.push(format!("{option}{}", redact::path(value)));
        }
    }
    kept.join(" ")
}

/// Whether a word may be the start of a folder's name that goes on in the words `after` it. It may
/// if one of them has a slash, and neither an option nor another path has started before that.
fn is_continued(after: &[&str]) -> bool {
    let starts_anew = |word: &str| {
        is_option(word)
            || word.contains("://")
            || ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start))
    };
    after.iter().take_while(|word| !starts_anew(word)).any(|word| word.contains(['/', '\\']))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.len() > 1
}

/// `srv`, for `perf record -F 999 -g ./srv --password=x`. `None` if perf attached to a process, or
/// ran its command only as a timer.
fn program_name(command: &str) -> Option<&str> {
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
