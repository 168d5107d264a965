//! Maps the indices of a shared table to those of one track after another.

/// The numbers of each track are stored above those of the track before, so that moving on to the
/// next track costs nothing.
pub struct Renumbering {
    stored: Vec<u32>,
    /// What is stored for the current track's number 0, and for its next unused number.
    start: u32,
    end: u32,
}

impl Renumbering {
    pub fn new(size: usize) -> Self {
        Self { stored: vec![0; size], start: 1, end: 1 }
    }

    pub fn get(&self, shared: usize) -> Option<u32> {
        self.stored[shared].checked_sub(self.start)
    }

    /// `local` must be above all earlier numbers of this track.
    pub fn set(&mut self, shared: usize, local: u32) -> u32 {
        self.stored[shared] = self.start + local;
        self.end = self.start + local + 1;
        local
    }

    /// Forgets all numbers.
    pub fn reset(&mut self) {
        self.start = self.end;
        if self.start > u32::MAX / 2 {
            *self = Self::new(self.stored.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_outlasts_its_track() {
        let mut numbers = Renumbering::new(2);
        for local in [0, 7, u32::MAX / 2 - 1, u32::MAX / 2 - 1, 3] {
            assert_eq!([numbers.get(0), numbers.get(1)], [None, None]);
            numbers.set(1, local);
            assert_eq!([numbers.get(0), numbers.get(1)], [None, Some(local)]);
            numbers.reset();
        }
    }
}
