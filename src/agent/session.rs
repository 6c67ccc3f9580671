//! One conversation, with everything that it works on.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::assistant::Acting;
use super::desk::Desk;
use super::event::Event;
use super::frontend::Frontend;
use super::search::Survey;
use super::{Error, Result, Spent};
use crate::assistants::Transport;
use crate::blocks::result;
use crate::context::Masker;
use crate::context::history::Compaction;
use crate::conversation::{Location, Meta, Record, Store, Thread};
use crate::model::Models;
use crate::settings::{Assignment, Settings, Source, Trust};
use crate::shell::Shell;
use crate::support::files::At;
use crate::support::home::{Home, tilde};
use crate::support::log;
use crate::support::user::Level;
use crate::workspace::{self, Projects, Unmerged};

/// What a front end starts a session with.
#[derive(Clone)]
pub struct Launch {
    pub home: Home,
    /// Where aish was started.
    pub folder: PathBuf,
    pub flags: Vec<Assignment>,
    pub trust: Trust,
    pub front: Arc<dyn Frontend>,
    /// MCP servers that an editor offers to every assistant.
    pub servers: Vec<(String, Transport)>,
}

impl Launch {
    /// In the current folder. `trust_all` is `--trust`.
    pub fn here(flags: Vec<Assignment>, trust_all: bool, front: Arc<dyn Frontend>) -> Result<Self> {
        let folder = std::env::current_dir().at("enter", "the current folder".as_ref())?;
        Self::at(folder, flags, trust_all, front)
    }

    pub fn at(
        folder: PathBuf,
        flags: Vec<Assignment>,
        trust_all: bool,
        front: Arc<dyn Frontend>,
    ) -> Result<Self> {
        let home = Home::locate().map_err(|error| Error::Usage(error.to_string()))?;
        Ok(Self { trust: Trust::new(&home, trust_all), home, folder, flags, front, servers: Vec::new() })
    }

    /// The projects that a new conversation would have, before any project's own settings.
    pub fn projects(&self) -> Result<Projects> {
        let settings = Settings::of_user(&self.home, &self.flags)?;
        Ok(Projects::discover(&settings.project, &self.folder, settings.no_worktree)?)
    }

    /// The project that this folder's conversations are filed under.
    pub fn root(&self) -> Result<PathBuf> {
        Ok(self.projects()?.first().to_owned())
    }

    /// The conversation last used in this folder's project.
    pub fn latest(&self) -> Result<Option<Location>> {
        let (store, root) = (Store::new(&self.home), self.root()?);
        if let Some(latest) = store.latest(&[&root, &self.folder])? {
            return Ok(Some(latest));
        }
        let former = workspace::former_roots(&self.home, &root);
        Ok(former.iter().find_map(|former| store.latest(&[former]).transpose()).transpose()?)
    }
}

/// Which conversation to open.
pub enum Which {
    New,
    Resume(Location),
    /// Only to look at: another aish may be using it.
    Look(Location),
}

/// What the agent keeps beside a conversation's messages.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// For the model, with the next message.
    pub notes: Vec<String>,
    /// Whether the model was last told to plan only.
    pub planning: bool,
    /// Of all that the system prompt was built from.
    pub system_fingerprint: String,
    pub compaction: Compaction,
    /// What summaries, failed replies and those that `/retry` replaced have cost since the last reply. The next
    /// reply's record takes it in.
    pub unrecorded: Option<Record>,
    /// What `/add` named, for the next message.
    pub added: Vec<String>,
    /// What the model has been told about the worktree.
    pub caveats: Vec<String>,
}

const STATE: &str = "agent";

pub struct Session {
    pub launch: Launch,
    pub front: Arc<dyn Frontend>,
    pub settings: Settings,
    pub models: Models,
    pub store: Store,
    pub thread: Thread,
    pub projects: Projects,
    pub desk: Desk,
    pub masker: Arc<Masker>,
    /// Stops the current turn or command. Front ends get a new one from [`Session::begin`].
    pub cancel: CancellationToken,
    /// Run the test after every turn, not just one that changed files: a merge depends on it.
    pub always_test: bool,
    /// Since the session began.
    pub spent: Spent,
    pub(super) acting: Acting,
    pub(super) shell: OnceLock<Shell>,
    pub(super) state: State,
    pub(super) survey: Survey,
    pub(super) blocks_shown: u64,
    /// The user's changes have yet to reach the worktree, and are no news to the model.
    pub(super) follows_quietly: bool,
}

