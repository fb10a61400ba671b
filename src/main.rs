//! The `neartie` program.

fn main() -> std::process::ExitCode {
    neartie::run()
}
