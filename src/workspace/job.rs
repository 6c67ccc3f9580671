//! A long piece of work: it can be cancelled, and it shows progress once it has taken a while.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::error::{Error, Result};
use crate::support::text::thousands;
use crate::support::user::{Level, Progress, User};

const QUIET_MS: u64 = 500;
const EVERY_MS: u64 = 100;

/// Hears from the workspace, which never asks anything.
pub trait Listener: Send + Sync {
    fn notice(&self, level: Level, text: &str);

    /// `None` says that the job is over.
    fn progress(&self, progress: Option<Progress>);
}

impl<U: User> Listener for U {
    fn notice(&self, level: Level, text: &str) {
        User::notice(self, level, text);
    }

    fn progress(&self, progress: Option<Progress>) {
        User::progress(self, progress);
    }
}

#[derive(Clone)]
pub struct Watcher {
    pub user: Arc<dyn Listener>,
    pub cancel: Arc<AtomicBool>,
}

impl Watcher {
    /// `total` counts files, when it is known.
    pub fn start(&self, label: impl Into<String>, total: Option<usize>) -> Job {
        Job {
            watcher: self.clone(),
            label: label.into(),
            total,
            done: AtomicUsize::new(0),
            started: Instant::now(),
            next_report: AtomicU64::new(QUIET_MS),
        }
    }
}

pub struct Job {
    watcher: Watcher,
    label: String,
    total: Option<usize>,
    done: AtomicUsize,
    started: Instant,
    next_report: AtomicU64,
}

impl Job {
    pub fn advance(&self, files: usize) -> Result<()> {
        if self.watcher.cancel.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        let done = self.done.fetch_add(files, Relaxed) + files;
        let elapsed = self.started.elapsed().as_millis() as u64;
        if self
            .next_report
            .try_update(Relaxed, Relaxed, |due| (elapsed >= due).then_some(elapsed + EVERY_MS))
            .is_ok()
        {
            self.watcher.user.progress(Some(Progress {
                label: format!("{} ({} files)", self.label, thousands(done as u64)),
                fraction: self.total.map(|total| done as f64 / total.max(done).max(1) as f64),
            }));
        }
        Ok(())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.next_report.load(Relaxed) > QUIET_MS {
            self.watcher.user.progress(None);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::Duration;

    use super::*;

    #[derive(Default)]
    struct Heard(Mutex<Vec<Option<Progress>>>);

    impl Listener for Heard {
        fn notice(&self, _: Level, _: &str) {}

        fn progress(&self, progress: Option<Progress>) {
            self.0.lock().unwrap().push(progress);
        }
    }

    #[test]
    fn a_job_that_has_taken_a_while_shows_progress_and_then_clears_it() {
        let heard = Arc::new(Heard::default());
        let mut job = Watcher { user: heard.clone(), cancel: Arc::default() }.start("Copying", Some(4000));
        job.started -= Duration::from_millis(QUIET_MS);
        job.advance(1000).unwrap();
        drop(job);
        let shown = Progress { label: "Copying (1,000 files)".to_owned(), fraction: Some(0.25) };
        assert_eq!(*heard.0.lock().unwrap(), [Some(shown), None]);
    }
}
