//! An ELF file, of which only the needed sections are read.
//!
//! The file is read and not mapped: a mapped file that a linker truncates would kill the process.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::iter::repeat_n;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{Reader, RunTimeEndian};
use object::elf::SHF_EXECINSTR;
use object::{
    CompressedData, CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache,
    RelocationKind, RelocationTarget, SectionFlags, SectionIndex,
};

use super::problem::{FileProblem, Toolchain};
use super::ranges::RangeMap;
use crate::scan::{find, hex};

/// The bytes of a section.
pub type Bytes = gimli::EndianArcSlice<RunTimeEndian>;

/// The addresses of a file's sections of code. DWARF for any other address is that of a function
/// which the linker dropped.
pub type CodeRanges = RangeMap<()>;

pub type Headers<'a> = object::File<'a, &'a ReadCache<File>>;

impl From<object::Error> for FileProblem {
    fn from(_: object::Error) -> Self {
        Self::Damaged
    }
}

impl From<gimli::Error> for FileProblem {
    fn from(_: gimli::Error) -> Self {
        Self::Damaged
    }
}

/// A build-id, or the checksum of a supplementary file, in hex as perf prints it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildId(String);

impl BuildId {
    fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// An id from a perf.data, which has zeros for a file that perf could not read.
    pub fn recorded(bytes: &[u8]) -> Option<Self> {
        bytes.iter().any(|&byte| byte != 0).then(|| Self::from_bytes(bytes))
    }

    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        let is_id = hex.len() > 2 && hex.iter().all(u8::is_ascii_hexdigit);
        if is_id { Some(Self(String::from_utf8_lossy(hex).into())) } else { None }
    }

    /// Old versions of perf pad a short id with zeros, and all cut a long one at 20 bytes.
    pub fn matches(&self, other: &Self) -> bool {
        self.significant() == other.significant()
    }

    /// False only if the running kernel is known to have another id.
    pub fn may_be_running_kernel(&self) -> bool {
        let notes = std::fs::read("/sys/kernel/notes");
        notes.map_or(true, |notes| Self::from_bytes(&notes).0.contains(self.significant()))
    }

    fn significant(&self) -> &str {
        self.0[..self.0.len().min(40)].trim_end_matches('0')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `.build-id/XX/REST`, where both perf's cache and the system's keep a build's files.
    pub fn cache_entry(&self) -> String {
        let (first, rest) = self.0.split_at(self.0.len().min(2));
        format!(".build-id/{first}/{rest}")
    }
}

/// Where a file's code lies in it, and at which addresses its symbols and DWARF have that code.
pub struct CodeLayout {
    /// The address of each section of code, by its offsets in the file.
    sections: RangeMap<u64>,
    pub is_64_bit: bool,
}

impl CodeLayout {
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (offsets, address) = self.sections.at(offset).next()?;
        address.checked_add(offset - offsets.start)
    }
}

pub struct Elf {
    pub path: PathBuf,
    pub build_id: Option<BuildId>,
    file: File,
    headers: ReadCache<File>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, FileProblem> {
        // Opening a FIFO would wait for a writer.
        if !path.is_file() {
            return Err(FileProblem::Missing);
        }
        Self::new(path, File::open(path).map_err(|_| FileProblem::Missing)?)
    }

