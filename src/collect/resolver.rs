//! From a sample's frames to a stack, asking for each distinct frame's name only once.

use foldhash::HashMap;

use crate::model::{FrameId, StackId, Stacks};
use crate::record::{Frame, RawFrame, SymbolId, SymbolTable};
use crate::symbols::{Category, KernelEntry, Naming};

/// What one printed frame becomes.
#[derive(Clone, Copy)]
struct Resolved {
    frame: FrameId,
    /// The rest of a Java inline chain: a range of [`Resolver::chains`].
    chain: (u32, u32),
    is_unknown: bool,
}

/// What a frame depends on besides its own names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Context {
    inlined: bool,
    /// The real frame at an inlined frame's address.
    host: Option<SymbolId>,
    address: Option<u64>,
}

#[derive(Default)]
pub struct Resolver {
    naming: Naming,
    /// The table of names that the memos below belong to.
    table_id: u64,
    by_name: Vec<Option<Resolved>>,
    in_context: HashMap<(SymbolId, Context), Resolved>,
    chains: Vec<FrameId>,
    pub frame_count: u64,
    pub unknown_count: u64,
}

impl Resolver {
    pub fn new(naming: Naming) -> Self {
        Self { naming, ..Self::default() }
    }

    /// Drops the memos, for when frames or names were renumbered.
    pub fn forget(&mut self) {
        self.by_name.clear();
        self.in_context.clear();
        self.chains.clear();
    }

    fn follow(&mut self, names: &SymbolTable) {
        if self.table_id != names.table_id() {
            self.table_id = names.table_id();
            self.forget();
        }
    }

    /// Puts `sites`, which are leaf first, on top of `root`.
    pub fn stack(
        &mut self,
        stacks: &mut Stacks,
        root: StackId,
        sites: &[RawFrame],
        names: &SymbolTable,
    ) -> StackId {
        self.follow(names);
        let (mut stack, mut host) = (root, None);
        for site in sites.iter().rev() {
            let resolved = match self.by_name.get(site.symbol.index()) {
                Some(&Some(resolved)) if !site.inlined => resolved,
                _ => self.resolve(stacks, site, host, names),
            };
            host = if site.inlined { host } else { Some(site) };
            self.unknown_count += u64::from(resolved.is_unknown);
            stack = stacks.push(stack, resolved.frame);
            for index in resolved.chain.0..resolved.chain.1 {
                stack = stacks.push(stack, self.chains[index as usize]);
            }
        }
        self.frame_count += sites.len() as u64;
        stack
    }

    pub fn frame(&mut self, stacks: &mut Stacks, site: &RawFrame, names: &SymbolTable) -> FrameId {
        self.follow(names);
        match self.by_name.get(site.symbol.index()) {
            Some(&Some(resolved)) => resolved.frame,
            _ => self.resolve(stacks, site, None, names).frame,
        }
    }

    #[cold]
    fn resolve(
        &mut self,
        stacks: &mut Stacks,
        site: &RawFrame,
        host: Option<&RawFrame>,
        names: &SymbolTable,
    ) -> Resolved {
        let frame = names.frame(*site);
        let host = host.filter(|host| site.inlined && host.address == site.address);
        let address = (self.naming.addresses && frame.symbol.is_none()).then_some(site.address);
        let key = (
            site.symbol,
            Context { inlined: site.inlined, host: host.map(|host| host.symbol), address },
        );
        if let Some(&resolved) = self.in_context.get(&key) {
            return resolved;
        }

        let dso = frame.dso.or_else(|| names.frame(*host?).dso);
        let (mut first, start) = (None, self.chains.len() as u32);
        self.naming.describe(Frame { dso, ..frame }, |symbol| match first {
            None => first = Some(stacks.intern_frame(&symbol)),
            Some(_) => self.chains.push(stacks.intern_frame(&symbol)),
        });
        let chain = (start, self.chains.len() as u32);
        let resolved = Resolved {
            frame: first.unwrap_or_default(),
            chain,
            is_unknown: frame.symbol.is_none(),
        };

        if site.inlined || address.is_some() {
            self.in_context.insert(key, resolved);
        } else {
            self.by_name.resize(self.by_name.len().max(site.symbol.index() + 1), None);
            self.by_name[site.symbol.index()] = Some(resolved);
        }
        resolved
    }
}

/// Moves the idle loop's part of an idle task's stack to the Idle category. Interrupts stay work.
pub fn with_idle_loop(stacks: &mut Stacks, mut stack: StackId, path: &mut Vec<FrameId>) -> StackId {
    while stack != StackId::EMPTY {
        path.push(stacks.leaf(stack));
        stack = stacks.caller(stack);
    }
    let mut role = KernelEntry::None;
    while let Some(frame) = path.pop() {
        let details = stacks.frame(frame);
        if role != KernelEntry::Interrupt && details.kernel_entry != KernelEntry::None {
            role = details.kernel_entry;
        }
        let is_resting = role == KernelEntry::IdleLoop && details.category == Category::Kernel;
        let frame = if is_resting { stacks.as_idle(frame) } else { frame };
        stack = stacks.push(stack, frame);
    }
    stack
}
