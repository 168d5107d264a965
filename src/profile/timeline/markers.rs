//! A track's markers.

use super::tracks::Shows;
use super::{Timeline, Track};
use crate::profile::rows::{NO_CPU, Series};
use crate::profile::{EventId, Fields, Notice, StackId, Wait, WaitEnd};

pub struct MarkerRow<'a> {
    pub start: u64,
    /// `None` for an instant.
    pub end: Option<u64>,
    pub stack: StackId,
    pub what: Mark<'a>,
}

pub enum Mark<'a> {
    Event {
        event: EventId,
        syscall: Option<i32>,
        cpu: Option<u32>,
        period: Option<u64>,
        /// The event's own, and those of its exit.
        fields: [Fields<'a>; 2],
    },
    Wait(&'a Wait),
    Notice(&'a Notice),
}

impl<'a> Timeline<'a> {
    /// Whether the samples of `event` appear as markers.
    pub fn is_marked(&self, id: EventId) -> bool {
        let event = self.recording.events.get(id);
        event.is_tracepoint || !(self.choice.has(id) || event.is_wait_time || event.tally.is_trace)
    }

    /// Sorted by start.
    pub fn markers(&self, track: &Track) -> Vec<MarkerRow<'a>> {
        let mut markers = Vec::new();
        for lane in self.lanes(track).filter(|_| track.shows == Shows::Threads) {
            for series in self.series(lane).filter(|series| self.is_marked(series.event)) {
                self.add_events(series, &mut markers);
            }
            let mut unplaced_end = 0_u64;
            markers.extend(self.waits(lane).map(|(wait, _)| {
                let mut start = self.since_start(wait.start);
                if wait.ending == WaitEnd::Unplaced {
                    start = unplaced_end;
                    unplaced_end = start.saturating_add(wait.length());
                }
                let end = Some(start.saturating_add(wait.length()));
                MarkerRow { start, end, stack: wait.stack, what: Mark::Wait(wait) }
            }));
            markers.extend(lane.notices.iter().map(|(time, notice, _)| MarkerRow {
                start: self.since_start(*time),
                end: None,
                stack: StackId::EMPTY,
                what: Mark::Notice(notice),
            }));
        }
        markers.sort_by_key(|marker| marker.start);
        markers
    }

    fn add_events(&self, series: &'a Series, markers: &mut Vec<MarkerRow<'a>>) {
        let event = self.recording.events.get(series.event);
        let mark = |syscall, cpu, period, fields| Mark::Event {
            event: series.event,
            syscall,
            cpu: Some(cpu).filter(|&cpu| cpu != NO_CPU),
            period: event.tally.periods.and(Some(period)),
            fields,
        };
        if event.has_markers {
            markers.extend(series.markers().map(|(marker, fields)| MarkerRow {
                start: self.place(event, marker.start),
                end: marker.end.map(|end| self.place(event, end)),
                stack: marker.stack,
                what: mark(marker.syscall, marker.cpu, marker.period, fields),
            }));
        } else {
            let samples_in_period =
                |stands_for| if event.is_clock { u64::from(stands_for) } else { 1 };
            markers.extend(series.rows.iter().map(|row| MarkerRow {
                start: self.place(event, row.time),
                end: None,
                stack: row.stack,
                what: mark(
                    None,
                    row.cpu,
                    row.period / samples_in_period(row.stands_for),
                    Default::default(),
                ),
            }));
        }
    }
}
