//! The workspace on a thread of its own, so that copying and checkpoints overlap with the model.
//!
//! Jobs run in the order given. So whoever waits for one has waited for every checkpoint before it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Instant;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Error, Result};
use crate::support::home::Home;
use crate::support::sync::lock;
use crate::support::user::{Level, Progress, SharedUser};
use crate::workspace::{self, Layout, Listener, Projects, Workspace};

type Job = Box<dyn FnOnce(&mut Worker) + Send>;

#[derive(Clone)]
struct Recipe {
    home: Home,
    projects: Projects,
    thread: String,
    messenger: Arc<Messenger>,
    abandoned: Arc<AtomicBool>,
    opened: Arc<AtomicBool>,
}

/// Keeps the workspace from writing over a line being typed or a reply being streamed: progress is shown only
/// while someone waits, and notices are held until then.
struct Messenger {
    user: SharedUser,
    awaited: AtomicUsize,
    shows_progress: AtomicBool,
    held: Mutex<Vec<(Level, String)>>,
}

impl Messenger {
    fn deliver(&self) {
        let held = std::mem::take(&mut *lock(&self.held));
        held.iter().for_each(|(level, text)| self.user.notice(*level, text));
    }
}

impl Listener for Messenger {
    fn notice(&self, level: Level, text: &str) {
        lock(&self.held).push((level, text.to_owned()));
    }

    fn progress(&self, progress: Option<Progress>) {
        if self.awaited.load(Ordering::SeqCst) > 0 {
            self.shows_progress.store(progress.is_some(), Ordering::SeqCst);
            self.user.progress(progress);
        }
    }
}

/// Lives while someone waits for a job.
struct Waiting<'a>(&'a Messenger);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.awaited.fetch_sub(1, Ordering::SeqCst);
        if self.0.shows_progress.swap(false, Ordering::SeqCst) {
            self.0.user.progress(None);
        }
        self.0.deliver();
    }
}

struct Worker {
    recipe: Recipe,
    workspace: Option<Workspace>,
    /// When the last attempt to open it began.
    opening: Instant,
}

impl Worker {
    /// If opening fails, the next job tries again, and so gets the error itself.
    fn workspace(&mut self) -> Result<&mut Workspace, workspace::Error> {
        let Recipe { home, projects, thread, messenger, abandoned, opened } = &self.recipe;
        let workspace = match self.workspace.take() {
            Some(workspace) => workspace,
            None => {
                self.opening = Instant::now();
                Workspace::open(home, projects, thread, messenger.clone(), abandoned.clone())?
            }
        };
        opened.store(true, Ordering::SeqCst);
        Ok(self.workspace.insert(workspace))
    }

    /// Follows the user up to the moment `asked`. Opening does that too, and twice is slow in a large project.
    fn follow(&mut self, asked: Instant) -> Result<&mut Workspace, workspace::Error> {
        self.workspace()?;
        let is_current = self.opening >= asked;
        let workspace = self.workspace()?;
        if is_current { Ok(workspace) } else { workspace.follow().map(|()| workspace) }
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
        let messenger = Arc::new(Messenger {
            user,
            awaited: AtomicUsize::new(0),
            shows_progress: AtomicBool::new(false),
            held: Mutex::default(),
        });
        let recipe =
            Recipe { home, projects, thread, messenger, abandoned: Arc::default(), opened: Arc::default() };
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

    /// Brings the user's own changes into the worktree.
    pub async fn follow(&self, cancel: &CancellationToken) -> Result<()> {
        let asked = Instant::now();
        self.ready(cancel).await?;
        self.wait_for(move |worker| worker.follow(asked).map(drop)).await
    }

    /// The same without waiting, and with no news of it.
    pub fn follow_quietly(&self) {
        let asked = Instant::now();
        self.queue(move |worker| worker.follow(asked).map(|workspace| drop(workspace.take_news())));
    }

    /// Runs a job to its end.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Workspace) -> Result<T, workspace::Error> + Send + 'static,
    ) -> Result<T> {
        self.wait_for(|worker| worker.workspace().and_then(job)).await
    }

    /// Queues a job and goes on. If it fails, the user is told.
    pub fn later(&self, job: impl FnOnce(&mut Workspace) -> Result<(), workspace::Error> + Send + 'static) {
        self.queue(|worker| worker.workspace().and_then(job));
    }

    async fn wait_for<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Worker) -> Result<T, workspace::Error> + Send + 'static,
    ) -> Result<T> {
        self.recipe.messenger.awaited.fetch_add(1, Ordering::SeqCst);
        let _waiting = Waiting(&self.recipe.messenger);
        let (answer, answered) = oneshot::channel();
        self.send(Box::new(|worker| _ = answer.send(job(worker))));
        Ok(answered.await.map_err(|_| Error::Interrupted)??)
    }

    fn queue(&self, job: impl FnOnce(&mut Worker) -> Result<(), workspace::Error> + Send + 'static) {
        self.send(Box::new(|worker| match job(worker) {
            Err(error) if worker.workspace.is_some() => {
                worker.recipe.messenger.notice(Level::Warning, &error.to_string())
            }
            _ => {}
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
        let Recipe { home, projects, thread, messenger, .. } = &self.recipe;
        messenger.deliver();
        *self = Self::new(home, projects, thread, messenger.user.clone());
    }

    fn send(&self, job: Job) {
        let jobs = self.jobs.get_or_init(|| {
            let (jobs, queue) = mpsc::channel::<Job>();
            let mut worker = Worker { recipe: self.recipe.clone(), workspace: None, opening: Instant::now() };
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
