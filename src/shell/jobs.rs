//! Background blocks, and the children that other blocks left running.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::running::{Running, Step};
use crate::support::sync::lock;

#[derive(Clone, Debug)]
pub struct Job {
    pub id: usize,
    /// The script that started it.
    pub script: String,
    pub started: Instant,
    pub log: PathBuf,
}

struct Entry {
    job: Job,
    /// Its keeper, if it was confined without the network.
    offline_keeper: Option<i32>,
    stop: DropGuard,
    ended: CancellationToken,
}

/// Dropping this stops them all.
#[derive(Default)]
pub struct Jobs(Mutex<Vec<Entry>>);

impl Jobs {
    /// Goes on logging the script's output until all its processes have ended.
    pub fn adopt(&self, mut running: Running, script: &str, started: Instant, offline: bool) -> Job {
        let mut entries = lock(&self.0);
        let log = running.log.path().map_or_else(|| "/dev/null".into(), PathBuf::from);
        let job = Job { id: entries.len() + 1, script: script.to_owned(), started, log };
        let (stop, ended) = (CancellationToken::new(), CancellationToken::new());
        let offline_keeper = offline.then_some(running.keeper.pid);
        entries.push(Entry {
            job: job.clone(),
            offline_keeper,
            stop: stop.clone().drop_guard(),
            ended: ended.clone(),
        });
        tokio::spawn(async move {
            let _ended = ended.drop_guard();
            let mut stopping = false;
            loop {
                tokio::select! {
                    step = running.step() => if matches!(step, Step::Gone) { break },
                    () = stop.cancelled(), if !stopping => {
                        stopping = true;
                        running.keeper.stop();
                    }
                }
            }
            running.drain(|_| {});
            running.log.tick();
        });
        job
    }

    pub fn running(&self) -> Vec<Job> {
        self.live(|entry| Some(entry.job.clone()))
    }

    pub fn offline_keeper(&self) -> Option<i32> {
        self.live(|entry| entry.offline_keeper).pop()
    }

    /// Stops one job, or all, and waits for the end. Returns whether any was running.
    pub async fn stop(&self, id: Option<usize>) -> bool {
        let stopped = self.live(|entry| {
            id.is_none_or(|id| id == entry.job.id).then(|| {
                entry.stop.token().cancel();
                entry.ended.clone()
            })
        });
        for ended in &stopped {
            ended.cancelled().await;
        }
        !stopped.is_empty()
    }

    /// Answers a block's `aish_stop`, since the sandbox lets it signal only its own processes. Never returns.
    pub async fn serve(&self, socket: Option<UnixStream>) {
        if let Some(mut socket) = socket.map(BufReader::new) {
            let mut line = String::new();
            while let Ok(1..) = (&mut socket).take(64).read_line(&mut line).await {
                let stopped = match std::mem::take(&mut line).trim().parse() {
                    Ok(id) => self.stop(Some(id)).await,
                    Err(_) => false,
                };
                _ = socket.write_all(if stopped { b"yes\n" } else { b"no\n" }).await;
            }
        }
        std::future::pending().await
    }

    fn live<T>(&self, pick: impl FnMut(&Entry) -> Option<T>) -> Vec<T> {
        lock(&self.0).iter().filter(|entry| !entry.ended.is_cancelled()).filter_map(pick).collect()
    }
}
