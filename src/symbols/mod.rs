//! What a frame is called, which library it is in, and which category it belongs to.

mod abbreviate;
mod category;
mod demangle;
mod kernel;
mod library;
mod naming;
mod pattern;
mod redact;
mod runtime;
mod safe_name;
mod script_function;
mod signature;
mod symbol;

pub use abbreviate::abbreviations;
pub use category::{Category, Subcategory};
pub use kernel::KernelEntry;
pub use library::{is_kernel_address, is_kernel_code};
pub use naming::Naming;
pub use pattern::Pattern;
pub use safe_name::safe_name;
pub use script_function::ScriptFunction;
pub use symbol::Symbol;
