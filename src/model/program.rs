//! What a result shows of the recorded command line.
//!
//! perf joins the command's words with spaces and quotes none. So `/opt/Acme Corp/app` looks like
//! the program `Acme` with an argument, and no word is certain to be what it seems.

use super::header::{Header, is_option};
use super::recording::Recording;
use super::threads::ThreadId;
use crate::symbols::{file_name, redact};

/// The kernel cuts a thread's name to this many bytes.
const COMM_LENGTH: usize = 15;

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