impl Session {
    pub async fn open(launch: Launch, which: Which) -> Result<Self> {
        let settings = Settings::of_user(&launch.home, &launch.flags)?;
        log::set_level(settings.log_level.as_deref());
        Self::assemble(launch, settings, which).await
    }

    async fn assemble(launch: Launch, mut settings: Settings, which: Which) -> Result<Self> {
        let (home, front) = (&launch.home, launch.front.clone());
        let store = Store::new(home);
        let mut thread = match &which {
            Which::New => store.create(Meta::default()),
            Which::Resume(location) => store.open(location)?,
            Which::Look(location) => store.read(location)?,
        };
        settings.add_remembered(&thread.meta().settings)?;
        let root = projects_of(thread.meta(), &settings, &launch.folder)?.first().to_owned();
        settings.add_project(&root, &launch.trust, &*front).await?;
        let mut projects = projects_of(thread.meta(), &settings, &launch.folder)?;
        if !matches!(which, Which::Look(_)) {
            let is_outside = !projects.list.iter().any(|project| launch.folder.starts_with(&project.root));
            if is_outside && matches!(which, Which::New) {
                thread.update(|meta| meta.called_from = vec![launch.folder.clone()])?;
            }
            adopt(&mut thread, &mut projects, &settings, home)?;
        }
        let models = Models::new(home, settings.sections()?);
        let masker = Arc::new(Masker::new(&projects.roots()));
        models.key_values().iter().for_each(|key| masker.add("API_KEY", key));
        let state = thread.load(STATE).unwrap_or_else(|error| {
            front.notice(Level::Warning, &format!("{error}; going on without it"));
            None
        });
        let mut session = Self {
            acting: Acting::resume(&launch, &projects, &models, thread.meta().assistant.as_deref()).await?,
            desk: Desk::new(home, &projects, thread.id(), front.clone()),
            state: state.unwrap_or_default(),
            cancel: CancellationToken::new(),
            always_test: false,
            spent: Spent::default(),
            shell: OnceLock::new(),
            blocks_shown: 0,
            follows_quietly: false,
            survey: Survey::default(),
            launch,
            front,
            settings,
            models,
            store,
            thread,
            projects,
            masker,
        };
        if super::request::cache_has_expired(&session.thread) {
            session.state.system_fingerprint.clear();
        }
        session.report_damage();
        Ok(session)
    }

    /// Leaves this conversation for another. If that one cannot be opened, this one stays.
    pub async fn switch(&mut self, which: Which) -> Result<()> {
        let mut settings = self.settings.clone();
        if let Which::Resume(location) = &which {
            if location == self.thread.location() && self.thread.is_locked() {
                return Ok(());
            }
            let meta = self.store.read(location)?.meta().clone();
            settings.forget(Source::Explicit, |option| {
                meta.settings.contains_key(option.long) || option.long == "project"
            });
        }
        let next = Self::assemble(self.launch.clone(), settings, which).await?;
        self.close().await;
        *self =
            Self { cancel: self.cancel.clone(), spent: self.spent, blocks_shown: self.blocks_shown, ..next };
        Ok(())
    }

    /// Ends jobs and plugins, and lets go of the worktree. Unmerged work stays.
    pub async fn close(&mut self) {
        self.end_jobs().await;
        self.acting.toolbox.shutdown().await;
        self.desk.close().await;
    }

    /// Starts a turn or a command, and returns what interrupts it.
    pub fn begin(&mut self) -> CancellationToken {
        self.cancel = CancellationToken::new();
        self.cancel.clone()
    }

    /// The first project's real folder.
    pub fn root(&self) -> &Path {
        self.projects.first()
    }

    pub fn report(&self, text: impl Into<String>) {
        self.front.emit(Event::Report { text: text.into() });
    }

    pub fn inform(&self, text: &str) {
        self.front.notice(Level::Info, text);
    }

    pub fn warn(&self, text: &str) {
        self.front.notice(Level::Warning, text);
    }

    /// A yes-or-no question that the user may interrupt. `None` only when there is nobody to ask.
    pub async fn ask(&self, question: &str) -> Result<Option<bool>> {
        let answer = self.cancel.run_until_cancelled(self.front.confirm(question)).await.flatten();
        if answer.is_none() && self.front.can_ask() {
            // At a question Ctrl-C is a key, and no signal has stopped the turn.
            self.cancel.cancel();
            return Err(Error::Interrupted);
        }
        Ok(answer)
    }

