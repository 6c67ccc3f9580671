//! From a tree on disk to jobs: everything that can be checked before a request is paid for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::error::{Error, Result};
use super::{Plugin, Services};
use crate::conversation::{self, Chain, Context, Folder, Keys, Kind, Prompt, Scope, Source, Tree};
use crate::model::Model;
use crate::settings::Opt;
use crate::support::home::tilde;
use crate::support::text;
use crate::support::user::Level;

/// A slip in a generated folder may be in every one of its prompts.
const MOST_DOUBTS: usize = 5;

pub struct Batch {
    pub(super) source: Source,
    pub(super) services: Services,
    pub(super) plugin: Option<Plugin>,
    pub(super) groups: Vec<Group>,
    /// For prompts that name no model. `None` when the user has none yet, or nothing needs it.
    pub(super) default_model: Option<Model>,
}

/// The prompts of one folder.
pub(super) struct Group {
    pub path: PathBuf,
    pub scope: Scope,
    pub system: String,
    /// The fingerprint of `system`, which the history starts from.
    pub start: Chain,
    pub jobs: Vec<Job>,
    /// The system text with the folder's files, and its fingerprint, for `context: folder`.
    pub with_files: OnceLock<(String, Chain)>,
}

pub(super) struct Job {
    pub prompt: Prompt,
    /// Whether the run may change its reply: it is among the paths, and not context only.
    pub is_open: bool,
    /// Whether the command line names this very file.
    pub is_named: bool,
    pub model: Option<Model>,
    /// What the plugin adds, or why it failed.
    pub passages: Result<String, String>,
}

impl Batch {
    /// Reads the tree, asks for trust if it needs any, and runs the plugin for each prompt.
    pub async fn read(source: Source, plugin: Option<Plugin>, services: Services) -> Result<Self> {
        let mut batch = Self::read_tree(source, plugin, services, true).await?;
        batch.check_named()?;
        if batch.jobs().any(|job| job.is_open && job.model.is_none()) {
            batch.default_model = batch.services.default_model().await?;
        }
        if let Some(plugin) = &batch.plugin {
            let jobs = batch.groups.iter_mut().flat_map(|group| &mut group.jobs).filter(|job| job.is_open);
            plugin.add_to(jobs.collect(), &batch.source, &batch.services).await?;
        }
        Ok(batch)
    }

    /// Reads the folder at `path` only as context for one more request.
    pub async fn around(
        mut source: Source,
        path: &Path,
        plugin: Option<Plugin>,
        services: Services,
    ) -> Result<Self> {
        let depth = path.strip_prefix(&source.root).map_or(0, |relative| relative.iter().count());
        source.max_depth = Some(depth + usize::from(path.is_dir()));
        source.only = vec![path.to_owned()];
        // The neighbours of a file that is being edited need not be good prompts.
        let mut batch = Self::read_tree(source, plugin, services, path.is_dir()).await?;
        batch.groups.iter_mut().flat_map(|group| &mut group.jobs).for_each(|job| job.is_open = false);
        Ok(batch)
    }

    async fn read_tree(
        mut source: Source,
        plugin: Option<Plugin>,
        services: Services,
        strict: bool,
    ) -> Result<Self> {
        let mut tree = Tree::read(&source);
        // An accepted `.aillyrc` or prompt may itself lead further out.
        let mut accepted = BTreeSet::new();
        loop {
            let wishes = wishes(&tree, &source, &services, strict);
            if wishes.is_subset(&accepted) {
                break;
            }
            accepted.extend(wishes);
            let lines = accepted.iter().map(String::as_str).collect::<Vec<_>>().join("\n");
            if !services.trust.check(&source.root, &lines, &*services.user).await {
                return Err(Error::Untrusted);
            }
            source.accepted.append(&mut tree.findings.outside);
            tree = Tree::read(&source);
        }
        if strict {
            tree.errors.extend(tree.folders.iter_mut().flat_map(|folder| std::mem::take(&mut folder.errors)));
        }
        if !tree.errors.is_empty() {
            return Err(Error::Unreadable(tree.errors));
        }
        if !tree.findings.want_tools.is_empty() {
            let files = text::list(tree.findings.want_tools.iter().map(|path| tilde(path)), 3);
            services.user.notice(
                Level::Warning,
                &format!("aish gen runs no tools, so `mcp` and `tools` do nothing in {files}."),
            );
        }
        tree.findings.doubtful.sort();
        for (path, key, meant) in tree.findings.doubtful.iter().take(MOST_DOUBTS) {
            services
                .user
                .notice(Level::Warning, &format!("{}: `{key}` does nothing; is it `{meant}`?", tilde(path)));
        }
        let mut batch = Self { source, services, plugin, groups: Vec::new(), default_model: None };
        let mut models = HashMap::new();
        batch.groups =
            tree.folders.into_iter().map(|folder| batch.group(folder, &mut models)).collect::<Result<_>>()?;
        Ok(batch)
    }

