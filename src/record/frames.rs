//! Frames in a form that is cheap to pass on: an address, and a number for the names.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::intern::{Texts, index_type};
use crate::text::lossy;

index_type! {
    /// A symbol with its dso, in [`SymbolTable`].
    SymbolId
}

/// One frame of a stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// A virtual address or an offset into the file, depending on perf's version.
    pub address: u64,
    /// The function, without its offset; `None` if unknown.
    pub symbol: Option<&'a [u8]>,
    /// The program or library; `None` if unknown, and for most inlined frames.
    pub dso: Option<&'a [u8]>,
    /// Whether the function was inlined into the next frame's.
    pub inlined: bool,
    /// How many bytes into its symbol the address lies. `None` if that was not printed, or is
    /// 128 MiB or more, as happens when perf has the wrong start for a symbol.
    pub offset: Option<u64>,
    /// The source file. perf prints it with `-F +srcline`, on a line of its own.
    pub file: Option<&'a [u8]>,
    /// The line in `file`, counted from 1.
    pub line: Option<u32>,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(location: Location<'a>, source: Option<SourceLine<'a>>) -> Self {
        let Location { address, symbol, offset, dso, inlined } = location;
        Self {
            address,
            symbol: Some(symbol).filter(|symbol| !symbol.is_empty()),
            dso: Some(dso).filter(|&dso| !matches!(dso, b"" | b"[unknown]" | b"()")),
            inlined,
            offset: offset.filter(|&offset| offset < OFFSET_LIMIT),
            file: source.map(|source| source.file),
            line: source.and_then(|source| source.line),
        }
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("address", &format_args!("{:#x}", self.address))
            .field("symbol", &self.symbol.map(lossy))
            .field("dso", &self.dso.map(lossy))
            .field("inlined", &self.inlined)
            .field("offset", &self.offset)
            .field("file", &self.file.map(lossy))
            .field("line", &self.line)
            .finish()
    }
}

/// A frame whose names are in a [`SymbolTable`]. It is copied for every line of a call chain, so it
/// is kept to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RawFrame {
    pub address: u64,
    pub symbol: SymbolId,
    /// The low [`FLAG_BITS`] bits are flags, and the others are the offset into the symbol.
    details: u32,
}

const INLINED: u32 = 1;
const HAS_DSO: u32 = 1 << 1;
const HAS_OFFSET: u32 = 1 << 2;
const IP_ONLY: u32 = 1 << 3;
const MAYBE_TEXT: u32 = 1 << 4;
const FLAG_BITS: u32 = 5;

/// Larger offsets are stored as this one. No function is 128 MiB long, so they are nonsense.
const OFFSET_LIMIT: u64 = (u32::MAX >> FLAG_BITS) as u64;

impl RawFrame {
    /// `symbol` must stand for the names of `location`.
    pub fn new(location: Location<'_>, symbol: SymbolId, line_kind: FrameLineKind) -> Self {
        let offset = location.offset.unwrap_or(0).min(OFFSET_LIMIT) as u32;
        let flags = [
            (INLINED, location.inlined),
            (HAS_DSO, !location.dso.is_empty()),
            (HAS_OFFSET, location.offset.is_some()),
            (IP_ONLY, line_kind == FrameLineKind::IpOnly),
            (MAYBE_TEXT, line_kind == FrameLineKind::MaybeText),
        ];
        let flags: u32 = flags.iter().map(|&(flag, is_set)| flag * u32::from(is_set)).sum();
        Self { address: location.address, symbol, details: offset << FLAG_BITS | flags }
    }

    /// How far the address lies into its symbol, if that was printed.
    pub fn offset(self) -> Option<u32> {
        if self.has(HAS_OFFSET) { Some(self.details >> FLAG_BITS) } else { None }
    }

    pub fn is_inlined(self) -> bool {
        self.has(INLINED)
    }

    pub fn mark_inlined_if(&mut self, is_inlined: bool) {
        self.details |= INLINED * u32::from(is_inlined);
    }

    pub fn has_dso(self) -> bool {
        self.has(HAS_DSO)
    }

