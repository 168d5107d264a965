//! Writes a perf.data by hand, for the cases that no recording on this machine can have.

/// The bits of `sample_type` that every event here has: the address, the ids, the time and the period.
const BASIC_FIELDS: u64 = 0x107;
pub const CALLCHAIN: u64 = 0x20;
pub const BRANCH_STACK: u64 = 0x800;

/// These stand in a call chain before the kernel's addresses, and before the user's.
pub const KERNEL: u64 = -128_i64 as u64;
pub const USER: u64 = -512_i64 as u64;

/// A pid that no running process is likely to have.
pub const PID: u32 = 4_194_303;

/// Where compiled code starts.
pub const JIT: u64 = 0x7000_0000;

/// The numbers of some features.
pub const BUILD_IDS: u64 = 2;
pub const HOST: u64 = 3;
pub const RELEASE: u64 = 4;

/// A recording of `cycles` in one process, called `app`.
#[derive(Clone)]
pub struct Writer {
    /// The words of the `perf_event_attr`.
    pub attr: [u64; 16],
    features: std::collections::BTreeMap<u64, Vec<u8>>,
    pub records: Vec<u8>,
    /// The time of the next record.
    pub time: u64,
}

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `text` with zeros after it, up to a multiple of 8 bytes.
fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 8 * 8 + 8, 0);
    bytes
}

fn record(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    let size = body.len() as u16 + 8;
    [&kind.to_le_bytes()[..], &misc.to_le_bytes(), &size.to_le_bytes(), body].concat()
}

const IDS: u64 = (PID as u64) << 32 | PID as u64;

impl Writer {
    /// A recording of this host and its kernel.
    pub fn new() -> Self {
        let mut attr = [0; 16];
        // These are the size, the period, the fields, and the flag `sample_id_all`.
        (attr[0], attr[2], attr[3], attr[5]) = (128 << 32, 1, BASIC_FIELDS | CALLCHAIN, 1 << 18);
        let mut writer =
            Self { attr, features: [].into(), records: Vec::new(), time: 1_000_000_000 };
        let uname = rustix::system::uname();
        writer.text(HOST, uname.nodename().to_str().unwrap());
        writer.text(RELEASE, uname.release().to_str().unwrap());
        writer.comm("app");
        writer
    }

    /// A recording that only perf can read, because it has branch stacks.
    pub fn for_perf() -> Self {
        let mut writer = Self::new();
        writer.attr[3] |= BRANCH_STACK;
        writer.sample(&[USER, 1]).sample(&[USER, 2]);
        writer
    }

    /// Four samples in the code of [`jitdump`], one in each second.
    pub fn of_jit_code() -> Self {
        let mut writer = Self::new();
        // This is the flag `use_clockid`, and then the number of `CLOCK_MONOTONIC`.
        (writer.attr[5], writer.attr[11]) = (writer.attr[5] | 1 << 25, 1 << 32);
        writer.map(JIT, 0x1000, "//anon", 0).map(0x1000, 0x1000, "/tmp/jit-1.dump", 1);
        for (tenths, offset) in [(15, 0), (25, 0x10), (35, 0x104), (45, 0x200)] {
            writer.time = tenths * 100_000_000;
            writer.sample(&[USER, JIT + offset]);
        }
        writer
    }

    pub fn text(&mut self, feature: u64, text: &str) -> &mut Self {
        let text = padded(text);
        self.feature(feature, [&(text.len() as u32).to_le_bytes()[..], &text].concat())
    }

