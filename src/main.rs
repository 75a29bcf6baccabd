use std::process::ExitCode;

#[cfg(target_env = "musl")]
mod allocator;

fn main() -> ExitCode {
    kongming::main()
}
