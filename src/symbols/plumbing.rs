//! The code that lies on very many stacks, and says nothing about why a thread is there.

use super::dso::library_stem;
use super::kernel::is_listed;

/// The functions through which an interpreter calls any other, or reaches the C library.
const INTERPRETER_GLUE: &[&str] = &[
    // CPython
    "_PyEval_EvalFrame*",
    "_PyEval_Vector",
    "_PyFunction_Vectorcall",
    "_PyObject_Call*",
    "_PyObject_MakeTpCall",
    "_PyObject_Vectorcall*",
    "PyObject_Call*",
    "PyObject_Vectorcall*",
    "cfunction_*",
    "method_vectorcall*",
    "py_trampoline*",
    "PyCOND_*",
    // V8
    "Builtins_CEntry*",
    "Builtins_InterpreterEntry*",
    "Builtins_JSEntry*",
    "Builtins_CallApiCallback*",
    // HotSpot
    "Interpreter",
    "StubRoutines*",
    "call_stub",
    "JavaCalls::*",
    // The frame from which the kernel calls a signal's handler
    "__restore_rt",
];

/// Whether a function of a runtime only passes calls on. Ask this only of the system's functions.
pub fn is_interpreter_glue(function: &str) -> bool {
    is_listed(function, INTERPRETER_GLUE)
}

/// Whether a function of the system is the C library's. In a static program only its name tells.
pub fn is_c_library(function: &str, library: &str) -> bool {
    matches!(library_stem(library), "libc" | "libpthread")
        || library.starts_with("ld-musl")
        || (function.starts_with("__") && !function.contains("::"))
}
