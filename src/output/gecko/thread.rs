//! One track, as an element of `threads`.

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::ordered::map_in_order;
use super::tables::{FrameLocations, StackRow, Tables, Text};
use crate::model::StackId;
use crate::output::json::Prepared;
use crate::output::viewer::{
    MarkerData, MarkerNames, Schemas, marker_category, milliseconds, with_gaps,
};
use crate::timeline::{MarkerRow, Timeline, Track};

/// Twice the JSON that a row usually brings, with its share of the stacks and names.
pub const BYTES_PER_ROW: usize = 200;

// The viewer wants all of these keys, even where no row has the cell.
const SAMPLE_COLUMNS: &[&str] = &["stack", "time", "threadCPUDelta", "responsiveness"];
const MARKER_COLUMNS: &[&str] = &["name", "startTime", "endTime", "phase", "category", "data"];
const STACK_COLUMNS: &[&str] = &["prefix", "frame"];
const FRAME_COLUMNS: &[&str] =
    &["location", "category", "subcategory", "relevantForJS", "innerWindowID", "line", "column"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Thread<'a, M> {
    name: &'a str,
    process_name: &'a str,
    process_type: &'static str,
    pid: Id,
    tid: Id,
    register_time: f64,
    unregister_time: Option<f64>,
    samples: Table<Vec<(Option<u32>, f64, u64)>>,
    markers: Table<M>,
    stack_table: Table<&'a [StackRow]>,
    frame_table: Table<&'a [(u32, u8, u8)]>,
    string_table: &'a [Text<'a>],
}

/// The form of Gecko's tables: the names of the columns, and the rows as lists.
///
/// `{"schema": {"prefix": 0, "frame": 1}, "data": [[null, 0], [0, 1]]}`
///
/// A row may stop early; the viewer reads absent cells as null.
#[derive(Serialize)]
pub struct Table<R> {
    #[serde(serialize_with = "numbered")]
    pub schema: &'static [&'static str],
    pub data: R,
}

fn numbered<S: Serializer>(columns: &[&str], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(columns.iter().zip(0_u32..))
}

/// A pid or a tid.
#[derive(Serialize)]
#[serde(untagged)]
enum Id {
    Signed(i32),
    /// Under `--plain`, because Perfetto refuses a negative id.
    Unsigned(u32),
    /// See [`Track::process_id`].
    Reused(String),
}

/// A marker's stack is a profile of one sample.
#[derive(Serialize)]
struct MarkerStack {
    samples: Table<[[u32; 1]; 1]>,
}

/// What the tracks of one profile share.
pub struct ThreadWriter<'a> {
    pub timeline: &'a Timeline<'a>,
    pub schemas: &'a Schemas,
    pub locations: &'a FrameLocations<'a>,
}

impl<'a> ThreadWriter<'a> {
    /// Empty tables, which can serve one track after another.
    pub fn tables(&self) -> Tables<'a> {
        Tables::new(self.locations)
    }

    /// Fills `tables` with what `track` uses, and gives the track in a form that serde can write.
    /// Its markers are then turned into JSON on `jobs` threads.
    pub fn thread<'t>(
        &'a self,
        track: &'t Track,
        tables: &'t mut Tables<'a>,
        jobs: usize,
    ) -> impl Serialize + use<'a, 't> {
        tables.reset();
        let (rows, plain) = (self.timeline.rows(track), self.timeline.data.settings.plain);
        // Each gap adds up to two rows.
        let mut samples = Vec::with_capacity(rows.len() * 3);
        with_gaps(rows, track, self.timeline, |row, cpu_delta| {
            let stack = row.stack.map(|stack| tables.stack(stack, row.wait_frame));
            samples.push((stack, milliseconds(row.time), cpu_delta));
        });
        let markers = self.markers(track, tables, jobs);

        let id = |id: i32| if plain { Id::Unsigned(id as u32) } else { Id::Signed(id) };
        Thread {
            // This name makes a track its process's row.
            name: if track.is_main && !plain { "GeckoMain" } else { &track.name },
            process_name: &track.process_name,
            process_type: "default",
            pid: if track.pid_reuse > 0 && !plain {
                Id::Reused(track.process_id())
            } else {
                id(track.pid)
            },
            tid: id(track.tid),
            register_time: milliseconds(track.start),
            unregister_time: track.end.map(milliseconds),
            samples: Table { schema: SAMPLE_COLUMNS, data: samples },
            markers: Table { schema: MARKER_COLUMNS, data: markers },
            stack_table: Table { schema: STACK_COLUMNS, data: &tables.stacks },
            frame_table: Table { schema: FRAME_COLUMNS, data: &tables.frames.rows },
            string_table: &tables.frames.strings,
        }
    }

    fn markers(&'a self, track: &Track, tables: &mut Tables<'a>, jobs: usize) -> Markers<'a> {
        let recording = self.timeline.data.recording;
        let rows = self.timeline.markers(track);
        let mut names = MarkerNames::default();
        let numbers = rows.iter().map(|row| {
            let name = names.number(recording, row, |name| tables.frames.marker_name(name));
            (name, (row.stack != StackId::EMPTY).then(|| tables.stack(row.stack, None)))
        });
        Markers { writer: self, numbers: numbers.collect(), rows, jobs }
    }
}

/// The markers of one track. A server's one thread can have nearly all of a profile's.
struct Markers<'a> {
    writer: &'a ThreadWriter<'a>,
    rows: Vec<MarkerRow<'a>>,
    /// For each row, the numbers of its name and of its stack.
    numbers: Vec<(u32, Option<u32>)>,
    jobs: usize,
}

impl Markers<'_> {
    fn marker(&self, index: usize) -> impl Serialize {
        let (row, (name, stack)) = (&self.rows[index], self.numbers[index]);
        let (recording, schemas) = (self.writer.timeline.data.recording, self.writer.schemas);
        let stack = stack.map(|stack| {
            ("stack", MarkerStack { samples: Table { schema: &["stack"], data: [[stack]] } })
        });
        let data = MarkerData { recording, schemas, payload: row.payload, stack };
        // The phase is 0 for an instant, and 1 for an interval.
        let phase = u8::from(row.end.is_some());
        let category = marker_category(recording, row) as u8;
        (name, milliseconds(row.start), row.end.map(milliseconds), phase, category, data)
    }
}

impl Serialize for Markers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        /// So many markers are about 100 kB of JSON, which is worth handing to another thread.
        const RUN: usize = 512;
        let count = self.rows.len();
        if self.jobs == 1 {
            return serializer.collect_seq((0..count).map(|index| self.marker(index)));
        }
        let prepare = |run: usize| {
            let indices = run * RUN..count.min((run + 1) * RUN);
            Prepared::run_of(indices.map(|index| self.marker(index)), RUN * BYTES_PER_ROW)
        };
        map_in_order(
            count.div_ceil(RUN),
            self.jobs,
            || prepare,
            |runs| {
                let mut list = serializer.serialize_seq(None)?;
                for run in runs {
                    list.serialize_element(&run.map_err(S::Error::custom)?)?;
                }
                list.end()
            },
        )
    }
}
