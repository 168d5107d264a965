//! The line that `-F +srcline` prints below each location: `  app.cpp:16 (inlined)`.

use nom::character::complete::u32;

use super::extra_fields::extra_fields_start;
use crate::record::SourceLine;
use crate::scan::{is_hex, rfind, rspan, rsplit_once, whole};

/// What such a line says of the frame above it.
#[derive(Debug, PartialEq)]
pub struct SourceNote<'a> {
    /// `None` where perf found no debug information.
    pub source: Option<SourceLine<'a>>,
    /// perf moves the frame's `(inlined)` to the end of this line.
    pub inlined: bool,
}

/// Reads `file.c:170`, or one of the forms that name no file: `??:0`, `:0`, `libc.so.6[a58e4]`.
pub fn source_note(line: &[u8]) -> Option<SourceNote<'_>> {
    let text = line[..extra_fields_start(line).unwrap_or(line.len())].trim_ascii();
    let (text, inlined) =
        text.strip_suffix(b" (inlined)").map_or((text, false), |text| (text, true));
    let text = &text[..rfind(text, b" (discriminator ").unwrap_or(text.len())];
    // A line without its indent must be one word, or any prose that ends in a time would do.
    if text.contains(&b' ') && !line.starts_with(b"  ") {
        return None;
    }
    if let Some(start) = text.strip_suffix(b"]") {
        let is_address = matches!(rspan(start, is_hex), ([.., b'['], [_, ..]));
        return if is_address { Some(SourceNote { source: None, inlined }) } else { None };
    }
    let (file, number) = rsplit_once(text, b":")?;
    let line = if number == b"?" { 0 } else { whole(u32, number)? };
    let source = SourceLine { file, line: Some(line).filter(|&line| line > 0) };
    Some(SourceNote {
        source: if matches!(file, b"" | b"??") { None } else { Some(source) },
        inlined,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        for (text, expected, inlined) in [
            ("  app.cpp:16", Some(("app.cpp", Some(16))), false),
            ("  /my src/a:b.h:14 (inlined)", Some(("/my src/a:b.h", Some(14))), true),
            ("  a.c:3 (discriminator 2) (inlined)", Some(("a.c", Some(3))), true),
            ("  a.c:3 ABI:2    AX:0x1", Some(("a.c", Some(3))), false),
            ("  crtstuff.c:0", Some(("crtstuff.c", None)), false),
            ("  crtstuff.c:?", Some(("crtstuff.c", None)), false),
            ("  ??:0 (inlined)", None, true),
            ("  :0", None, false),
            ("  [kernel.kallsyms][ffffffff81792fc7]", None, false),
        ] {
            let source = expected.map(|(file, line)| SourceLine { file: file.as_bytes(), line });
            assert_eq!(
                source_note(text.as_bytes()),
                Some(SourceNote { source, inlined }),
                "{text}"
            );
        }
        assert_eq!(source_note(b"Last login: Fri Dec 25 05:55"), None);
    }
}
