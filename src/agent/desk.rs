//! The workspace on a thread of its own, so that copying and checkpoints overlap with the model.
//!
//! Jobs run in the order given. So whoever waits for one has waited for every checkpoint before it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Error, Result};
use crate::support::home::Home;
use crate::support::user::{Level, SharedUser};
use crate::workspace::{self, Layout, Projects, Workspace};

type Job = Box<dyn FnOnce(&mut Worker) + Send>;

#[derive(Clone)]
struct Recipe {
    home: Home,
    projects: Projects,
    thread: String,
    user: SharedUser,
    abandoned: Arc<AtomicBool>,
    opened: Arc<AtomicBool>,
}

struct Worker {
    recipe: Recipe,
    workspace: Option<Workspace>,
}

impl Worker {
    /// If opening fails, the next job tries again, and so gets the error itself.
    fn workspace(&mut self) -> Result<&mut Workspace, workspace::Error> {
        let Recipe { home, projects, thread, user, abandoned, opened } = &self.recipe;
        let workspace = match self.workspace.take() {
            Some(workspace) => workspace,
            None => Workspace::open(home, projects, thread, user.clone(), abandoned.clone())?,
        };
        opened.store(true, Ordering::SeqCst);
        Ok(self.workspace.insert(workspace))
    }
}

pub struct Desk {
    recipe: Recipe,
    jobs: OnceLock<mpsc::Sender<Job>>,
}

impl Desk {
    /// Starts nothing until the first job.
    pub fn new(home: &Home, projects: &Projects, thread: &str, user: SharedUser) -> Self {
        let (home, projects, thread) = (home.clone(), projects.clone(), thread.to_owned());
        let recipe =
            Recipe { home, projects, thread, user, abandoned: Arc::default(), opened: Arc::default() };
        Self { recipe, jobs: OnceLock::new() }
    }

    pub fn is_open(&self) -> bool {
        self.recipe.opened.load(Ordering::SeqCst)
    }

    /// Begins to prepare the worktree.
    pub fn start(&self) {
        self.send(Box::new(|worker| _ = worker.workspace()));
    }

    /// Waits until the worktree is ready and every earlier job is done.
    pub async fn ready(&self, cancel: &CancellationToken) -> Result<Layout> {
        let layout = self.run(|workspace| Ok(workspace.layout().clone()));
        cancel.run_until_cancelled(layout).await.ok_or(Error::Interrupted)?
    }

    /// Runs a job to its end.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Workspace) -> Result<T, workspace::Error> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.send(Box::new(|worker| _ = answer.send(worker.workspace().and_then(job))));
        Ok(answered.await.map_err(|_| Error::Interrupted)??)
    }

    /// Queues a job and goes on. If it fails, the user is told.
    pub fn later(&self, job: impl FnOnce(&mut Workspace) -> Result<(), workspace::Error> + Send + 'static) {
        self.send(Box::new(|worker| {
            if let Ok(Err(error)) = worker.workspace().map(job) {
                worker.recipe.user.notice(Level::Warning, &error.to_string());
            }
        }));
    }

    /// Finishes the queued jobs and lets go of the worktree. One that is not ready yet is not waited for.
    pub async fn close(&mut self) {
        self.recipe.abandoned.store(!self.is_open(), Ordering::SeqCst);
        if self.is_open() {
            let (done, closed) = oneshot::channel();
            self.send(Box::new(|worker| _ = done.send(worker.workspace.take().map(Workspace::close))));
            _ = closed.await;
        }
        let Recipe { home, projects, thread, user, .. } = &self.recipe;
        *self = Self::new(home, projects, thread, user.clone());
    }

    fn send(&self, job: Job) {
        let jobs = self.jobs.get_or_init(|| {
            let (jobs, queue) = mpsc::channel::<Job>();
            let mut worker = Worker { recipe: self.recipe.clone(), workspace: None };
            std::thread::spawn(move || {
                queue.into_iter().for_each(|job| job(&mut worker));
                worker.workspace.map(Workspace::close)
            });
            jobs
        });
        // If the thread has gone, the job is dropped, and whoever waits for it hears of that.
        _ = jobs.send(job);
    }
}
