//! From the words of the command line to what they ask for.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use lexopt::Arg;

use super::flags::{self, Command, Flag, SUBCOMMANDS, Takes};
use super::perf::PerfOptions;
use super::viewer::Viewer;
use crate::output::report::Rules;
use crate::output::viewer::Palette;
use crate::scan::parse_seconds;
use crate::settings::{Grouping, Settings};

#[derive(Default)]
pub struct Args {
    pub command: Command,
    /// `None` also for `-`.
    pub input: Option<PathBuf>,
    /// Whether the input was named, if only as `-`.
    pub has_input: bool,
    pub output: Option<PathBuf>,
    pub gzip: bool,
    pub settings: Settings,
    pub perf: PerfOptions,
    pub palette: Palette,
    pub open: bool,
    pub port: Option<u16>,
    pub viewer: Option<Viewer>,
    pub top: Option<usize>,
    pub json: bool,
    pub rules: Rules,
    pub by: Vec<String>,
    pub jobs: Option<usize>,
    pub strict: bool,
    pub quiet: bool,
    /// Text to print instead of doing anything.
    pub print: Option<String>,
}

/// What was given for one flag.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    raw: &'a OsStr,
    /// For a flag that takes one of a list.
    pub choice: &'static str,
    pub is_short: bool,
}

impl Args {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Self, String> {
        let (mut args, mut given) = (Self::default(), Vec::new());
        let mut parser = lexopt::Parser::from_args(words);
        while let Some(word) = parser.next().map_err(|error| error.to_string())? {
            let found = flags::all().find(|(_, flag)| match word {
                Arg::Short(short) => flag.short == Some(short),
                Arg::Long(long) => flag.long == long,
                Arg::Value(_) => false,
            });
            let is_short = matches!(word, Arg::Short(_));
            match (found, word) {
                (Some((section, flag)), _) => {
                    let raw = flag.placeholder().map(|_| parser.value()).transpose();
                    args.apply(
                        flag,
                        &raw.map_err(|error| error.to_string())?.unwrap_or_default(),
                        is_short,
                    )?;
                    given.push((section, flag));
                }
                (None, Arg::Value(word)) => args.take_word(word)?,
                (None, unknown) => return Err(unknown.unexpected().to_string()),
            }
            if args.print.is_some() {
                return Ok(args);
            }
        }
        if let Some((section, flag)) =
            given.iter().find(|(section, _)| !section.commands.contains(&args.command))
        {
            return Err(format!("--{} is only for {}", flag.long, section.title.to_lowercase()));
        }
        let spans = &mut args.settings.filter.times.0;
        spans.sort_unstable_by_key(|span| *span.start());
        if spans.windows(2).any(|pair| pair[0].end() > pair[1].start()) {
            return Err("the spans of --time overlap".into());
        }
        if !args.open && (args.port.is_some() || args.viewer.is_some()) {
            return Err("--port and --viewer need --open".into());
        }
        if args.open && args.output.as_ref().is_some_and(|path| path.as_os_str() == "-") {
            return Err(
                "--open prints its link on standard output, so it does not go with `-o -`".into()
            );
        }
        Ok(args)
    }

    fn apply(&mut self, flag: &Flag, raw: &OsStr, is_short: bool) -> Result<(), String> {
        let wrong = |why: String| format!("--{} {}: {why}", flag.long, raw.display());
        let choice = match flag.takes {
            Takes::OneOf(_, choices) => {
                let found = choices.iter().find(|&&choice| raw == choice);
                found.ok_or_else(|| wrong(format!("expected one of {}", choices.join(", "))))?
            }
            _ => "",
        };
        (flag.apply)(self, Value { raw, choice, is_short }).map_err(wrong)
    }

    fn take_word(&mut self, word: OsString) -> Result<(), String> {
        match SUBCOMMANDS.iter().find(|(_, name, _)| word == *name) {
            _ if self.has_input => {
                return Err(format!("only one FILE can be read, not also {word:?}"));
            }
            Some(&(command, ..)) if self.command == Command::Profile => self.command = command,
            _ => {
                (self.has_input, self.input) =
                    (true, Some(word).filter(|word| word != "-").map(PathBuf::from))
            }
        }
        Ok(())
    }

    pub fn split_by(&mut self, field: String) -> Result<(), String> {
        const MOST_FIELDS: usize = 32;
        if self.by.len() == MOST_FIELDS {
            return Err(format!("at most {MOST_FIELDS} fields can be used"));
        }
        if !self.by.contains(&field) {
            self.by.push(field);
        }
        Ok(())
    }
}

fn read(path: &OsStr) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| error.to_string())
}

impl Value<'_> {
    pub fn text(self) -> String {
        self.raw.to_string_lossy().into()
    }

    pub fn path(self) -> PathBuf {
        self.raw.into()
    }

    pub fn file(self) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&read(self.raw)?).into())
    }

    pub fn count(self) -> Result<usize, String> {
        self.text()
            .parse()
            .ok()
            .filter(|&count| count > 0)
            .ok_or("expected a whole number above 0".into())
    }

    pub fn port(self) -> Result<u16, String> {
        self.text().parse().map_err(|_| "expected a number up to 65535".into())
    }

    /// `a,b`; as in perf, `file://PATH` stands for the lines of a file.
    pub fn names(self) -> Result<Vec<Vec<u8>>, String> {
        let mut names = Vec::new();
        for item in self.raw.as_bytes().split(|&byte| byte == b',') {
            let text = item
                .strip_prefix(b"file://")
                .map_or(Ok(item.into()), |path| read(OsStr::from_bytes(path)))?;
            names.extend(
                text.trim_ascii().split(|&byte| byte == b'\n').map(|name| name.trim_ascii().into()),
            );
        }
        Ok(names)
    }

    pub fn grouping(self) -> Grouping {
        match self.choice {
            "name" => Grouping::Name,
            "process" => Grouping::Process,
            "cpu" => Grouping::Cpu,
            _ => Grouping::Thread,
        }
    }

    /// `1,4-6`
    pub fn ranges(self) -> Result<Vec<RangeInclusive<u64>>, String> {
        let range = |part: &Vec<u8>| {
            let part = str::from_utf8(part).ok()?;
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
                .filter(|range| !range.is_empty())
        };
        self.names()?
            .iter()
            .map(range)
            .collect::<Option<_>>()
            .ok_or("expected numbers and ranges, such as 1,4-6".into())
    }

    /// `12.5,13 20,`
    pub fn spans(self) -> Result<Vec<RangeInclusive<u64>>, String> {
        let time =
            |text: &str, open: u64| if text.is_empty() { Some(open) } else { parse_seconds(text) };
        let span = |part: &str| {
            let (start, end) = part.split_once(',').unwrap_or((part, ""));
            Some(time(start, 0)?..=time(end, u64::MAX)?).filter(|span| !span.is_empty())
        };
        let spans: Option<Vec<_>> = self.text().split_whitespace().map(span).collect();
        spans.filter(|spans| !spans.is_empty()).ok_or_else(|| {
            "expected START,END in seconds as perf prints them, such as 737.5,738.25. \
             For percentages, give --time to `perf script`"
                .into()
        })
    }
}
