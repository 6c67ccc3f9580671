//! `aish serve`: a page on loopback for prompt folders, conversations and unmerged work, and their export.
//!
//! `site` routes requests past `guard` to `prompts`, `conversations` and `changes`, which answer with markup
//! from `render`. The page's script, in `assets`, only moves between those views and sends edits back.

mod changes;
mod conversations;
mod export;
mod generate;
mod guard;
mod messages;
mod prompts;
mod render;
mod site;

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use tokio::net::TcpListener;

use self::guard::Guard;
use self::site::{Refusal, Site};
use super::signals::Signals;
use super::terminal::{Mode, Terminal};
use crate::agent::{Error, Launch};
use crate::settings::Assignment;
use crate::support::files;
use crate::support::home::{resolve, tilde};
use crate::support::user::{Level, User};

/// Show prompt folders, conversations and unmerged work in the browser
#[derive(clap::Args, Debug)]
pub struct Args {
    /// the folder to show
    #[arg(default_value = ".", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
    /// open the page in your browser
    #[arg(long)]
    open: bool,
    /// the port to listen on [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// write the folder's prompts and replies to one HTML file, and exit
    #[arg(long, value_name = "FILE", conflicts_with_all = ["open", "port"])]
    export: Option<PathBuf>,
    /// export this conversation instead: its id, title or folder
    #[arg(long, value_name = "ID", requires = "export")]
    thread: Option<String>,
    /// accept the folder's settings for this run
    #[arg(long)]
    pub trust: bool,
}

/// `flags` are aish's own options, from before the word `serve`.
pub async fn run(args: Args, flags: Vec<Assignment>) -> io::Result<u8> {
    let terminal = Terminal::new(Mode::OneTurn);
    let mut signals = Signals::listen(terminal.clone())?;
    let cancel = tokio_util::sync::CancellationToken::new();
    let outcome =
        signals.guard(cancel.clone(), cancel.run_until_cancelled(start(args, flags, &terminal))).await;
    Ok(match outcome.flatten() {
        Some(Ok(())) => 0,
        Some(Err(refusal)) => {
            terminal.notice(Level::Error, &refusal.text);
            refusal.exit_status
        }
        None => signals.exit_status(130),
    })
}

async fn start(args: Args, flags: Vec<Assignment>, terminal: &Arc<Terminal>) -> Result<(), Refusal> {
    if !args.folder.is_dir() {
        return Err(Error::Usage(format!("{} is not a folder", args.folder.display())).into());
    }
    let launch = Launch::at(resolve(&args.folder), flags, args.trust, terminal.clone())?;
    if let Some(file) = &args.export {
        return export_to(file, args.thread.as_deref(), &launch);
    }
    let site = Site::new(launch).await?;
    let unable =
        |cause: io::Error| Error::Usage(format!("cannot listen on 127.0.0.1: {cause}; try another --port"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port.unwrap_or(0))).await.map_err(unable)?;
    let address = listener.local_addr()?;
    let guard = Guard::new(address.port())?;
    let url = format!("http://{address}/?token={}", guard.token);
    writeln!(io::stdout(), "{url}")?;
    terminal.notice(Level::Info, &format!("Serving {} until Ctrl-C.", tilde(&site.launch.folder)));
    let _launcher = args.open.then(|| open(&url)).transpose().unwrap_or_else(|error| {
        terminal
            .notice(Level::Warning, &format!("Cannot open a browser ({error}); open the address yourself."));
        None
    });
    Ok(axum::serve(listener, site.router(guard)).await?)
}

/// Goes through a private file, because any user of the machine can read a program's arguments.
fn open(url: &str) -> io::Result<tempfile::NamedTempFile> {
    let mut launcher = tempfile::Builder::new().prefix("aish-serve").suffix(".html").tempfile()?;
    write!(launcher, "<meta http-equiv='refresh' content='0;url={url}'><a href='{url}'>Open aish</a>")?;
    let mut command =
        tokio::process::Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    command.arg(launcher.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, a browser that this starts outlives Ctrl-C.
    command.process_group(0).spawn()?;
    Ok(launcher)
}

fn export_to(file: &Path, thread: Option<&str>, launch: &Launch) -> Result<(), Refusal> {
    let is_page =
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
    if !is_page {
        // Taken for the thing to export, the name of a prompt would otherwise be written over.
        return Err(
            Error::Usage("--export takes the file to write, whose name ends in .html".to_owned()).into()
        );
    }
    let page = match thread {
        Some(query) => {
            let store = crate::conversation::Store::new(&launch.home);
            export::conversation(&store.read(&store.find(query)?)?)
        }
        None => export::folder(&launch.folder)?,
    };
    files::write_atomic(file, page.into_string().as_bytes()).map_err(Error::from)?;
    launch.front.notice(Level::Info, &format!("Wrote {}.", file.display()));
    Ok(())
}
