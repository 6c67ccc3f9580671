//! What a prompt inherits from the flags and from the `.aillyrc` files above it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::error::{Error, Result};
use super::head::Document;
use super::keys::{Head, Keys, Parent, ViewKey};
use super::template::View;
use super::values;
use super::{Source, names};
use crate::support::files;
use crate::support::home::resolve;

/// What reading a tree turned up besides prompts.
#[derive(Debug, Default)]
pub struct Findings {
    /// Files of variables, which are not prompts.
    pub views: Vec<PathBuf>,
    /// Files beyond the root that a link or a `template-view` leads to.
    pub outside: Vec<PathBuf>,
    /// `.aillyrc` files and prompts that ask for tools, which a batch never runs.
    pub want_tools: Vec<PathBuf>,
    /// Keys that are nearly aish's: each with its file, and the key that it resembles.
    pub doubtful: Vec<(PathBuf, String, &'static str)>,
}

/// Decides which files may be read. A folder from elsewhere must not pull in the user's other files.
pub struct Gate<'a> {
    pub root: &'a Path,
    /// Files beyond the root that the user has accepted.
    pub accepted: &'a [PathBuf],
    pub findings: Mutex<Findings>,
}

impl Gate<'_> {
    /// Refuses a link that leads out of the root.
    pub fn check_link(&self, path: &Path) -> Result<()> {
        if path.is_symlink() { self.check(&resolve(path), self.root) } else { Ok(()) }
    }

    fn check(&self, real: &Path, home: &Path) -> Result<()> {
        if real.starts_with(self.root) || real.starts_with(home) || self.accepted.iter().any(|it| it == real)
        {
            return Ok(());
        }
        self.note(|findings| findings.outside.push(real.to_owned()));
        Err(Error::Outside(real.to_owned()))
    }

    pub fn note(&self, note: impl FnOnce(&mut Findings)) {
        if let Ok(mut findings) = self.findings.lock() {
            note(&mut findings);
        }
    }

    /// Adds the variables that the file at `path` brings.
    pub fn add_variables(&self, view: &mut View, head: &Head, path: &Path) -> Result<()> {
        match &head.view {
            Some(ViewKey::Switch(is_on)) => view.is_off = !is_on,
            Some(ViewKey::Values(values)) => {
                view.is_off = false;
                view.push(values.clone());
            }
            None => view.is_off &= head.view_files().is_empty(),
        }
        let folder = path.parent().unwrap_or(path);
        for file in head.view_files() {
            let file = resolve(&folder.join(file));
            self.note(|findings| findings.views.push(file.clone()));
            self.check(&file, folder)?;
            let named = |cause| Error::Named { by: path.to_owned(), cause: Box::new(cause) };
            view.push(values::read_view(&file).map_err(named)?);
        }
        for (key, meant) in &head.doubtful {
            self.note(|findings| findings.doubtful.push((path.to_owned(), key.clone(), meant)));
        }
        if head.wants_tools() {
            self.note(|findings| findings.want_tools.push(path.to_owned()));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub keys: Keys,
    /// Whether the folder, or one above it within the root, has an `.aillyrc`.
    pub has_aillyrc: bool,
    /// Double braces in the system text that name no variable.
    pub unknown: Vec<String>,
    /// From `--template-view`.
    given_view: View,
    /// From `--system`.
    given_system: String,
    /// From the `.aillyrc` files.
    view: View,
    bodies: Vec<String>,
    /// Whether `parent: always` has nothing more to add: it has climbed, or `never` came between.
    pub is_closed: bool,
}

struct Rc {
    path: PathBuf,
    head: Head,
    body: String,
}

impl Rc {
    fn read(folder: &Path, gate: &Gate) -> Result<Option<Self>> {
        let path = folder.join(names::SYSTEM);
        gate.check_link(&path)?;
        if !path.is_file() {
            return Ok(None);
        }
        let text = files::read_text(&path)?;
        let document = Document::split(&text);
        Ok(Some(Self { head: Head::read(&document, &path)?, body: document.tidy(), path }))
    }
}

impl Scope {
    pub fn new(source: &Source, gate: &Gate) -> Result<Self> {
        let mut scope = Self { keys: source.keys.clone(), ..Self::default() };
        for file in &source.view_files {
            let file = resolve(&gate.root.join(file));
            scope.given_view.push(values::read_view(&file)?);
            gate.note(|findings| findings.views.push(file));
        }
        let rendered = scope.given_view.render(source.system.trim().to_owned(), &mut scope.unknown);
        scope.given_system = rendered.map_err(|cause| Error::Template { path: "--system".into(), cause })?;
        if source.climbs {
            scope.climb(gate)?;
        }
        Ok(scope)
    }

    /// The scope inside `folder`, which is the root or a child of this scope's folder.
    pub fn enter(&self, folder: &Path, gate: &Gate) -> Result<Self> {
        let mut scope = self.clone();
        let Some(rc) = Rc::read(folder, gate)? else { return Ok(scope) };
        match rc.head.parent {
            Some(Parent::Never) => {
                scope = Self {
                    keys: scope.keys,
                    given_view: scope.given_view,
                    is_closed: true,
                    ..Self::default()
                };
            }
            Some(Parent::Always) if !scope.is_closed => scope.climb(gate)?,
            _ => {}
        }
        (scope.keys, scope.has_aillyrc) = (rc.head.over(&scope.keys), true);
        scope.add(rc, gate)?;
        Ok(scope)
    }

    /// Puts the text and variables from above the root first, up to a folder with no `.aillyrc`,
    /// or one that does not look higher. Their settings stay with their own prompts.
    fn climb(&mut self, gate: &Gate) -> Result<()> {
        let mut found = Vec::new();
        for folder in gate.root.ancestors().skip(1) {
            let Some(rc) = Rc::read(folder, gate)? else { break };
            let is_top = matches!(rc.head.parent, Some(Parent::Root | Parent::Never));
            found.push(rc);
            if is_top {
                break;
            }
        }
        let mut above = Self { given_view: self.given_view.clone(), ..Self::default() };
        found.into_iter().rev().try_for_each(|rc| above.add(rc, gate))?;
        above.view.extend(&self.view);
        above.view.is_off = self.view.is_off;
        above.bodies.append(&mut self.bodies);
        self.unknown.append(&mut above.unknown);
        (self.view, self.bodies, self.is_closed) = (above.view, above.bodies, true);
        Ok(())
    }

    fn add(&mut self, rc: Rc, gate: &Gate) -> Result<()> {
        gate.add_variables(&mut self.view, &rc.head, &rc.path)?;
        let body = self.view().render(rc.body, &mut self.unknown);
        self.bodies.push(body.map_err(|cause| Error::Template { path: rc.path, cause })?);
        Ok(())
    }

    pub fn view(&self) -> View {
        let mut view = self.given_view.clone();
        view.extend(&self.view);
        view.is_off = self.view.is_off;
        view
    }

    pub fn system(&self) -> String {
        let parts = [&self.given_system].into_iter().chain(&self.bodies).filter(|part| !part.is_empty());
        parts.map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }
}
