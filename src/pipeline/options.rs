//! The library's options. Each sets what the command line's flag of the same name sets.

use std::ops::{Bound, RangeBounds};
use std::path::PathBuf;
use std::time::Duration;

use super::MOST_JOBS;
use crate::error::Error;
use crate::measure::Weight;
use crate::model::Stacks;
use crate::output::viewer::{COLORS, Palette};
use crate::settings::{Format, Ranges, Settings, TimeBound, TimeSpan, Tracks};
use crate::source_files::SourceFiles;
use crate::symbols::Pattern;

/// What goes into a profile. Each method is the command line's option of the same name.
///
/// As on the command line, a filter may be given several times, and then selects what any of its
/// values select. Different filters must all agree. A value that makes no sense, or options that
/// contradict each other, give [`Error::Options`] when they are used.
///
/// ```
/// use std::time::Duration;
/// use perf_gecko::{Options, Tracks};
///
/// // --pid 310,400-410 --time +1,+2 --ignore 'epoll_*' --tracks process --redact
/// let options = Options::default()
///     .pid([310])
///     .pid(400..=410)
///     .time_from_start(Duration::from_secs(1)..=Duration::from_secs(2))
///     .ignore("epoll_*")
///     .tracks(Tracks::Process)
///     .redact(true);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    settings: Settings,
    /// The format, the weight and `source` are `None` until they are chosen, because a weight or
    /// source can imply the format.
    format: Option<Format>,
    weight: Option<Weight>,
    source: Option<bool>,
    source_dirs: Vec<PathBuf>,
    pub(super) palette: Palette,
    jobs: usize,
    /// What was wrong with the first value that made no sense.
    invalid_value: Option<String>,
}

/// What is measured, and which samples count.
impl Options {
    /// The event that supplies the samples. By default it is one that measures CPU time, or else
    /// the most frequent.
    #[must_use]
    pub fn event(mut self, name: &str) -> Self {
        self.settings.event = Some(name.into());
        self
    }

    /// What a stack weighs. All but [`Weight::Count`] need [`Format::Processed`].
    #[must_use]
    pub fn weight(mut self, weight: Weight) -> Self {
        self.weight = Some(weight);
        self
    }

    /// Keeps only the stacks that have a frame like `pattern`. It names a function, a library or a
    /// source file, and `*` in it stands for any text. One that matches nothing is an error.
    #[must_use]
    pub fn focus(mut self, pattern: &str) -> Self {
        self.settings.filter.focus.push(Pattern::new(pattern));
        self
    }

    /// Leaves out the stacks that have a frame like `pattern`, as in [`Self::focus`]. One that
    /// matches nothing gives a warning.
    #[must_use]
    pub fn ignore(mut self, pattern: &str) -> Self {
        self.settings.filter.ignore.push(Pattern::new(pattern));
        self
    }

    /// Takes the frames like `pattern` out of every stack. What they cost goes to their nearest
    /// caller that is shown. The pattern is as in [`Self::ignore`].
    #[must_use]
    pub fn hide(mut self, pattern: &str) -> Self {
        self.settings.filter.hide.push(Pattern::new(pattern));
        self
    }

    /// Whether to [`hide`](Self::hide) the kernel, the system's libraries, standard libraries and
    /// interpreters. Off by default.
    #[must_use]
    pub fn hide_system(mut self, hide_system: bool) -> Self {
        self.settings.filter.hide_system = hide_system;
        self
    }

    /// Whether a function that calls itself becomes one frame. Off by default.
    #[must_use]
    pub fn collapse_recursion(mut self, collapse_recursion: bool) -> Self {
        self.settings.filter.collapse_recursion = collapse_recursion;
        self
    }

    /// Keeps only these processes.
    #[must_use]
    pub fn pid(self, pids: impl IntoIterator<Item = i32>) -> Self {
        self.select_numbers("pid", pids, |settings| &mut settings.filter.pids)
    }

