//! What frames are called, and the advice on those that have no name.

mod advice;
mod cut_stacks;
mod frames;
