//! A bash that is started and confined, and waits for its script.
//!
//! After each block another like it is started while the model answers, so that the next block does
//! not wait for namespaces and rules to be set up.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use tokio::task::JoinHandle;

use super::Error;
use super::keeper::{Keeper, Program, Reach};
use super::sandbox::Policy;
use super::state::{Exchange, State};
use crate::support::sync::lock;

/// Lets the next request go out first.
const DELAY: Duration = Duration::from_millis(2);
/// An older one may have missed a change that the stamps do not show, such as a new mount.
const FRESH: Duration = Duration::from_secs(60);

/// A file's device and inode, and for a folder whose entries matter, its time.
type Stamp = (u64, u64, Option<SystemTime>);

#[derive(Clone, PartialEq, Eq)]
pub struct Recipe {
    pub program: Program,
    pub policy: Option<Policy>,
}

impl Recipe {
    /// Changes when a bash started now would be confined differently from one started before.
    fn stamps(&self) -> Vec<Option<Stamp>> {
        let named = self.policy.iter().flat_map(Policy::rules).map(|(path, _)| path);
        let named = named.chain([Path::new(&self.program.directory)]).map(|path| (path, false));
        let listed = self.policy.iter().flat_map(Policy::listed_folders).map(|path| (path, true));
        let stamp = |(path, listed): (&Path, bool)| {
            let found = fs::metadata(path).ok()?;
            Some((found.dev(), found.ino(), found.modified().ok().filter(|_| listed)))
        };
        named.chain(listed).map(stamp).collect()
    }
}

pub struct Bash {
    pub keeper: Keeper,
    pub exchange: Exchange,
    pub output: OwnedFd,
    /// Where the script asks for jobs to be stopped.
    pub requests: UnixStream,
}

impl Bash {
    async fn start(recipe: &Recipe) -> Result<Self, Error> {
        let exchange = Exchange::new()?;
        let (stdin, stdout, output) = pipes()?;
        let (requests, asker) = UnixStream::pair()?;
        let fds = [stdin.as_fd(), stdout.as_fd(), stdout.as_fd(), exchange.as_fd(), asker.as_fd()];
        let keeper = Keeper::start(&recipe.program, &fds, Reach::Descendants, recipe.policy.clone()).await?;
        Ok(Self { keeper, exchange, output, requests })
    }

    pub fn begin(&mut self, state: &State, script: &str) -> io::Result<()> {
        self.exchange.send(state, script)?;
        // If bash has died already, its keeper says so.
        _ = self.requests.write_all(b"\n");
        Ok(())
    }
}

struct Prepared {
    recipe: Recipe,
    since: Instant,
    bash: JoinHandle<Option<(Vec<Option<Stamp>>, Bash)>>,
}

#[derive(Default)]
pub struct Standby(Mutex<Option<Prepared>>);

impl Standby {
    pub fn prepare(&self, recipe: Recipe) {
        let same = recipe.clone();
        let bash = tokio::spawn(async move {
            tokio::time::sleep(DELAY).await;
            Some((same.stamps(), Bash::start(&same).await.ok()?))
        });
        *lock(&self.0) = Some(Prepared { recipe, since: Instant::now(), bash });
    }

    /// The prepared bash if it is just what `recipe` would give now, else a new one.
    pub async fn take(&self, recipe: &Recipe) -> Result<Bash, Error> {
        let prepared = lock(&self.0).take();
        if let Some(prepared) = prepared {
            if prepared.recipe != *recipe || !(DELAY..FRESH).contains(&prepared.since.elapsed()) {
                prepared.bash.abort();
            } else if let Ok(Some((stamps, mut bash))) = prepared.bash.await
                && stamps == recipe.stamps()
                && bash.keeper.exit().now_or_never().is_none()
            {
                return Ok(bash);
            }
        }
        Bash::start(recipe).await
    }
}

/// A closed stdin, and both ends of a pipe for output.
pub fn pipes() -> io::Result<(OwnedFd, OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((File::open("/dev/null")?.into(), writer.into(), reader.into()))
}
