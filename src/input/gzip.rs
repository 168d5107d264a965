//! Reads gzip as `gzip -d` does: any number of compressed members one after another, perhaps followed
//! by the zeros with which `dd` or a tape pads a file.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

/// The member that is being read; `None` at the end.
pub struct Gzip<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Gzip<R> {
    pub fn new(source: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, source))))
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {
                    let has_more = skip_zeros(member.get_mut())?;
                    let finished = self.0.take();
                    if has_more {
                        self.0 = finished.map(|member| GzDecoder::new(member.into_inner()));
                    }
                }
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

/// Skips any zero bytes, and gives whether anything follows them.
fn skip_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = source.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => source.consume(zeros),
        }
    }
}
