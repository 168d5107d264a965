//! The kinds of code, such as kernel or Python. They are the viewer's categories, each with a colour.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    Other,
    User,
    Kernel,
    Jit,
    JavaScript,
    Python,
    Java,
    Idle,
}

/// How a frame's code was compiled: into its caller, or by one of a runtime's tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subcategory {
    Other,
    Inlined,
    Interpreted,
    Baseline,
    Maglev,
    Optimized,
}

impl Category {
    /// Every category, so that `ALL[category as usize]` is `category`.
    pub const ALL: [Self; 8] = [
        Self::Other,
        Self::User,
        Self::Kernel,
        Self::Jit,
        Self::JavaScript,
        Self::Python,
        Self::Java,
        Self::Idle,
    ];

    /// The idle loop and the labels of waits count as the kernel's.
    pub fn is_kernel(self) -> bool {
        matches!(self, Self::Kernel | Self::Idle)
    }

    /// Whether a runtime compiled or interprets the code.
    pub fn is_jit(self) -> bool {
        matches!(self, Self::Jit | Self::JavaScript | Self::Python | Self::Java)
    }

    /// Whether it is a language whose runtime names the program's functions for perf.
    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::Python | Self::Java)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Other => "Other",
            Self::User => "User",
            Self::Kernel => "Kernel",
            Self::Jit => "JIT",
            Self::JavaScript => "JavaScript",
            Self::Python => "Python",
            Self::Java => "Java",
            Self::Idle => "Idle",
        }
    }

    /// The names of the subcategories that occur in this one, indexed by `subcategory as usize`.
    pub fn subcategories(self) -> &'static [&'static str] {
        match self {
            Self::JavaScript | Self::Jit => {
                &["Other", "Inlined", "Interpreted", "Baseline", "Maglev", "Optimized"]
            }
            _ => &["Other", "Inlined"],
        }
    }
}
