//! Gives one name to code that each of several merged recordings names differently.

use super::frame::FrameId;
use super::tables::Stacks;
use crate::symbols::{without_random_part, without_run_numbers};

impl Stacks {
    /// Removes from all names what is new in each run of a program, such as the address in a Java
    /// lambda's name. Two hosts then have one row for that lambda, and not one each.
    ///
    /// The ids of frames and stacks stay valid. Two frames may now be equal, but a function has
    /// several frames anyway, and results are added up by function.
    pub fn remove_run_numbers(&mut self) {
        for frame in (0..self.frame_count()).map(FrameId::from) {
            let symbol = self.symbol(frame);
            let library = without_random_part(symbol.library);
            let name = without_run_numbers(symbol.name);
            if name == symbol.name && library == symbol.library {
                continue;
            }
            // A frame without a symbol is named after its library.
            let name = name.replace(symbol.library, &library);
            let library = library.into_owned();
            self.rename(frame, &name, &library);
        }
    }
}
