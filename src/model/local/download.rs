//! Downloads one large file: resumed where it stopped, and checked before it gets its name.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::header::RANGE;
use reqwest::{RequestBuilder, StatusCode};
use sha2::{Digest, Sha256};

use crate::model::error::{Error, Failure, Fault};
use crate::model::http;
use crate::model::retry::ClearProgress;
use crate::support::files::{self, At, FileError};
use crate::support::user::{Progress, User};
use crate::support::{home, text};

const REPORT_EVERY: Duration = Duration::from_millis(200);

pub enum Stop {
    /// The network or the server failed, perhaps after the download had advanced.
    Failed {
        failure: Failure,
        advanced: bool,
    },
    Fatal(Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed { failure, advanced: false }
    }
}

impl From<FileError> for Stop {
    fn from(error: FileError) -> Self {
        Self::Fatal(error.into())
    }
}

pub struct Download<'a> {
    pub to: &'a Path,
    pub size: u64,
    pub sha256: &'a str,
}

impl Download<'_> {
    pub async fn run(&self, request: RequestBuilder, user: &dyn User) -> Result<(), Stop> {
        if self.to.is_file() {
            return Ok(());
        }
        let _clear = ClearProgress(user);
        let partial = self.to.with_added_extension("part");
        files::private_dir(self.to.parent().unwrap_or(self.to))?;
        let mut file = File::options().create(true).append(true).open(&partial).at("create", &partial)?;
        while let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            self.report("Waiting for another aish to download", None, user);
            tokio::time::sleep(REPORT_EVERY).await;
        }
        if self.to.is_file() {
            return Ok(());
        }
        let had = file.metadata().at("read", &partial)?.len();
        if had < self.size
            && let Err(failure) = self.receive(request, &mut file, had, user).await?
        {
            return Err(Stop::Failed { failure, advanced: file.metadata().is_ok_and(|now| now.len() > had) });
        }

        self.report("Checking", None, user);
        let path = partial.clone();
        let digest = tokio::task::spawn_blocking(move || sha256(&path)).await.at("read", &partial)?;
        if !digest.at("read", &partial)?.eq_ignore_ascii_case(self.sha256) {
            file.set_len(0).at("write", &partial)?;
            let words = format!(
                "{} does not match its checksum, so it was discarded; /retry downloads it again",
                self.name()
            );
            return Err(Stop::Fatal(Error::Local(words)));
        }
        file.sync_all().at("write", &partial)?;
        Ok(fs::rename(&partial, self.to).at("create", self.to)?)
    }

    async fn receive(
        &self,
        request: RequestBuilder,
        file: &mut File,
        mut have: u64,
        user: &dyn User,
    ) -> Result<Result<(), Failure>, FileError> {
        self.report("Downloading", Some(have), user);
        let mut response =
            match http::accepted(request.header(RANGE, format!("bytes={have}-")).send().await).await {
                Ok(response) => response,
                Err(failure) => return Ok(Err(failure)),
            };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0).at("write", self.to)?;
            have = 0;
        }
        let mut reported = Instant::now();
        while have < self.size {
            let chunk = match response.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok(Err(Failure::new(Fault::Down, "the download broke off"))),
                Err(error) => return Ok(Err(Failure::transport(&error))),
            };
            file.write_all(&chunk).at("write", self.to)?;
            have += chunk.len() as u64;
            if reported.elapsed() >= REPORT_EVERY {
                self.report("Downloading", Some(have), user);
                reported = Instant::now();
            }
        }
        Ok(Ok(()))
    }

    fn name(&self) -> std::ffi::os_str::Display<'_> {
        self.to.file_name().unwrap_or_default().display()
    }

    fn report(&self, doing: &str, have: Option<u64>, user: &dyn User) {
        let label = format!("{doing} {} ({})", self.name(), text::size(self.size));
        user.progress(Some(Progress { label, fraction: have.map(|have| have as f64 / self.size as f64) }));
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(home::hex(&hasher.finalize()))
}
