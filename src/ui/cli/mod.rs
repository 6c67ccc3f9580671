//! From the command line to an exit status.

pub mod arguments;
mod conversation;

use std::io::{self, Write};

use clap::{ArgMatches, FromArgMatches};
use clap_complete::Shell;

/// Does what the command line says, and returns the exit status.
pub fn run() -> u8 {
    let matches = match arguments::parse(arguments::command(), std::env::args_os().collect()) {
        Ok(matches) => matches,
        Err(error) => error.exit(),
    };
    // One thread is enough: the heavy work has threads of its own.
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let status = runtime.block_on(dispatch(&matches));
        // Nothing that is still running is worth waiting for, such as a read of the keyboard.
        runtime.shutdown_background();
        status
    });
    outcome.unwrap_or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return 0;
        }
        _ = writeln!(io::stderr(), "aish: {error}");
        1
    })
}

async fn dispatch(matches: &ArgMatches) -> io::Result<u8> {
    match matches.subcommand() {
        Some(("gen", options)) => {
            let mut args = super::batch::Args::from_arg_matches(options).map_err(io::Error::other)?;
            args.json |= matches.get_flag("json");
            args.trust |= matches.get_flag("trust");
            args.yes |= matches.get_one::<String>("yes").is_some_and(|switch| switch == "on");
            args.model = args.model.or_else(|| matches.get_many("model")?.next_back().cloned());
            super::batch::run(args, &arguments::flags(matches)).await
        }
        Some(("serve", options)) => {
            let mut args = super::web::Args::from_arg_matches(options).map_err(io::Error::other)?;
            args.trust |= matches.get_flag("trust");
            super::web::run(args, arguments::flags(matches)).await
        }
        Some(("acp", options)) => {
            let flags = [matches, options].into_iter().flat_map(arguments::flags).collect();
            super::acp::run(flags, matches.get_flag("trust") || options.get_flag("trust")).await
        }
        Some(("completions", options)) => {
            let mut script = Vec::new();
            if let Some(shell) = options.get_one::<Shell>("shell") {
                clap_complete::generate(*shell, &mut arguments::command(), "aish", &mut script);
            }
            io::stdout().write_all(&script).map(|()| 0)
        }
        Some(("manpage", _)) => {
            clap_mangen::Man::new(arguments::command()).render(&mut io::stdout()).map(|()| 0)
        }
        _ => conversation::run(matches).await,
    }
}