    pub fn line_kind(self) -> FrameLineKind {
        match (self.has(MAYBE_TEXT), self.has(IP_ONLY)) {
            (true, _) => FrameLineKind::MaybeText,
            (_, true) => FrameLineKind::IpOnly,
            _ => FrameLineKind::Callchain,
        }
    }

    fn has(self, flag: u32) -> bool {
        self.details & flag != 0
    }
}

/// Where in the source a frame is, as `-F +srcline` prints it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceLine<'a> {
    pub file: &'a [u8],
    /// Counted from 1; `None` if only the file is known.
    pub line: Option<u32>,
}

/// The symbols and dsos of the input, each pair stored once.
pub struct SymbolTable {
    /// Each is a [`Prefix`], then the symbol, the dso, the source file and any declaration.
    texts: Texts,
    /// Room to put one such text together.
    key: Vec<u8>,
    table_id: u64,
}

/// The lengths of the symbol and the dso, the line, and the length of the source file. The last is
/// doubled, and its low bit says whether the address is in the kernel's half.
type Prefix = [[u8; 4]; 4];

impl Default for SymbolTable {
    fn default() -> Self {
        static TABLE_IDS: AtomicU64 = AtomicU64::new(1);
        let table_id = TABLE_IDS.fetch_add(1, Ordering::Relaxed);
        Self { texts: Texts::default(), key: Vec::new(), table_id }
    }
}

impl SymbolTable {
    /// Differs between any two tables, so that what was learnt about a [`SymbolId`] is not applied
    /// to another table's.
    pub fn table_id(&self) -> u64 {
        self.table_id
    }

    /// Stores the names of `location`.
    pub fn raw_frame(&mut self, location: Location<'_>, line_kind: FrameLineKind) -> RawFrame {
        write_key(&mut self.key, location.address, location.symbol, location.dso, None);
        RawFrame::new(location, self.texts.intern(&self.key).into(), line_kind)
    }

    /// The same frame with its source line, which is part of what its id stands for.
    pub fn with_source_line(&mut self, raw: RawFrame, source: SourceLine<'_>) -> RawFrame {
        let (symbol, dso, _) = read_key(self.texts.get(raw.symbol.index()));
        write_key(&mut self.key, raw.address, symbol, dso, Some(source));
        RawFrame { symbol: self.texts.intern(&self.key).into(), ..raw }
    }

    /// Stores a frame with all that debug information says about it.
    #[cfg(feature = "cli")]
    pub fn described_frame(
        &mut self,
        location: Location<'_>,
        line_kind: FrameLineKind,
        source: Option<SourceLine<'_>>,
        declaration: Option<Declaration<'_>>,
    ) -> RawFrame {
        write_key(&mut self.key, location.address, location.symbol, location.dso, source);
        if let Some(declaration) = declaration {
            declaration.encode(&mut self.key);
        }
        RawFrame::new(location, self.texts.intern(&self.key).into(), line_kind)
    }

    /// Stores the names that `raw` has in `other`.
    fn copy_from(&mut self, other: &Self, raw: RawFrame) -> RawFrame {
        RawFrame { symbol: self.texts.intern(other.texts.get(raw.symbol.index())).into(), ..raw }
    }

    /// Looks up the names of `raw`.
    pub fn frame(&self, raw: RawFrame) -> Frame<'_> {
        let (symbol, dso, source) = read_key(self.texts.get(raw.symbol.index()));
        let (offset, inlined) = (raw.offset().map(u64::from), raw.is_inlined());
        Frame::new(Location { address: raw.address, symbol, offset, dso, inlined }, source)
    }

    /// The file and line of `raw`, if they are known.
    pub fn source_line(&self, raw: RawFrame) -> Option<SourceLine<'_>> {
        read_key(self.texts.get(raw.symbol.index())).2
    }

    /// Where the function of `raw` is declared, if debug information told that.
    pub fn declaration(&self, raw: RawFrame) -> Option<Declaration<'_>> {
        let key = self.texts.get(raw.symbol.index());
        let (symbol, dso, source) = read_key(key);
        let file = source.map_or(&[][..], |source| source.file);
        Declaration::decode(&key[size_of::<Prefix>() + symbol.len() + dso.len() + file.len()..])
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        self.texts.size()
    }

    /// Forgets all names but those of `frames`, and renumbers these.
    pub fn retain<'a>(&mut self, frames: impl Iterator<Item = &'a mut RawFrame>) {
        let old = std::mem::take(self);
        for raw in frames {
            *raw = self.copy_from(&old, *raw);
        }
    }
}