    /// The vDSO that the running kernel has mapped into this process.
    pub fn own_vdso() -> Result<Self, FileProblem> {
        Self::written_by(|file| {
            let maps = std::fs::read("/proc/self/maps").ok()?;
            let line = maps.split(|&byte| byte == b'\n').find(|line| line.ends_with(b"[vdso]"))?;
            let (rest, start) = hex(line).ok()?;
            let (_, end) = hex(rest.strip_prefix(b"-")?).ok()?;
            let mut bytes = vec![0; (end - start) as usize];
            File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, start).ok()?;
            file.write_all(&bytes).ok()
        })
    }

    /// The small file of symbols that Fedora and others pack into a stripped program.
    pub fn mini_debug_info(&self) -> Result<Self, FileProblem> {
        let packed = self.section(".gnu_debugdata")?;
        if packed.is_empty() {
            return Err(FileProblem::Missing);
        }
        Self::written_by(|file| lzma_rs::xz_decompress(&mut packed.bytes(), file).ok())
    }

    /// A file that has no name, and that `write` fills.
    fn written_by(write: impl FnOnce(&mut File) -> Option<()>) -> Result<Self, FileProblem> {
        let mut file = tempfile::tempfile().map_err(|_| FileProblem::Missing)?;
        write(&mut file).ok_or(FileProblem::Missing)?;
        Self::new(Path::new(""), file)
    }

    fn new(path: &Path, file: File) -> Result<Self, FileProblem> {
        let headers = ReadCache::new(file.try_clone().map_err(|_| FileProblem::Missing)?);
        let build_id = Headers::parse(&headers)?.build_id()?.map(BuildId::from_bytes);
        Ok(Self { path: path.into(), build_id, file, headers })
    }

    pub fn headers(&self) -> object::Result<Headers<'_>> {
        Headers::parse(&self.headers)
    }

    pub fn is_build(&self, wanted: &BuildId) -> bool {
        self.build_id.as_ref().is_some_and(|id| id.matches(wanted))
    }

    /// Whether the file holds the bytes of this section.
    pub fn has_section(&self, name: &str) -> bool {
        self.headers().is_ok_and(|headers| find_section(&headers, name).is_some())
    }

    pub fn code_ranges(&self) -> Result<CodeRanges, FileProblem> {
        let headers = self.headers()?;
        let ranges = headers.sections().filter(is_code).map(|section| {
            let start = section_base(&headers, section.index()).wrapping_add(section.address());
            (start..start.saturating_add(section.size()), ())
        });
        Ok(RangeMap::new(ranges.collect()))
    }

    /// This fails for a separate debug file: its headers say where the code goes in memory, but not
    /// where it was in the program.
    pub fn code_layout(&self) -> Result<CodeLayout, FileProblem> {
        let headers = self.headers()?;
        let sections = headers.sections().filter(is_code).filter_map(|section| {
            let (mut offset, size) = section.file_range()?;
            // A kernel module is not mapped. Its loader copies `.text` to the module's start.
            if headers.kind() == ObjectKind::Relocatable {
                offset = if section.name() == Ok(".text") { 0 } else { return None };
            }
            let address = section_base(&headers, section.index()).wrapping_add(section.address());
            Some((offset..offset.saturating_add(size), address))
        });
        let sections = RangeMap::new(sections.collect());
        if sections.as_slice().is_empty() {
            return Err(FileProblem::Missing);
        }
        Ok(CodeLayout { sections, is_64_bit: headers.is_64() })
    }

    pub fn toolchain(&self) -> Toolchain {
        let has_section =
            |name| self.headers().is_ok_and(|all| all.section_by_name(name).is_some());
        if has_section(".go.buildinfo") || has_section(".gopclntab") {
            Toolchain::Go
        } else if self.section(".comment").is_ok_and(|text| find(&text, b"rustc version").is_some())
        {
            Toolchain::Rust
        } else {
            Toolchain::Other
        }
    }

    /// The name and the CRC of the separate debug file.
    pub fn debug_link(&self) -> Option<(&[u8], u32)> {
        self.headers().ok()?.gnu_debuglink().ok()?
    }

    pub fn crc(&self) -> io::Result<u32> {
        let mut file = &self.file;
        file.rewind()?;
        let mut summed = flate2::CrcReader::new(file);
        io::copy(&mut summed.by_ref(), &mut io::sink())?;
        Ok(summed.crc().sum())
    }

    /// The name and the id of the file to which dwz moved what several programs share.
    pub fn supplement_link(&self) -> Result<Option<(Vec<u8>, BuildId)>, FileProblem> {
        match self.headers()?.gnu_debugaltlink()? {
            Some((name, id)) => Ok(Some((name.into(), BuildId::from_bytes(id)))),
            None => self.debug_sup(),
        }
    }

    /// Whether this is the file that a [`Self::supplement_link`] with `id` means.
    pub fn is_supplement(&self, id: &BuildId) -> bool {
        let is_same = |(name, own): (Vec<u8>, BuildId)| name.is_empty() && own == *id;
        self.is_build(id) || self.debug_sup().ok().flatten().is_some_and(is_same)
    }

    /// DWARF 5's form of the link. Both files have it, and the supplement's has no name.
    fn debug_sup(&self) -> Result<Option<(Vec<u8>, BuildId)>, FileProblem> {
        let mut section = self.section(".debug_sup")?;
        if section.is_empty() {
            return Ok(None);
        }
        // The version, and whether this is the supplement.
        section.skip(3)?;
        let name = section.read_null_terminated_slice()?;
        let length = section.read_uleb128()?;
        Ok(Some((name.to_vec(), BuildId::from_bytes(&section.split(length as usize)?))))
    }

    /// A section of no bytes, in this file's byte order.
    pub fn empty_section(&self) -> Result<Bytes, FileProblem> {
        Ok(Bytes::new(Arc::default(), byte_order(&self.headers()?)))
    }

    /// The uncompressed bytes of a section. They are empty if the file has no such section.
    pub fn section(&self, name: &str) -> Result<Bytes, FileProblem> {
        match find_section(&self.headers()?, name) {
            Some(index) => self.section_at(index),
            None => self.empty_section(),
        }
    }

    pub fn section_at(&self, index: SectionIndex) -> Result<Bytes, FileProblem> {
        let headers = self.headers()?;
        let range = headers.section_by_index(index)?.compressed_file_range()?;
        if !is_plausible(range.uncompressed_size, range.compressed_size) {
            return Err(FileProblem::Damaged);
        }
        let mut bytes =
            self.read(range.offset, range.compressed_size).ok_or(FileProblem::Damaged)?;
        if range.format != CompressionFormat::None {
            let (format, uncompressed_size) = (range.format, range.uncompressed_size);
            bytes = CompressedData { format, data: &bytes, uncompressed_size }.decompress()?.into();
        }
        if headers.kind() == ObjectKind::Relocatable {
            relocate(&headers, index, Arc::make_mut(&mut bytes)).ok_or(FileProblem::Damaged)?;
        }
        Ok(Bytes::new(bytes, byte_order(&headers)))
    }

    fn read(&self, offset: u64, size: u64) -> Option<Arc<[u8]>> {
        if offset.checked_add(size)? > self.file.metadata().ok()?.len() {
            return None;
        }
        let mut bytes: Arc<[u8]> = repeat_n(0, size.try_into().ok()?).collect();
        self.file.read_exact_at(Arc::make_mut(&mut bytes), offset).ok()?;
        Some(bytes)
    }
}

