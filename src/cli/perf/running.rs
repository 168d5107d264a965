//! The `perf script` processes that print a recording, and how they ended.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use super::children::{Children, PerfProcess};
use super::file_form::FileHeader;
use super::messages::Messages;
use super::pipe_form::PipeRecords;
use super::relay::{Relay, TextEnd};
use super::spans::PlannedSpan;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;

/// What perf says about a file that it does not understand.
const REFUSALS: [&str; 3] =
    ["incompatible file format", "more recent tool", "failed to process type"];

/// Dropping this ends all of them.
pub struct RunningPerfs {
    perfs: Vec<Perf>,
    text_end: Arc<OnceLock<TextEnd>>,
    /// The thread that feeds perf the pipe form. It tells whether that ended after a whole record.
    feeder: Option<JoinHandle<io::Result<bool>>>,
    /// The header of the usual form.
    header: Option<FileHeader>,
    pub(super) children: Children,
}

struct Perf {
    process: PerfProcess,
    messages: JoinHandle<Messages>,
}

impl RunningPerfs {
    /// Starts one perf for each of `commands`, and gives the text of `spans`.
    pub(super) fn start(
        children: Children,
        commands: Vec<Command>,
        spans: &[PlannedSpan],
        header: Option<FileHeader>,
    ) -> io::Result<(Self, Relay)> {
        let (mut perfs, mut texts) = (Vec::new(), Vec::new());
        for mut command in commands {
            let (mut process, text) = children.start(command.stderr(Stdio::piped()))?;
            let stderr = process.0.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let messages = named_thread("perf stderr").spawn(|| Messages::gather(stderr))?;
            perfs.push(Perf { process, messages });
            texts.push(text);
        }
        let text = Relay::start(texts, spans)?;
        Ok((Self { perfs, text_end: Arc::clone(&text.end), feeder: None, header, children }, text))
    }

    /// Passes the pipe form on to the one perf that reads it.
    pub(super) fn feed(&mut self, records: PipeRecords<Box<dyn Read + Send>>) -> io::Result<()> {
        let mut input = self.perfs[0].process.0.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        self.feeder = Some(named_thread("perf stdin").spawn(move || records.copy_to(&mut input))?);
        Ok(())
    }

    /// Waits for the perfs once the text has ended. Gives what they said, or why the text is not whole.
    pub fn finish(mut self) -> Result<Vec<Warning>, String> {
        let end = *self.text_end.get().ok_or("perf's text was not read to its end")?;
        // If the text broke off, the others wait for their turn. So look first at whose turn it was.
        self.perfs.swap(0, end.perf);
        let mut messages = Messages::default();
        for mut perf in std::mem::take(&mut self.perfs) {
            let status =
                perf.process.0.wait().map_err(|error| format!("lost track of perf: {error}"))?;
            messages.merge(perf.messages.join().unwrap_or_default());
            if !status.success() {
                return Err(self.describe_failure(status, &messages.text()));
            }
            if !end.is_last_span {
                return Err("one `perf script` ended before it had printed all of its samples. \
                            Was the perf.data changed meanwhile? If not, try `-j1`"
                    .into());
            }
        }

        let mut warnings = Vec::new();
        match self.feeder.take().and_then(|thread| thread.join().ok()) {
            Some(Ok(false)) => warnings.push(Warning::new(
                WarningKind::CutOff,
                "the perf.data ends in the middle of a record, so its last samples may be missing. \
                 Let `perf record` finish before the pipe is closed",
            )),
            Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(Error::Read(error).to_string());
            }
            _ => {}
        }
        if let Some(damage) = self.damage() {
            warnings.push(Warning::new(WarningKind::CutOff, damage));
        }
        let said = messages.text();
        if !said.is_empty() {
            warnings.push(Warning::new(WarningKind::PerfMessages, format!("perf said:\n{said}")));
        }
        Ok(warnings)
    }

    fn describe_failure(&self, status: ExitStatus, said: &str) -> String {
        // perf calls a file that is cut short incompatible too.
        let advice = match self.damage() {
            Some(damage) => damage,
            None if REFUSALS.iter().any(|words| said.contains(words)) => {
                "a newer perf may read it: use one that is no older than the perf that recorded"
            }
            None => "",
        };
        let lines = [&format!("`perf script` failed ({status})"), said, advice];
        lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// What the header shows to be wrong with the file.
    fn damage(&self) -> Option<&'static str> {
        let header = self.header.as_ref()?;
        if !header.is_finished() {
            Some(
                "`perf record` has not finished this perf.data: it is still running, or was killed",
            )
        } else if header.is_cut_short() {
            Some("the perf.data is shorter than its header says. Copy it again")
        } else {
            None
        }
    }
}

fn named_thread(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into())
}
