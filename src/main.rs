use std::process::ExitCode;

fn main() -> ExitCode {
    aish::shell::serve_if_keeper();
    ExitCode::from(aish::ui::cli::run())
}
