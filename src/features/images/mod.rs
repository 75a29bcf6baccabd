//! Pictures that a model draws: the tool `generate_image`, and `kongming image`.

mod cli;
mod register;
mod tool;
