//! The desktop: the tool `computer`, which sees the screen and uses the mouse and the keyboard.

mod register;
mod tool;
