//! The value of a flag, read as what the flag takes.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::parse_seconds;
use crate::output::viewer::COLORS;
use crate::settings::{Format, TimeBound, TimeSpan, Tracks};
use crate::symbols::Pattern;

/// What was given for one flag.
#[derive(Clone, Copy)]
pub struct FlagValue<'a> {
    pub raw: &'a OsStr,
    /// Whether the flag was spelled as a letter. `-h` and `--help` differ.
    pub is_short: bool,
}

/// A type whose values are picked by name, as in `--format gecko`.
pub trait Choice: Sized {
    /// Every value, with its name on the command line.
    fn all() -> Vec<(&'static str, Self)>;
}

/// The names of a choice, for the help and the completions.
pub fn names<T: Choice>() -> Vec<&'static str> {
    T::all().into_iter().map(|(name, _)| name).collect()
}

impl Choice for Format {
    fn all() -> Vec<(&'static str, Self)> {
        vec![("gecko", Self::Gecko), ("processed", Self::Processed)]
    }
}

impl Choice for Tracks {
    fn all() -> Vec<(&'static str, Self)> {
        vec![
            ("thread", Self::Thread),
            ("name", Self::Name),
            ("process", Self::Process),
            ("cpu", Self::Cpu),
            ("all", Self::All),
        ]
    }
}

/// One of the colours that the viewer knows.
pub struct Color(pub &'static str);

impl Choice for Color {
    fn all() -> Vec<(&'static str, Self)> {
        COLORS.map(|name| (name, Self(name))).into()
    }
}

fn read(path: &OsStr) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| error.to_string())
}

impl FlagValue<'_> {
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

    pub fn seconds(self) -> Result<Duration, String> {
        let seconds = self.text().strip_suffix('s').unwrap_or(&self.text()).parse().ok();
        let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        duration.filter(|it| !it.is_zero()).ok_or("expected seconds, such as 10 or 0.5".into())
    }

    /// `310,412`, or with the spaces and line ends that `pidof` and `pgrep` print.
    pub fn pids(self) -> Result<Vec<u32>, String> {
        let pid = |word: &str| word.parse().ok().filter(|&pid| pid > 0);
        let pids: Option<Vec<_>> =
            self.text().replace(',', " ").split_whitespace().map(pid).collect();
        pids.filter(|pids| !pids.is_empty()).ok_or("expected pids, such as 310,412".into())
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

    /// `12.5,13 20,` on perf's clock, or `+0.5,+2` from the start.
    pub fn spans(self) -> Result<Vec<TimeSpan>, String> {
        let spans: Option<Vec<_>> = self.text().split_whitespace().map(span).collect();
        spans.filter(|spans| !spans.is_empty()).ok_or_else(|| {
            "expected START,END in seconds as perf prints them, such as 737.5,738.25, or from the \
             start, such as +0.5,+2. For percentages, give --time to `perf script`"
                .into()
        })
    }

    pub fn choice<T: Choice>(self) -> Result<T, String> {
        match T::all().into_iter().find(|&(name, _)| self.raw == name) {
            Some((_, choice)) => Ok(choice),
            None => Err(format!("expected one of {}", names::<T>().join(", "))),
        }
    }

    pub fn pattern(self) -> Result<Pattern, String> {
        if self.raw.is_empty() {
            Err("expected a function's name".into())
        } else {
            Ok(Pattern::new(&self.text()))
        }
    }

    pub fn folder(self) -> Result<PathBuf, String> {
        self.path().read_dir().map(|_| self.path()).map_err(|error| error.to_string())
    }

    pub fn percent(self) -> Result<f64, String> {
        let percent = self.text().trim_end_matches('%').parse().ok();
        percent
            .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
            .ok_or("expected a percentage, such as 5".into())
    }
}

fn span(text: &str) -> Option<TimeSpan> {
    let bound = |text: &str| match text.strip_prefix('+') {
        _ if text.is_empty() => Some(None),
        Some(seconds) => parse_seconds(seconds).map(|time| Some(TimeBound::Relative(time))),
        None => parse_seconds(text).map(|time| Some(TimeBound::Printed(time))),
    };
    let (start, end) = text.split_once(',').unwrap_or((text, ""));
    // As in perf, an end of 0 is no end.
    let (start, end) = (bound(start)?, bound(end)?.filter(|&end| end != TimeBound::Printed(0)));
    let is_in_order = match start.zip(end) {
        Some(
            (TimeBound::Printed(start), TimeBound::Printed(end))
            | (TimeBound::Relative(start), TimeBound::Relative(end)),
        ) => start <= end,
        // Where `+2` lies on perf's clock is not known yet, so the two kinds cannot be mixed.
        Some((start, _)) => start == TimeBound::Printed(0),
        None => true,
    };
    if is_in_order { Some(TimeSpan { start, end }) } else { None }
}
