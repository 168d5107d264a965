//! The recorded command line: what it asked of perf, and what a result shows of it.
//!
//! perf joins the command's words with spaces and quotes none. So `/opt/Acme Corp/app` looks like
//! the program `Acme` with an argument, and no word is certain to be what it seems.

use super::header::Header;
use super::recording::Recording;
use super::thread::ThreadId;
use crate::symbols::{file_name, redact};

/// The kernel cuts a thread's name to this many bytes.
const COMM_LENGTH: usize = 15;

/// The short options of `perf record` that take a value, and `-a`, with their long names.
const SHORT_OPTIONS: &str = "a=all-cpus c=count C=cpu D=delay e=event F=freq G=cgroup \
    j=branch-filter k=clockid m=mmap-pages o=output p=pid r=realtime t=tid u=uid";

/// The options that take a value, with those of simpleperf and of the commands that wrap `perf record`.
const LONG_WITH_VALUE: &str = "affinity app branch-filter call-graph cgroup clang-opt clang-path \
    clockid control count cpu delay duration event filter freq ldlat max-size mmap-flush \
    mmap-pages num-thread-synthesize off-cpu-thresh output pfm-events pid proc-map-timeout \
    realtime setup-filter switch-max-files switch-output-event synth tid uid vmlinux";

/// The command line of `perf record`.
pub struct PerfRecord {
    /// perf's own options, each by its long name and with its value, which may be empty.
    options: Vec<(String, String)>,
    /// The command that perf ran.
    workload: Vec<String>,
}

impl PerfRecord {
    pub fn parse(command: &str) -> Self {
        let mut words = command.split_whitespace().skip_while(|&word| word != "record").skip(1);
        let (mut options, mut workload) = (Vec::new(), Vec::new());
        while let Some(word) = words.next().filter(|&word| word != "--") {
            if !is_option(word) {
                workload.push(word.into());
                break;
            }
            for (name, value) in options_in(word) {
                let value = if takes_value(name) { value.or_else(|| words.next()) } else { value };
                options.push((name.into(), value.unwrap_or_default().into()));
            }
        }
        workload.extend(words.map(String::from));
        Self { options, workload }
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.value_of(name).is_some())
    }

    /// As in perf, the last one counts.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Whether `perf-gecko record` ran it. That always attaches, and has perf wait for a `cat`.
    pub fn is_ours(&self) -> bool {
        self.workload == ["cat"] && self.has_option(&["pid", "all-cpus"])
    }

    /// `srv`, for `perf record -F 999 -g ./srv --password=x`. `None` if perf attached to a process,
    /// or ran its command only as a timer.
    fn program_name(&self) -> Option<&str> {
        if self.has_option(&["pid", "tid", "app"]) || self.is_ours() {
            return None;
        }
        let name = file_name(self.workload.first()?);
        // The header does not quote, so this may be the second word of a filter.
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
        Some(name).filter(|&name| is_name && name != "sleep" && !name.is_empty())
    }
}

/// The options in one `word`, each with the value that the same word gives it. In `-gaF999`, the
/// first letter that takes a value takes the rest of the word.
fn options_in(word: &str) -> Vec<(&str, Option<&str>)> {
    if let Some(long) = word.strip_prefix("--") {
        return vec![long.split_once('=').map_or((long, None), |(name, it)| (name, Some(it)))];
    }
    let mut options = Vec::new();
    for (at, letter) in word.char_indices().skip(1) {
        let mut known = SHORT_OPTIONS.split_whitespace();
        let Some(name) = known.find_map(|it| it.strip_prefix(letter)?.strip_prefix('=')) else {
            continue;
        };
        if takes_value(name) {
            options.push((name, Some(&word[at + 1..]).filter(|rest| !rest.is_empty())));
            break;
        }
        options.push((name, None));
    }
    options
}

fn takes_value(name: &str) -> bool {
    LONG_WITH_VALUE.split_whitespace().any(|known| known == name)
}

impl Recording {
    /// The name of the program that perf started, as far as `header` tells it.
    pub fn program<'a>(&self, header: &'a Header) -> Option<&'a str> {
        let command = header.command.as_deref()?;
        let name = header.perf_record.as_ref()?.program_name()?;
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
            ("perf record -a -- cat", None),
            ("perf record -- cat", Some("cat")),
        ] {
            assert_eq!(PerfRecord::parse(command).program_name(), name, "{command}");
        }
    }

    #[test]
    fn only_the_options_before_the_program_are_perfs() {
        let parts = PerfRecord::parse("perf record -gaF99 -o data --call-graph=fp ./app -p 80 -t");
        assert!(parts.has_option(&["all-cpus"]) && !parts.has_option(&["pid", "tid"]));
        let values = ["freq", "output", "call-graph"].map(|name| parts.value_of(name));
        assert_eq!(values, [Some("99"), Some("data"), Some("fp")]);
    }
}
