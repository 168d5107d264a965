//! Frames in a form that is cheap to pass on: an address, and a number for the names.

use std::sync::atomic::{AtomicU64, Ordering};

use super::grammar::location::{Location, Shape};
use super::record::Frame;
use crate::intern::{Texts, index_type};

index_type! {
    /// A symbol with its dso, in [`Names`].
    NameId
}

/// One frame of one sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub address: u64,
    pub name: NameId,
    pub inlined: bool,
    /// Whether this is the function's first instruction, if offsets were printed.
    pub at_entry: Option<bool>,
    pub(super) has_dso: bool,
    pub(super) shape: Shape,
}

/// The symbols and dsos of the input, each pair stored once.
pub struct Names {
    /// The symbol's length, whether the address is in the kernel's half, the symbol, the dso.
    texts: Texts,
    key: Vec<u8>,
    edition: u64,
}

impl Default for Names {
    fn default() -> Self {
        static EDITIONS: AtomicU64 = AtomicU64::new(1);
        let edition = EDITIONS.fetch_add(1, Ordering::Relaxed);
        Self { texts: Texts::default(), key: Vec::new(), edition }
    }
}

impl Names {
    /// Differs between any two tables, so that what was learnt about a [`NameId`] is not applied
    /// to another table's.
    pub fn edition(&self) -> u64 {
        self.edition
    }

    pub(super) fn site(&mut self, location: Location<'_>, shape: Shape) -> Site {
        let Location { address, symbol, offset, dso, inlined } = location;
        self.key.clear();
        self.key.extend_from_slice(&(symbol.len() as u32).to_le_bytes());
        // Where the dso does not tell, the address decides between kernel and user code.
        self.key.push((address >> 63) as u8);
        self.key.extend_from_slice(symbol);
        self.key.extend_from_slice(dso);
        let name = self.texts.intern(&self.key).into();
        let at_entry = offset.map(|offset| offset == 0);
        Site { address, name, inlined, at_entry, has_dso: !dso.is_empty(), shape }
    }

    pub fn frame(&self, site: Site) -> Frame<'_> {
        let (prefix, text) = self.texts.get(site.name.index()).split_at(5);
        let length = u32::from_le_bytes([prefix[0], prefix[1], prefix[2], prefix[3]]);
        let (symbol, dso) = text.split_at(length as usize);
        Frame {
            address: site.address,
            symbol: Some(symbol).filter(|symbol| !symbol.is_empty()),
            dso: Some(dso).filter(|&dso| !dso.is_empty() && dso != b"[unknown]"),
            inlined: site.inlined,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.texts.size()
    }

    /// Forgets all names but those of `sites`, and renumbers these.
    pub(super) fn retain<'a>(&mut self, sites: impl Iterator<Item = &'a mut Site>) {
        let old = std::mem::take(self);
        for site in sites {
            site.name = self.texts.intern(old.texts.get(site.name.index())).into();
        }
    }
}
