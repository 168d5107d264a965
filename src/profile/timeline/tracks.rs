//! Which tracks there are, and which threads each one shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Timeline;
use crate::profile::rows::{Lane, Series};
use crate::profile::threads::stem;
use crate::profile::{EventId, StackId, ThreadId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    Thread,
    /// Threads whose names are equal but for a trailing number share a track.
    Name,
    Process,
    Cpu,
}

#[derive(Clone, PartialEq)]
pub(super) enum Shows {
    /// The chosen event's samples, and all markers.
    Threads,
    /// The call tree of another event: these series.
    Series(Vec<usize>),
    /// Wait samples, where the chosen event's samples do not stand for time.
    Waits,
}

#[derive(Clone)]
pub struct Track {
    pub name: String,
    pub process_name: String,
    pub pid: i32,
    /// How many earlier processes had this pid.
    pub pid_reuse: u32,
    pub tid: i32,
    pub is_main: bool,
    pub start: u64,
    pub end: Option<u64>,
    pub(super) shows: Shows,
    pub(super) threads: Vec<ThreadId>,
}

#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Number(usize),
    Stem(String),
}

impl<'a> Timeline<'a> {
    pub(super) fn lanes(&self, track: &Track) -> impl Iterator<Item = &'a Lane> {
        let rows = self.rows;
        track.threads.iter().map(move |thread| &rows.lanes[thread.index()])
    }

    /// Whether wait samples may share a call tree with the chosen event's.
    pub(super) fn waits_join_samples(&self) -> bool {
        self.event()
            .is_none_or(|e| e.measures_cpu_time || e.is_wait_time || e.name.starts_with("sched:"))
    }

    pub(super) fn lay_out_tracks(&self) -> Vec<Track> {
        let mut groups = self.groups();
        if !self.event().is_some_and(|event| event.measures_cpu_time && event.tally.has_times) {
            // Where no track claims CPU time, the viewer opens the first.
            groups.sort_by_cached_key(|group| Reverse(self.chosen_count(group)));
        }
        let own: Vec<_> = groups.into_iter().map(|group| self.track(group)).collect();
        let extra: Vec<_> = own.iter().flat_map(|track| self.extra_tracks(track)).collect();
        [own, extra].concat()
    }

    fn chosen_count(&self, threads: &[ThreadId]) -> u64 {
        let series =
            threads.iter().flat_map(|thread| self.series(&self.rows.lanes[thread.index()]));
        series
            .filter(|series| self.choice.has(series.event))
            .map(|series| series.sample_count)
            .sum()
    }

    fn has_content(&self, lane: &'a Lane) -> bool {
        let is_visible = |series: &Series| {
            let keeps_cpu_time = !self.recording.settings.plain
                && self.choice.has(series.event)
                && self.recording.events.get(series.event).measures_cpu_time;
            keeps_cpu_time || !series.rows.is_empty() || series.has_markers()
        };
        self.series(lane).any(is_visible)
            || self.waits(lane).next().is_some()
            || !lane.notices.is_empty()
    }

    fn groups(&self) -> Vec<Vec<ThreadId>> {
        let threads = &self.recording.threads;
        let (mut groups, mut numbers) = (Vec::<Vec<ThreadId>>::new(), HashMap::default());
        let lanes = self.rows.lanes.iter().enumerate().filter(|(_, lane)| self.has_content(lane));
        for thread in lanes.map(|(index, _)| ThreadId::from(index)) {
            let key = match self.recording.settings.grouping {
                Grouping::Thread | Grouping::Cpu => GroupKey::Number(thread.index()),
                Grouping::Process => GroupKey::Number(threads.get(thread).process.index()),
                Grouping::Name => GroupKey::Stem(stem(&threads.get(thread).name()).into()),
            };
            let number = *numbers.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(thread);
        }
        if groups.is_empty() {
            // Thinning may have left nothing, and the viewer refuses a profile without threads.
            groups.extend(self.rows.lanes.len().checked_sub(1).map(|last| vec![last.into()]));
        }
        groups
    }

    fn track(&self, members: Vec<ThreadId>) -> Track {
        let threads = &self.recording.threads;
        let (first, process) = (threads.get(members[0]), threads.process(members[0]));
        let (mut name, mut process_name) = (first.name(), threads.process_name(members[0]));
        let (mut tid, mut is_main) = (first.tid(), process.main == Some(members[0]));
        match self.recording.settings.grouping {
            Grouping::Process => (name, tid, is_main) = (process_name.clone(), process.pid, true),
            Grouping::Name if members.iter().any(|&member| threads.get(member).name() != name) => {
                name = format!("{}*", stem(&name));
                if is_main {
                    process_name.clone_from(&name);
                }
            }
            _ => {}
        }
        let all = || members.iter().map(|&member| threads.get(member));
        let born = all().map(|thread| thread.born.unwrap_or(0)).min().unwrap_or(0);
        let died = all().try_fold(0, |latest, thread| Some(thread.died?.max(latest)));
        Track {
            name,
            process_name,
            pid: process.pid,
            pid_reuse: process.reuse,
            tid,
            is_main,
            start: self.since_start(born).min(self.end),
            end: died.map(|died| self.since_start(died)).filter(|&died| died <= self.end),
            shows: Shows::Threads,
            threads: members,
        }
    }

    fn extra_tracks(&self, track: &Track) -> Vec<Track> {
        if self.recording.settings.plain {
            return Vec::new();
        }
        let mut members = BTreeMap::<EventId, Vec<usize>>::new();
        for &index in self.lanes(track).flat_map(|lane| &lane.series) {
            let series = &self.rows.series[index];
            let event = self.recording.events.get(series.event);
            let is_other =
                !self.choice.has(series.event) && event.tally.has_frames && !event.is_wait_time;
            if is_other && series.rows.iter().any(|row| row.stack != StackId::EMPTY) {
                members.entry(series.event).or_default().push(index);
            }
        }
        let extra = |title: &str, shows, threads| Track {
            name: format!("{} [{title}]", track.name),
            process_name: track.process_name.clone(),
            is_main: false,
            shows,
            threads,
            ..*track
        };
        let events = members.into_iter().map(|(event, series)| {
            extra(self.recording.events.get(event).title(), Shows::Series(series), Vec::new())
        });
        let has_waits = self.lanes(track).any(|lane| self.waits(lane).next().is_some());
        let waits = has_waits && !self.waits_join_samples();
        events.chain(waits.then(|| extra("Off CPU", Shows::Waits, track.threads.clone()))).collect()
    }
}