    /// Keeps only these threads.
    #[must_use]
    pub fn tid(self, tids: impl IntoIterator<Item = i32>) -> Self {
        self.select_numbers("tid", tids, |settings| &mut settings.filter.tids)
    }

    /// Keeps only what happened on these CPUs.
    #[must_use]
    pub fn cpu(self, cpus: impl IntoIterator<Item = u32>) -> Self {
        self.select_numbers("cpu", cpus, |settings| &mut settings.filter.cpus)
    }

    /// Keeps only the samples that were taken under these thread names.
    #[must_use]
    pub fn comms(mut self, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_vec()).collect();
        if names.is_empty() {
            return self.invalid("`comms` needs at least one name");
        }
        self.settings.filter.comms.extend(names);
        self
    }

    /// Keeps only this span of perf's clock, as `--time 737.5,738` does. It is the clock of
    /// [`Sample::time_ns`](crate::Sample::time_ns).
    #[must_use]
    pub fn time(self, span: impl RangeBounds<Duration>) -> Self {
        self.select_time(span, TimeBound::Printed)
    }

    /// Keeps only this span, counted from the start of the recording, as `--time +1,+2` does.
    #[must_use]
    pub fn time_from_start(self, span: impl RangeBounds<Duration>) -> Self {
        self.select_time(span, TimeBound::Relative)
    }
}

/// How functions and libraries are named.
impl Options {
    /// Whether mangled names, and those that runtimes make up, are made readable. On by default.
    #[must_use]
    pub fn demangle(mut self, demangle: bool) -> Self {
        self.settings.naming.demangle = demangle;
        self
    }

    /// Whether long C++ and Rust names lose their parameters and type arguments. No two functions
    /// get the same name by that. Off by default.
    #[must_use]
    pub fn short_names(mut self, short_names: bool) -> Self {
        self.settings.short_names = short_names;
        self
    }

    /// Whether libraries are named by their whole path. Off by default.
    #[must_use]
    pub fn full_paths(mut self, full_paths: bool) -> Self {
        self.settings.naming.full_paths = full_paths;
        self
    }

    /// Whether unknown symbols are told apart by address. Off by default.
    #[must_use]
    pub fn addresses(mut self, addresses: bool) -> Self {
        self.settings.naming.addresses = addresses;
        self
    }

    /// Whether the host's name, folders and the strings in payloads are left out, for a profile
    /// that is to be shared. Off by default.
    #[must_use]
    pub fn redact(mut self, redact: bool) -> Self {
        self.settings.naming.redact = redact;
        self
    }
}

/// The shape of the profile.
impl Options {
    /// The format of the profile. It is Gecko's by default, unless the weight or [`Self::source`]
    /// needs the other.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Which threads share a track. By default each has its own.
    #[must_use]
    pub fn tracks(mut self, tracks: Tracks) -> Self {
        self.settings.tracks = tracks;
        self
    }

    /// Whether the profile has exactly one row for each sample, no made-up tracks, and real thread
    /// names, as Perfetto and scripts expect. Off by default.
    #[must_use]
    pub fn plain(mut self, plain: bool) -> Self {
        self.settings.plain = plain;
        self
    }

    /// Whether the profile holds the recorded command line, and the contents of buffers such as
    /// the bytes of a `write`. Off by default.
    #[must_use]
    pub fn include_args(mut self, include_args: bool) -> Self {
        self.settings.include_args = include_args;
        self
    }

    /// Thins each event evenly to at most `limit` samples, and at least one. By default nothing
    /// is dropped.
    #[must_use]
    pub fn max_samples(mut self, limit: usize) -> Self {
        self.settings.max_samples = Some(limit.max(1));
        self
    }

    /// Whether the profile holds the source files that `-F +srcline` names. They are read only
    /// from beneath the current folder and each [`Self::source_dir`]. Off by default, unless such
    /// a folder is given.
    #[must_use]
    pub fn source(mut self, source: bool) -> Self {
        self.source = Some(source);
        self
    }

