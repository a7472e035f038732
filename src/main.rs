//! The `warpcheck` command.

fn main() -> std::process::ExitCode {
    warpcheck::command_line()
}
