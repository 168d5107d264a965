//! The kept samples of one event on one thread, in little memory.
//!
//! The samples of a clock or a tracepoint mostly differ only in their time, stack and CPU. The rest
//! of a row is therefore stored once for each run of rows that have it in common (run-length
//! encoding). A row then takes 16 bytes. One that starts a run takes 40, as with `cycles`, where each
//! sample has another period.

use crate::model::StackId;

/// A CPU's number that may not have been printed, in half the room of an `Option`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cpu(u32);

/// A sample that is kept. It also stands for the samples that were dropped right before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub time: u64,
    /// For CPU time and traces, the periods of all its samples; otherwise its own period.
    pub period: u64,
    /// The weight of all its samples.
    pub weight: u64,
    pub stack: StackId,
    pub cpu: Cpu,
    pub sample_count: u32,
    pub(super) survival_level: u8,
}

#[derive(Default)]
pub struct RowList {
    /// One for each row.
    places: Vec<Place>,
    runs: Vec<Run>,
}

/// When and where a sample was taken.
struct Place {
    time: u64,
    stack: StackId,
    cpu: Cpu,
}

/// What `length` consecutive rows have in common.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    period: u64,
    weight: u64,
    sample_count: u32,
    survival_level: u8,
    length: u16,
}

impl Cpu {
    pub(super) fn new(cpu: Option<u32>) -> Self {
        Self(cpu.unwrap_or(u32::MAX))
    }

    pub fn get(self) -> Option<u32> {
        if self.0 == u32::MAX { None } else { Some(self.0) }
    }
}

impl Run {
    fn row(&self, &Place { time, stack, cpu }: &Place) -> Row {
        let &Self { period, weight, sample_count, survival_level, .. } = self;
        Row { time, period, weight, stack, cpu, sample_count, survival_level }
    }
}

impl RowList {
    #[inline]
    pub(super) fn push(&mut self, row: Row) {
        let Row { time, period, weight, stack, cpu, sample_count, survival_level } = row;
        self.places.push(Place { time, stack, cpu });
        let run = Run { period, weight, sample_count, survival_level, length: 1 };
        match self.runs.last_mut() {
            Some(last) if last.length < u16::MAX && (Run { length: 1, ..*last }) == run => {
                last.length += 1;
            }
            _ => self.runs.push(run),
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Row> {
        let runs = self.runs.iter().flat_map(|run| std::iter::repeat_n(run, run.length.into()));
        runs.zip(&self.places).map(|(run, place)| run.row(place))
    }

    pub(super) fn last(&self) -> Option<Row> {
        Some(self.runs.last()?.row(self.places.last()?))
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.places.shrink_to_fit();
        self.runs.shrink_to_fit();
    }

    pub(super) fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        self.places.iter_mut().map(|place| &mut place.stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_as_they_were_in_runs_of_any_length() {
        let row = |time: u64| Row {
            time,
            period: if time < 9 { time / 2 } else { 1000 },
            weight: u64::from(time == 12),
            stack: StackId::from(time as usize % 7),
            cpu: Cpu::new(Some(time as u32 % 3)),
            sample_count: 1 + u32::from(time == 15),
            survival_level: u8::from(time == 18),
        };
        let mut list = RowList::default();
        (0..200_000).map(row).for_each(|row| list.push(row));
        assert!(list.iter().eq((0..200_000).map(row)));
        assert_eq!((list.last(), list.runs.len()), (Some(row(199_999)), 15));
    }
}
