//! Gathers a track's markers: its events, calls, waits, stalls and lost samples.

use super::axis::TimeAxis;
use super::profile_data::{ProfileData, TrackKind};
use super::tracks::Track;
use crate::model::{EventId, StackId, Stall, Syscall, Wait};
use crate::record::Fields;
use crate::store::{DataLoss, Series};

/// One marker.
pub struct MarkerRow<'a> {
    pub start: u64,
    /// `None` for an instant.
    pub end: Option<u64>,
    pub stack: StackId,
    pub payload: MarkerPayload<'a>,
}

/// What a marker is about.
#[derive(Clone, Copy)]
pub enum MarkerPayload<'a> {
    Event {
        event: EventId,
        syscall: Option<Syscall>,
        cpu: Option<u32>,
        period: Option<u64>,
        /// The event's own fields, and those of its exit.
        fields: [Fields<'a>; 2],
    },
    Wait {
        wait: &'a Wait,
        /// The waker's stack, up to the function that woke the thread. `None` for an interrupt,
        /// whose stack is that of whichever thread it found.
        woken_from: Option<StackId>,
    },
    Stall(&'a Stall),
    DataLoss(&'a DataLoss),
}

pub fn of_track<'a>(data: &ProfileData<'a>, axis: &TimeAxis, track: &Track) -> Vec<MarkerRow<'a>> {
    let mut markers = Vec::new();
    if track.kind != TrackKind::Main || track.is_total {
        return markers;
    }
    // A server has millions of waits, and is woken from a few stacks.
    let mut causes = foldhash::HashMap::default();
    let mut cause_of = |stack| {
        *causes.entry(stack).or_insert_with(|| data.recording.stacks.causing_function(stack))
    };
    for &thread in &track.threads {
        for series in data.series(thread).filter(|series| data.is_marked(series.event)) {
            add_events(data, axis, series, &mut markers);
        }
        // Waits without a time are laid end to end from the start.
        let mut untimed_end = 0_u64;
        markers.extend(data.waits(thread).map(|wait| {
            let start = if wait.is_timed() { axis.since_start(wait.start) } else { untimed_end };
            let end = start.saturating_add(wait.length());
            if !wait.is_timed() {
                untimed_end = end;
            }
            let by_thread = wait.woken.filter(|wakeup| wakeup.waker.is_some());
            let woken_from = by_thread.and_then(|wakeup| cause_of(wakeup.stack));
            MarkerRow {
                start,
                end: Some(end),
                stack: wait.stack,
                payload: MarkerPayload::Wait { wait, woken_from },
            }
        }));
        let losses = data.rows.threads.get(thread).into_iter().flat_map(|rows| &rows.losses);
        markers.extend(losses.map(|(time, loss, _)| MarkerRow {
            start: axis.since_start(*time),
            end: None,
            stack: StackId::EMPTY,
            payload: MarkerPayload::DataLoss(loss),
        }));
    }
    // A stall is marked once on each track that has one of its threads.
    let threads: foldhash::HashSet<_> = track.threads.iter().collect();
    let is_here = |stall: &&Stall| stall.threads.iter().any(|thread| threads.contains(thread));
    markers.extend(data.recording.stalls.iter().filter(is_here).map(|stall| MarkerRow {
        start: axis.since_start(stall.start),
        // A stall can reach beyond `--time`.
        end: Some(axis.since_start(stall.end).min(axis.end)),
        stack: stall.wait.map_or(StackId::EMPTY, |wait| wait.stack),
        payload: MarkerPayload::Stall(stall),
    }));
    markers.sort_by_key(|marker| marker.start);
    markers
}

fn add_events<'a>(
    data: &ProfileData<'a>,
    axis: &TimeAxis,
    series: &'a Series,
    markers: &mut Vec<MarkerRow<'a>>,
) {
    let event = data.event_of(series);
    let payload = |syscall, cpu, period, fields| MarkerPayload::Event {
        event: series.event,
        syscall,
        cpu,
        period: event.stats.periods.and(Some(period)),
        fields,
    };
    if event.has_markers {
        markers.extend(series.markers().map(|(marker, fields)| MarkerRow {
            start: axis.sample_time(event, marker.start),
            end: marker.end().map(|end| axis.sample_time(event, end)),
            stack: marker.stack,
            payload: payload(marker.syscall, marker.cpu.get(), marker.period, fields),
        }));
        return;
    }
    // The store keeps no markers for an event without fields, because its rows hold all there is.
    markers.extend(series.rows.iter().map(|row| {
        // After thinning, a row of CPU time holds the periods of all the samples that it stands for.
        let summed_periods = if event.kind.measures_cpu_time() { row.sample_count } else { 1 };
        let period = row.period / u64::from(summed_periods);
        let payload = payload(None, row.cpu.get(), period, Default::default());
        MarkerRow { start: axis.sample_time(event, row.time), end: None, stack: row.stack, payload }
    }));
}
