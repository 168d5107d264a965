//! The two sides of a comparison, and a value for each.

use std::ops::{Index, IndexMut};

use crate::analysis::tree::Amount;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Old,
    New,
}

/// One value for OLD and one for NEW.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BySide<T> {
    pub old: T,
    pub new: T,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];
}

impl<T> BySide<T> {
    pub fn from_fn(mut value: impl FnMut(Side) -> T) -> Self {
        Self { old: value(Side::Old), new: value(Side::New) }
    }

    pub fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> BySide<U> {
        BySide { old: convert(&self.old), new: convert(&self.new) }
    }
}

impl BySide<f64> {
    pub fn change(self) -> f64 {
        self.new - self.old
    }

    pub fn midpoint(self) -> f64 {
        self.old.midpoint(self.new)
    }

    /// The change as a fraction of the midpoint: from -2 for what is gone to 2 for what is new.
    pub fn relative_change(self) -> f64 {
        if self.midpoint() > 0.0 { self.change() / self.midpoint() } else { 0.0 }
    }
}

impl Amount for BySide<f64> {
    fn plus(self, other: Self) -> Self {
        Self { old: self.old + other.old, new: self.new + other.new }
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}
