//! The JSON of the reports, which may be shown on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use crate::text::is_control;

/// JSON leaves DEL, the C1 controls and the bidirectional marks as they are; terminals obey them.
struct ForTerminal;

impl Formatter for ForTerminal {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        fragment.chars().try_for_each(|character| {
            if is_control(character) {
                write!(out, "\\u{:04x}", u32::from(character))
            } else {
                out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())
            }
        })
    }
}

/// Writes one line of JSON that is safe to show.
pub fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, ForTerminal))?;
    out.write_all(b"\n")
}