    /// Adds a folder from beneath which source files may be read.
    #[must_use]
    pub fn source_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.source_dirs.push(folder.into());
        self
    }

    /// The colour of user code: one of the viewer's, such as `"green"`. Yellow by default.
    #[must_use]
    pub fn user_color(self, color: &str) -> Self {
        self.set_color(color, |palette| &mut palette.user)
    }

    /// The colour of kernel code: one of the viewer's, such as `"red"`. Orange by default.
    #[must_use]
    pub fn kernel_color(self, color: &str) -> Self {
        self.set_color(color, |palette| &mut palette.kernel)
    }

    /// How many threads parse the text and write the profile, up to 8. The bytes of the profile
    /// are the same for any number. By default no thread is started.
    #[must_use]
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.jobs = jobs;
        self
    }
}

impl Options {
    /// The settings that these options amount to.
    pub(super) fn resolve(&self) -> Result<Settings, Error> {
        if let Some(message) = &self.invalid_value {
            return Err(Error::Options(message.clone()));
        }
        let mut settings = self.settings.clone();
        let needs_processed = if self.embeds_source() { Some("--source") } else { None };
        settings
            .choose_format(self.format, self.weight.clone(), needs_processed)
            .map_err(Error::Options)?;
        Ok(settings)
    }

    pub(super) fn thread_count(&self) -> usize {
        self.jobs.clamp(1, MOST_JOBS)
    }

    /// Where source is read from, if the profile is to hold any.
    pub(super) fn source_files(&self, stacks: &Stacks) -> Option<SourceFiles> {
        if !self.embeds_source() {
            return None;
        }
        let is_explicit = self.source == Some(true);
        Some(SourceFiles::new(&self.source_dirs, is_explicit, None, stacks))
    }

    fn embeds_source(&self) -> bool {
        self.source.unwrap_or(!self.source_dirs.is_empty())
    }

    fn invalid(mut self, message: impl Into<String>) -> Self {
        self.invalid_value.get_or_insert(message.into());
        self
    }

    fn select_numbers(
        mut self,
        option: &str,
        numbers: impl IntoIterator<Item: TryInto<u64>>,
        filter: fn(&mut Settings) -> &mut Ranges,
    ) -> Self {
        let mut numbers = numbers.into_iter().peekable();
        // An empty filter would let everything pass, which the caller hardly means.
        if numbers.peek().is_none() {
            return self.invalid(format!("`{option}` needs at least one number"));
        }
        let ranges = &mut filter(&mut self.settings).0;
        for number in numbers {
            let Ok(number) = number.try_into() else {
                return self.invalid(format!("`{option}` takes no negative numbers"));
            };
            match ranges.last_mut() {
                Some(last) if last.end() + 1 == number => *last = *last.start()..=number,
                _ => ranges.push(number..=number),
            }
        }
        self
    }

    fn select_time(mut self, span: impl RangeBounds<Duration>, on: fn(u64) -> TimeBound) -> Self {
        let nanoseconds = |time: &Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        // A `TimeSpan` includes both of its ends.
        let start = match span.start_bound() {
            Bound::Included(time) => Some(nanoseconds(time)),
            Bound::Excluded(time) => Some(nanoseconds(time).saturating_add(1)),
            Bound::Unbounded => None,
        };
        let end = match span.end_bound() {
            Bound::Included(time) => Some(nanoseconds(time)),
            Bound::Excluded(time) => Some(nanoseconds(time).saturating_sub(1)),
            Bound::Unbounded => None,
        };
        if start.zip(end).is_some_and(|(start, end)| start > end) {
            return self.invalid("a span of `time` must not end before it starts");
        }
        self.settings.filter.times.push(TimeSpan { start: start.map(on), end: end.map(on) });
        self
    }

    fn set_color(mut self, color: &str, slot: fn(&mut Palette) -> &mut &'static str) -> Self {
        match COLORS.into_iter().find(|&known| known == color) {
            Some(known) => *slot(&mut self.palette) = known,
            None => {
                let known = COLORS.join(", ");
                return self
                    .invalid(format!("the viewer has no colour {color:?}. It has: {known}"));
            }
        }
        self
    }
}