    fn group(&self, folder: Folder, models: &mut HashMap<String, Model>) -> Result<Group> {
        // What follows a reply whose blocks ran depends on the world as it was then.
        let results = folder.prompts.iter().position(|it| it.exchange.message.kind == Kind::Results);
        let frozen_from = results.map_or(usize::MAX, |at| at.saturating_sub(1));
        let named: HashSet<&PathBuf> = self.source.only.iter().collect();
        let is_covered = self.source.covers(&folder.path);
        let job = |(at, mut prompt): (usize, Prompt)| {
            prompt.keys.skip |= at >= frozen_from;
            let is_named = !named.is_empty() && named.contains(&prompt.exchange.path);
            let is_open = (is_covered || is_named) && !prompt.keys.skip;
            let model = match self.services.spec(&prompt.keys).filter(|_| is_open) {
                Some(spec) if let Some(known) = models.get(&spec) => Some(known.clone()),
                Some(spec) => {
                    let model = self.resolve(&spec, &prompt.keys, &prompt.exchange.path)?;
                    Some(models.entry(spec).or_insert(model).clone())
                }
                None => None,
            };
            Ok(Job { prompt, is_open, is_named, model, passages: Ok(String::new()) })
        };
        let jobs = folder.prompts.into_iter().enumerate().map(job).collect::<Result<_>>()?;
        let system = folder.scope.system();
        Ok(Group {
            path: folder.path,
            start: Chain::of(&system),
            system,
            scope: folder.scope,
            jobs,
            with_files: OnceLock::new(),
        })
    }

    pub(super) fn resolve(&self, spec: &str, keys: &Keys, path: &Path) -> Result<Model> {
        self.services.models.resolve(spec).map_err(|cause| {
            if is_given(keys, &self.source) {
                cause.into()
            } else {
                Error::BadModel { path: path.to_owned(), cause: cause.into() }
            }
        })
    }

    fn check_named(&self) -> Result<()> {
        let named: HashMap<&Path, &Job> = self
            .jobs()
            .filter(|job| job.is_named)
            .map(|job| (job.prompt.exchange.path.as_path(), job))
            .collect();
        for path in self.source.only.iter().filter(|path| !path.is_dir()) {
            let name = self.relative(path).display();
            match named.get(path.as_path()) {
                Some(job) if job.is_open => {}
                Some(_) => {
                    let why = "it has `skip: true`, or blocks ran by then in its conversation";
                    self.services.user.notice(Level::Warning, &format!("{name} is context only: {why}."));
                }
                None => {
                    let why = "it is hidden, ignored, empty, binary, a view, or below --max-depth";
                    return Err(Error::Usage(format!("{name} is not a prompt: {why}")));
                }
            }
        }
        Ok(())
    }

    /// The first folder whose files count as prompts although no `.aillyrc` says that it is a prompt folder.
    pub fn loose_folder(&self) -> Option<&Path> {
        let loose = self.groups.iter().find(|group| !group.jobs.is_empty() && !group.scope.has_aillyrc);
        loose.map(|group| group.path.as_path())
    }

    /// The folder just above the root, if it has an `.aillyrc` that these prompts go without.
    pub fn unused_parent(&self) -> Option<&Path> {
        let goes_without = self.groups.iter().any(|group| !group.scope.is_closed);
        self.source.root.parent().filter(|above| goes_without && above.join(conversation::SYSTEM).is_file())
    }

    /// Whether [`turn`](Self::turn) sends any of the folder's files.
    pub fn has_context(&self) -> bool {
        let sends = |keys: &Keys| keys.context != Context::None && !keys.isolated;
        self.groups.iter().any(|group| !group.jobs.is_empty() && sends(&group.scope.keys))
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.groups.iter().flat_map(|group| &group.jobs)
    }

    pub(super) fn model<'a>(&'a self, job: &'a Job) -> Option<&'a Model> {
        job.model.as_ref().or(self.default_model.as_ref())
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.trim_prefix(&self.source.root)
    }
}

fn is_given(keys: &Keys, source: &Source) -> bool {
    (&keys.engine, &keys.model) == (&source.keys.engine, &source.keys.model)
}

/// What the tree asks for that needs the user's trust, a line each.
fn wishes(tree: &Tree, source: &Source, services: &Services, strict: bool) -> BTreeSet<String> {
    let keys = tree.folders.iter().flat_map(|folder| {
        folder.prompts.iter().filter(|_| strict).map(|prompt| &prompt.keys).chain([&folder.scope.keys])
    });
    let specs: BTreeSet<String> =
        keys.filter(|keys| !is_given(keys, source)).filter_map(|keys| services.spec(keys)).collect();
    let risky =
        specs.into_iter().filter(|spec| Opt::named("model").is_none_or(|model| model.needs_trust(spec)));
    let outside = tree.findings.outside.iter().filter(|_| strict || !tree.errors.is_empty());
    risky
        .map(|spec| format!("model: {spec}"))
        .chain(outside.map(|path| format!("read: {}", path.display())))
        .collect()
}