/// Replaces `key` with the text under which a frame's names are stored.
fn write_key(
    key: &mut Vec<u8>,
    address: u64,
    symbol: &[u8],
    dso: &[u8],
    source: Option<SourceLine<'_>>,
) {
    let SourceLine { file, line } = source.unwrap_or(SourceLine { file: b"", line: None });
    // Where the dso does not tell, the address decides between kernel and user code.
    let is_high = (address >> 63) as u32;
    let last = (file.len() as u32) << 1 | is_high;
    let prefix: Prefix =
        [symbol.len() as u32, dso.len() as u32, line.unwrap_or(0), last].map(u32::to_le_bytes);
    key.clear();
    for part in [prefix.as_flattened(), symbol, dso, file] {
        key.extend_from_slice(part);
    }
}

/// The symbol, the dso and the source line.
fn read_key(key: &[u8]) -> (&[u8], &[u8], Option<SourceLine<'_>>) {
    let (prefix, text) = key.split_at(size_of::<Prefix>());
    let number = |index: usize| u32::from_le_bytes(prefix.as_chunks().0[index]);
    let (symbol, rest) = text.split_at(number(0) as usize);
    let (dso, rest) = rest.split_at(number(1) as usize);
    let file = &rest[..(number(3) >> 1) as usize];
    let line = Some(number(2)).filter(|&line| line > 0);
    (symbol, dso, if file.is_empty() { None } else { Some(SourceLine { file, line }) })
}

/// `ADDRESS SYMBOL[+0xOFFSET] (DSO)`, split into its parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location<'a> {
    pub address: u64,
    /// Empty when unknown or not printed.
    pub symbol: &'a [u8],
    pub offset: Option<u64>,
    /// Empty when not printed, and `()` where old perf printed an empty one.
    pub dso: &'a [u8],
    pub inlined: bool,
}

/// How a line holds its location.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameLineKind {
    /// A frame of a call chain.
    Callchain,
    /// A sample of its own, if nothing but locations was printed (`-F ip,sym`).
    IpOnly,
    /// A frame that lost its indent, or prose such as `add more memory`.
    MaybeText,
}

/// Where a function is declared, for one that may share its name with another in its library: a
/// static function, a lambda, or an inlined function that has only a short name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// Empty for an external function of C. There is only one of these for each name, but it must
    /// not be taken for a static one.
    pub file: &'a str,
    /// 0 where the file is enough, as in C.
    pub line: u32,
    pub column: u32,
    /// GCC gives a C++ function of internal linkage no mangled name where it is inlined, so it has
    /// two names: `mill::weigh` there, and `mill::weigh(int)` where it is called. This is the first,
    /// for both. It is empty for all other functions.
    pub inlined_name: &'a str,
}

impl<'a> Declaration<'a> {
    #[cfg(feature = "cli")]
    pub(super) fn encode(self, bytes: &mut Vec<u8>) {
        for number in [self.line, self.column, self.file.len() as u32] {
            bytes.extend(number.to_le_bytes());
        }
        bytes.extend_from_slice(self.file.as_bytes());
        bytes.extend_from_slice(self.inlined_name.as_bytes());
    }

    /// The reverse of `encode`. No bytes mean no declaration.
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (numbers, text) = bytes.split_at_checked(12)?;
        let number = |index: usize| u32::from_le_bytes(numbers.as_chunks().0[index]);
        let (file, inlined_name) =
            str::from_utf8(text).ok()?.split_at_checked(number(2) as usize)?;
        Some(Self { file, line: number(0), column: number(1), inlined_name })
    }
}
