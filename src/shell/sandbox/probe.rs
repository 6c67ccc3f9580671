//! Checks that confinement takes hold, by having a confined script try what it must not do.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::shell::{Ending, Error, Outcome};
use crate::support::files::At;

/// A file, a port and a process of aish's own for the script to aim at.
pub struct Probe {
    file: NamedTempFile,
    listener: Option<TcpListener>,
}

impl Probe {
    pub fn new(hidden_folder: &Path) -> Result<Self, Error> {
        let file = NamedTempFile::new_in(hidden_folder).at("write to", hidden_folder)?;
        Ok(Self { file, listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok() })
    }

    pub fn script(&self) -> String {
        let address = self.listener.as_ref().and_then(|listener| listener.local_addr().ok());
        format!(
            "file={} port={} pid={}\n{}",
            shell_words::quote(&self.file.path().to_string_lossy()),
            address.map_or_default(|address| address.port().to_string()),
            std::process::id(),
            include_str!("probe.bash"),
        )
    }

    pub fn judge(outcome: &Outcome) -> Result<(), String> {
        match outcome.ending {
            Ending::Exit(0) => Ok(()),
            _ => Err(format!(
                "the sandbox failed its check: {}",
                outcome.text.lines().last().unwrap_or("no output")
            )),
        }
    }
}
