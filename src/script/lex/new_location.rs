//! A frame line that a lexer has met for the first time, on its way to the reader.
//!
//! Most such lines are only a new address in a known function. The lexer therefore sends a hash of
//! the names along, by which the reader finds them without fetching their text from the lexer's core.
//! As in the [line cache](super::line_cache), the hash is long enough to stand for the text.
//! This saves 1 to 2% of the time on call chains.

use foldhash::HashMap;
use twox_hash::XxHash3_128;

use super::span::Span;
use crate::record::{FrameLineKind, Location, RawFrame, SymbolId, SymbolTable};

/// A [`Location`] whose names are spans of the block.
pub(super) struct NewLocation {
    nameless: Location<'static>,
    symbol: Span,
    dso: Span,
    kind: FrameLineKind,
    /// A hash of all that decides its [`SymbolId`].
    names_hash: u128,
}

/// The ids that the names have in one [`SymbolTable`].
#[derive(Default)]
pub struct KnownNames {
    table_id: u64,
    ids: HashMap<u128, SymbolId>,
}

impl NewLocation {
    pub fn new(location: Location<'_>, kind: FrameLineKind, block: &[u8]) -> Self {
        let Location { address, symbol, dso, .. } = location;
        Self {
            nameless: Location { symbol: &[], dso: &[], ..location },
            symbol: Span::of(symbol, block),
            dso: Span::of(dso, block),
            kind,
            // The address's top bit tells the kernel's code from the user's.
            names_hash: XxHash3_128::oneshot(symbol)
                ^ XxHash3_128::oneshot(dso).rotate_left(1)
                ^ u128::from(address >> 63),
        }
    }
}

impl KnownNames {
    /// Gives the same as [`SymbolTable::raw_frame`].
    pub(super) fn raw_frame(
        &mut self,
        new: &NewLocation,
        block: &[u8],
        symbols: &mut SymbolTable,
    ) -> RawFrame {
        if self.table_id != symbols.table_id() {
            *self = Self { table_id: symbols.table_id(), ..Self::default() };
        }
        let location =
            Location { symbol: new.symbol.get(block), dso: new.dso.get(block), ..new.nameless };
        let store_names = || symbols.raw_frame(location, new.kind).symbol;
        RawFrame::new(
            location,
            *self.ids.entry(new.names_hash).or_insert_with(store_names),
            new.kind,
        )
    }
}
