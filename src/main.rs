//! The `chaingate` command.

fn main() -> std::process::ExitCode {
    chaingate::run(chaingate::Registry::built_in())
}
