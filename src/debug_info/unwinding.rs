//! Which frames hold a return address.
//!
//! A return address is the one after the call, and can belong to the next line or to another
//! inlined function. The address before it is looked up instead.

/// How the user part of each event's call chains was found.
#[derive(Default)]
pub struct Unwinding {
    /// Each event's name, and whether its callers' addresses lie inside their calls. perf's DWARF
    /// unwinders have already subtracted 1, and LBR records the call itself.
    events: Vec<(String, bool)>,
}

impl Unwinding {
    pub fn add_event(&mut self, name: &str, points_at_calls: bool) {
        self.events.push((name.into(), points_at_calls));
    }

    /// Whether the callers in the user part of `event`'s call chains are return addresses. An event
    /// that perf prints under another name is taken to be like the first.
    pub fn has_return_addresses(&self, event: &[u8]) -> bool {
        let named = self.events.iter().find(|(name, _)| name.as_bytes() == event);
        named.or(self.events.first()).is_none_or(|&(_, points_at_calls)| !points_at_calls)
    }
}

/// Whether the kernel function `symbol` is entered by an interrupt or a fault. The next frame is
/// then the interrupted instruction, and no call.
pub fn is_interrupt_entry(symbol: &[u8]) -> bool {
    let entries = ["asm_sysvec_", "asm_exc_", "asm_common_interrupt", "el1h_64_"];
    entries.iter().any(|entry| symbol.starts_with(entry.as_bytes()))
        && !symbol.ends_with(b"_handler")
}
