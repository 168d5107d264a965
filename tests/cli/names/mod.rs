//! What functions and libraries are called, and the advice on missing names.
