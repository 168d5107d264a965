//! Finds where a frame's function is declared, so that functions of one name stay apart.
//!
//! Debug information says so exactly. Text that was printed with `-F +srcline` has a file, which is
//! enough for the static functions of C and C++. But that file is not always the function's own:
//! where perf does not show inlined frames, it is the file of whatever was inlined at that address.
//! So headers do not count, and a function keeps the first source file that it was seen with.

use foldhash::HashMap;

use crate::record::{Declaration, Frame, RawFrame, SymbolTable};
use crate::text::lossy;

const SOURCE_EXTENSIONS: [&str; 6] = [".c", ".cc", ".cpp", ".cxx", ".m", ".mm"];

/// One function's code in a dso.
#[derive(PartialEq, Eq, Hash)]
struct SymbolStart {
    dso: Vec<u8>,
    symbol: Vec<u8>,
    /// The low bits of its first address, which are the same in every process.
    page_offset: u64,
}

#[derive(Default)]
pub struct Declarations {
    by_start: HashMap<SymbolStart, String>,
}

impl Declarations {
    /// What tells the function of `raw` from others of its name, if anything does.
    pub fn of<'a>(
        &'a mut self,
        raw: RawFrame,
        symbols: &'a SymbolTable,
    ) -> Option<Declaration<'a>> {
        symbols.declaration(raw).or_else(|| self.of_printed_line(symbols.frame(raw)))
    }

    fn of_printed_line<'a>(&'a mut self, frame: Frame<'a>) -> Option<Declaration<'a>> {
        let (printed, symbol) = (frame.file?, frame.symbol?);
        let is_source = SOURCE_EXTENSIONS.iter().any(|end| printed.ends_with(end.as_bytes()));
        let file = match frame.offset {
            // An inlined frame has the offset of the function around it.
            Some(offset) if !frame.inlined => {
                let (dso, symbol) = (frame.dso?.to_vec(), symbol.to_vec());
                let page_offset = frame.address.wrapping_sub(offset) & 0xfff;
                let start = SymbolStart { dso, symbol, page_offset };
                if is_source {
                    self.by_start.entry(start).or_insert_with(|| lossy(printed).into())
                } else {
                    self.by_start.get(&start)?.as_str()
                }
            }
            _ if is_source => str::from_utf8(printed).ok()?,
            _ => return None,
        };
        Some(Declaration { file, ..Declaration::default() })
    }
}