/// Whether a section can be `size` bytes long, of which the file holds `stored`. Taking a damaged
/// header at its word would use up all memory, and end the process.
fn is_plausible(size: u64, stored: u64) -> bool {
    // DWARF is compressed to between a third and a tenth. Only small sections do much better.
    let has_usual_ratio = size <= (64 << 20).max(stored.saturating_mul(100));
    // The bytes are held twice for a moment.
    let fits_in_memory = || Vec::<u8>::new().try_reserve_exact((size + stored) as usize).is_ok();
    // The offsets into a section have 32 bits.
    size.max(stored) <= u32::MAX.into() && has_usual_ratio && fits_in_memory()
}

fn byte_order(headers: &Headers<'_>) -> RunTimeEndian {
    if headers.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

/// A `.debug_*` section that has bytes in this file. Old tools compress it as `.zdebug_*`.
fn find_section(headers: &Headers<'_>, name: &str) -> Option<SectionIndex> {
    let compressed = || headers.section_by_name(&name.replacen('.', ".z", 1));
    let section = headers.section_by_name(name).or_else(compressed)?;
    let (_, size) = section.file_range()?;
    if size > 0 { Some(section.index()) } else { None }
}

/// In a separate debug file a section of code has no bytes, so only its flags tell.
fn is_code<'a>(section: &impl ObjectSection<'a>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_EXECINSTR))
}

/// What to add to an address in the section `index`. In a kernel module all sections start at 0,
/// so each section of code is given a range of its own.
pub fn section_base(headers: &Headers<'_>, index: SectionIndex) -> u64 {
    let is_moved = headers.kind() == ObjectKind::Relocatable
        && headers.section_by_index(index).is_ok_and(|section| is_code(&section));
    let bits_for_each_section = if headers.is_64() { 32 } else { 24 };
    if is_moved { (index.0 as u64) << bits_for_each_section } else { 0 }
}

/// Fills in the addresses and offsets that a kernel module leaves to its loader.
fn relocate(headers: &Headers<'_>, index: SectionIndex, bytes: &mut [u8]) -> Option<()> {
    for (offset, relocation) in headers.section_by_index(index).ok()?.relocations() {
        // The other kinds are for the locations of variables.
        let (RelocationKind::Absolute, RelocationTarget::Symbol(symbol), size @ 1..=8) =
            (relocation.kind(), relocation.target(), usize::from(relocation.size() / 8))
        else {
            continue;
        };
        let symbol = headers.symbol_by_index(symbol).ok()?;
        let base = symbol.section_index().map_or(0, |index| section_base(headers, index));
        let mut value =
            base.wrapping_add(symbol.address()).wrapping_add_signed(relocation.addend());

        let place = bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..size)?;
        if relocation.has_implicit_addend() {
            let mut stored = gimli::EndianSlice::new(place, byte_order(headers));
            value = value.wrapping_add(stored.read_uint(size).ok()?);
        }
        place.copy_from_slice(&value.to_le_bytes()[..size]);
        if !headers.is_little_endian() {
            place.reverse();
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_ids_match_as_perf_stores_them() {
        let id = |hex: &str| BuildId::from_hex(hex.as_bytes()).unwrap();
        let (short, long) = ("0123456789abcdef", "ab".repeat(32));
        assert!(id(short).matches(&id(&format!("{short:0<40}"))));
        assert!(id(&long).matches(&id(&long[..40])));
        assert!(!id(short).matches(&id("0123456789abcdee")));
        assert_eq!(BuildId::from_hex(b"../../etc"), None);
    }
}