    /// Tells the model something with the next message.
    pub fn note(&mut self, text: &str) -> Result<()> {
        self.state.notes.push(result::note(&self.masker.mask(text)));
        self.save_state()
    }

    /// What has not reached the user's folder. It waits for checkpoints, but never for a new worktree.
    pub async fn unmerged(&self) -> Result<Unmerged> {
        if self.desk.is_open() {
            return self.desk.run(|workspace| Ok(workspace.unmerged().clone())).await;
        }
        Ok(workspace::unmerged(&self.launch.home, self.thread.id()).unwrap_or_default())
    }

    /// Makes this the latest conversation, so that `aish /undo` means what has just been done in it.
    pub fn make_latest(&mut self) -> Result<()> {
        Ok(if self.thread.is_saved() { self.thread.touch() } else { Ok(()) }?)
    }

    /// The one line that says what is unmerged, if anything is.
    pub async fn mention_unmerged(&self) -> Result<bool> {
        let unmerged = self.unmerged().await?;
        if unmerged.is_empty() {
            workspace::left_behind(&unmerged.left_behind).into_iter().for_each(|line| self.inform(&line));
        } else {
            let files = unmerged.paths.len();
            self.front.emit(Event::Unmerged { files, added: unmerged.added, removed: unmerged.removed });
        }
        Ok(!unmerged.is_empty())
    }

    /// Brings the user's own changes into the worktree, and tells both sides.
    pub async fn follow_user(&mut self) -> Result<()> {
        self.desk.follow(&self.cancel).await?;
        self.masker.refresh(&self.projects.roots());
        self.pass_on_news().await
    }

    /// Passes on what the workspace has learned since it was last asked.
    pub async fn pass_on_news(&mut self) -> Result<()> {
        let news = self.desk.run(|workspace| Ok(workspace.take_news())).await?;
        news.for_user().iter().for_each(|text| self.warn(text));
        // Each run of aish finds a standing clash anew.
        let is_new = |text: &String| self.state.notes.last() != Some(&result::note(text));
        news.for_model().filter(is_new).map_or(Ok(()), |text| self.note(&text))
    }

    pub(super) fn save_state(&mut self) -> Result<()> {
        Ok(self.thread.save(STATE, &self.state)?)
    }

    /// Takes in any edits to the conversation's files.
    pub fn reread(&mut self) -> Result<()> {
        self.thread.refresh()?;
        self.report_damage();
        Ok(())
    }

    fn report_damage(&mut self) {
        for problem in self.thread.take_problems() {
            self.warn(&problem);
        }
    }
}

/// A conversation keeps its projects, unless the user names others or they have gone.
fn projects_of(meta: &Meta, settings: &Settings, folder: &Path) -> Result<Projects> {
    let is_kept =
        settings.source("project") < Source::Explicit && meta.projects.iter().all(|root| root.is_dir());
    let projects = match meta.projects.first().filter(|_| is_kept) {
        Some(root) => {
            let start = if meta.started_in.is_dir() { &meta.started_in } else { root };
            Projects::discover(&meta.projects, start, settings.no_worktree)
        }
        None => Projects::discover(&settings.project, folder, settings.no_worktree),
    };
    Ok(projects?)
}

/// Makes `projects` the conversation's, unless that would strand its unmerged work.
pub(super) fn adopt(
    thread: &mut Thread,
    projects: &mut Projects,
    settings: &Settings,
    home: &Home,
) -> Result<()> {
    let (old, new) = (&thread.meta().projects, projects.roots());
    if !old.is_empty() && workspace::unmerged(home, thread.id()).is_some() {
        // Work follows a project that has been moved, and keeps its worktree in a folder that has grown.
        if *old != new && !workspace::were_moved(home, old, &new) || settings.no_worktree {
            let (id, place) =
                (thread.id(), old.iter().map(|root| tilde(root)).collect::<Vec<_>>().join(", "));
            return Err(Error::NeedsUser(format!(
                "conversation {id} has unmerged work in its worktree of {place}; MERGE or /discard it first"
            )));
        }
        projects.mode = workspace::Mode::Worktree;
    }
    Ok(thread.update(|meta| (meta.projects, meta.started_in) = (new, projects.start.clone()))?)
}