    pub fn feature(&mut self, feature: u64, bytes: Vec<u8>) -> &mut Self {
        self.features.insert(feature, bytes);
        self
    }

    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let mut entry = [&[0xff; 4], id].concat();
        entry.resize(28, 0);
        entry[24] = id.len() as u8;
        entry.extend(padded(path));
        self.features.entry(BUILD_IDS).or_default().extend(record(0, 0x8002, &entry));
        self
    }

    /// Adds a record that is no sample. Those end with the thread and the time.
    pub fn side_band(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        self.time += 1000;
        self.records.extend(record(kind, misc, &[body, &words(&[IDS, self.time])].concat()));
        self
    }

    pub fn comm(&mut self, name: &str) -> &mut Self {
        self.side_band(3, 2, &[words(&[IDS]), padded(name)].concat())
    }

    /// Maps the start of the file at `path`.
    pub fn map(&mut self, start: u64, length: u64, path: &str, inode: u64) -> &mut Self {
        let place = words(&[IDS, start, length, 0, 0, inode, 0, 5]);
        self.side_band(10, 2, &[place, padded(path)].concat())
    }

    /// Maps the kernel or a module.
    pub fn map_in_kernel(&mut self, start: u64, length: u64, path: &str) -> &mut Self {
        let place = words(&[u32::MAX.into(), start, length, start]);
        self.side_band(1, 1, &[place, padded(path)].concat())
    }

    pub fn bpf_program(&mut self, start: u64, length: u64, name: &str) -> &mut Self {
        self.side_band(17, 1, &[words(&[start, 1 << 32 | length]), padded(name)].concat())
    }

    /// A sample in user code at `address`, with this call chain.
    pub fn sample_at(&mut self, address: u64, chain: &[u64]) -> &mut Self {
        self.time += 1_000_000;
        let start = words(&[address, IDS, self.time, 1, chain.len() as u64]);
        self.records.extend(record(9, 2, &[start, words(chain)].concat()));
        self
    }

    pub fn sample(&mut self, chain: &[u64]) -> &mut Self {
        self.sample_at(chain[1], chain)
    }

    pub fn end_round(&mut self) -> &mut Self {
        self.records.extend(record(68, 0, b""));
        self
    }

    pub fn file_form(&self) -> Vec<u8> {
        let (entry, size) =
            ([words(&self.attr), words(&[0, 0])].concat(), self.records.len() as u64);
        let bits = self.features.keys().fold(0, |bits, feature| bits | 1 << feature);
        let header = words(&[104, 144, 104, 144, 248, size, 0, 0, bits, 0, 0, 0]);
        let mut file = [b"PERFILE2", &header[..], &entry, &self.records].concat();
        let mut offset = (file.len() + 16 * self.features.len()) as u64;
        for bytes in self.features.values() {
            file.extend(words(&[offset, bytes.len() as u64]));
            offset += bytes.len() as u64;
        }
        file.extend(self.features.values().flatten());
        file
    }

    pub fn pipe_form(&self) -> Vec<u8> {
        let mut pipe =
            [b"PERFILE2", &words(&[16])[..], &record(64, 0, &words(&self.attr))].concat();
        for (&feature, bytes) in &self.features {
            pipe.extend(record(80, 0, &[&words(&[feature]), &bytes[..]].concat()));
        }
        [pipe, self.records.clone()].concat()
    }
}

/// A jitdump with a function that is replaced at second 2, and its successor moved at second 3.
pub fn jitdump() -> Vec<u8> {
    let record = |kind: u64, second: u64, body: &[u8]| {
        [&words(&[(body.len() as u64 + 16) << 32 | kind, second * 1_000_000_000]), body].concat()
    };
    let load = |index: u64, name: &str| {
        [&words(&[0, JIT, JIT, 0x20, index]), name.as_bytes(), b"\0"].concat()
    };
    let lines =
        [&words(&[JIT, 2, JIT, 7])[..], b"a.demo\0", &words(&[JIT + 0x10, 9]), b"\xff\0"].concat();
    [
        words(&[1 << 32 | 0x4a69_5444, 40, 0, 0, 0]),
        record(0, 0, &load(1, "old")),
        record(2, 2, &lines),
        record(0, 2, &load(2, "new")),
        record(1, 3, &words(&[0, JIT + 0x100, JIT, JIT + 0x100, 0x20, 2])),
    ]
    .concat()
}
