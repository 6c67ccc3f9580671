//! The worktree, checkpoints and MERGE. Most of these drive the library, with bash standing in for a block.

mod chores;
mod commands;
mod committing;
mod copying;
mod faults;
mod following;
mod habits;
mod jobs;
mod merging;
mod property;
mod repositories;
mod reuse;
mod round_trips;
mod undoing;
mod unheld;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aish::support::home::Home;
use aish::support::user::Nobody;
use aish::workspace::{Error, Merge, MergeOptions, Merged, News, Projects, Workspace};

use crate::harness::World;

/// Twelve lines, so that edits at its two ends do not overlap.
const POEM: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n";

fn home(world: &World) -> Home {
    Home::under(&world.data)
}

fn projects(world: &World) -> Projects {
    Projects::discover(&[], &world.project, false).unwrap()
}

/// A repository with these files committed.
fn repository(files: &[(&str, &str)]) -> World {
    let world = World::plain();
    files.iter().for_each(|(path, text)| world.write(path, text));
    world.sh("git init -q && git add -A && git commit -qm start");
    world
}

fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

/// Every name, mode, target and content below a folder, apart from `.git`.
fn tree(folder: &Path) -> Vec<String> {
    use std::os::unix::fs::MetadataExt;
    let mut lines = Vec::new();
    for child in
        std::fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|child| child.file_name() != ".git")
    {
        let (name, meta) = (child.file_name(), child.metadata().unwrap());
        if meta.is_dir() {
            lines.extend(tree(&child.path()).iter().map(|line| format!("{name:?}/{line}")));
        }
        let content = match std::fs::read_link(child.path()) {
            Ok(target) => format!("-> {target:?}"),
            Err(_) => std::fs::read(child.path()).unwrap_or_default().escape_ascii().to_string(),
        };
        lines.push(format!("{name:?} {:o} {content}", meta.mode()));
    }
    lines.sort();
    lines
}

/// One open conversation.
struct Chat<'a> {
    world: &'a World,
    workspace: Workspace,
}

impl<'a> Chat<'a> {
    fn new(world: &'a World) -> Self {
        Self::named(world, "one")
    }

    fn named(world: &'a World, id: &str) -> Self {
        Self::open(world, &projects(world), id).unwrap()
    }

    fn open(world: &'a World, projects: &Projects, id: &str) -> Result<Self, Error> {
        let workspace = Workspace::open(&home(world), projects, id, Arc::new(Nobody), Arc::default())?;
        Ok(Self { world, workspace })
    }

    fn folder(&self) -> PathBuf {
        self.workspace.layout().start.clone()
    }

    /// Runs a script in the worktree, with no checkpoint.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.world.program("bash", &["-ec", script]).folder(self.folder()).run().success().stdout
    }

    #[track_caller]
    fn block(&mut self, script: &str) -> Option<u64> {
        self.sh(script);
        self.workspace.checkpoint(script).unwrap()
    }

    #[track_caller]
    fn read(&self, path: &str) -> String {
        self.world.read(self.folder().join(path))
    }

    fn exists(&self, path: &str) -> bool {
        self.world.exists(self.folder().join(path))
    }

    #[track_caller]
    fn follow(&mut self) -> News {
        self.workspace.follow().unwrap();
        self.workspace.take_news()
    }

    fn unmerged(&self) -> Vec<String> {
        names(&self.workspace.unmerged().paths)
    }

    fn try_merge(&mut self, paths: &[&str]) -> Result<Merge, Error> {
        self.workspace.merge(&MergeOptions {
            paths: paths.iter().map(PathBuf::from).collect(),
            ..MergeOptions::default()
        })
    }

    #[track_caller]
    fn merge(&mut self, paths: &[&str]) -> Merged {
        match self.try_merge(paths).unwrap() {
            Merge::Done(merged) => merged,
            other => panic!("not merged: {other:?}"),
        }
    }

    /// Merges everything, after which the two folders must be alike.
    #[track_caller]
    fn merge_all(&mut self) {
        let before = tree(&self.folder());
        self.merge(&[]);
        assert_eq!(tree(&self.workspace.layout().to_real(&self.folder())), before);
        assert_eq!(tree(&self.folder()), before);
        assert_eq!(self.unmerged(), [""; 0]);
    }

    #[track_caller]
    fn undo(&mut self, steps: usize) -> Vec<String> {
        names(&self.workspace.undo(steps).unwrap().paths)
    }

    #[track_caller]
    fn redo(&mut self) -> Vec<String> {
        names(&self.workspace.redo().unwrap().paths)
    }

    /// Ends the conversation properly. Dropping it instead is like a crash.
    fn close(self) -> PathBuf {
        let folder = self.folder();
        self.workspace.close();
        folder
    }
}

/// A script that replaces one whole line of a file.
fn replace(file: &str, old: &str, new: &str) -> String {
    format!("text=$(sed 's/^{old}$/{new}/' {file}) && printf '%s\\n' \"$text\" > {file}")
}

/// A script that makes a file too large to be stored.
fn large(file: &str, mark: &str) -> String {
    format!(
        "printf {mark} > {file} && dd if=/dev/zero of={file} bs=1 count=1 seek=17000000 conv=notrunc 2>/dev/null"
    )
}
