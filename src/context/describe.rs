//! The project's part of the system prompt, from what can be read in a millisecond or two.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::git::Repository;
use super::search::map;
use super::walk::{Entry, Folder, Listing};
use super::{Masker, Scope, excerpt};
use crate::prompt;
use crate::support::home::{self, Home};
use crate::support::root::Root;
use crate::support::text::{self, tokens};

const TOOLS: [&str; 22] = [
    "git", "rg", "jq", "curl", "make", "cmake", "cc", "cargo", "go", "python3", "uv", "node", "npm", "pnpm",
    "bun", "java", "mvn", "gradle", "julia", "ruby", "docker", "gh",
];
const RULE_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// A project with more files is never shown whole.
const SMALL_PROJECT: usize = 30;
const NAMES_PER_FOLDER: usize = 60;
/// Bounds on the directory entries read for the tree, whatever the project's size.
const ENTRIES_PER_FOLDER: usize = 2000;
const ENTRIES_IN_ALL: usize = 4000;

/// What a description is made from.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The user's own folders.
    pub projects: Vec<PathBuf>,
    /// The folder in which the shell starts, inside one of them.
    pub start: PathBuf,
    /// The model's window, in tokens.
    pub window: usize,
    pub home: Home,
}

impl Subject {
    pub fn describe(&self, masker: &Masker) -> String {
        let mut parts = vec![environment()];
        for project in &self.projects {
            let repository = Repository::around(project);
            let git = repository.as_ref().map_or_else(|| prompt!("context/no-git"), Repository::describe);
            let mut header = prompt!("context/project", path = home::tilde(project), git = git);
            if let Some(start) = self.start_in(project).filter(|start| !start.is_empty()) {
                header = format!("{header} {}", prompt!("context/start", path = start.display()));
            } else if self.projects.len() > 1 && self.start == *project {
                header = format!("{header} {}", prompt!("context/start", path = home::tilde(project)));
            }
            parts.push(header);
            parts.extend(
                self.rules(project).iter().map(|(path, text)| self.show_rules(path, &masker.mask(text))),
            );
            parts.extend(self.contents(project, repository, masker));
        }
        masker.mask(&parts.join("\n\n")).into_owned()
    }

    /// Changes when the description must be made again: with the projects, or with their rules.
    pub fn fingerprint(&self) -> String {
        let mut bytes = Vec::new();
        for project in &self.projects {
            bytes.extend(project.as_os_str().as_encoded_bytes());
            bytes
                .extend(self.rules(project).into_iter().flat_map(|(path, text)| (path + &text).into_bytes()));
        }
        home::fingerprint(&bytes)[..16].to_owned()
    }

    /// The tokens that each project's files, tree and map may take.
    pub(super) fn budget(&self) -> usize {
        (self.window / 32).clamp(200, 6000) / self.projects.len().max(1)
    }

    fn start_in(&self, project: &Path) -> Option<&Path> {
        self.start.strip_prefix(project).ok()
    }

    /// The rule files from the project's root down to the starting folder, by path.
    fn rules(&self, project: &Path) -> Vec<(String, String)> {
        let scope = Scope::of(project);
        let folders = self.start_in(project).unwrap_or(Path::new("")).ancestors();
        let found = folders.filter_map(|folder| {
            RULE_FILES.iter().find_map(|name| {
                let path = folder.join(name).to_string_lossy().into_owned();
                let bytes = scope.locate(&path).ok()?.read().ok()??;
                let text = excerpt::text_of(&bytes)?.trim().replace("\r\n", "\n");
                (!text.is_empty()).then_some((path, text))
            })
        });
        let mut rules: Vec<_> = found.collect();
        rules.reverse();
        rules
    }

    /// Rules are shown verbatim, up to about a quarter of the window.
    fn show_rules(&self, path: &str, text: &str) -> String {
        let kept = &text[..text.floor_char_boundary(self.window)];
        let shown = prompt!("context/rules", path = path, text = kept);
        if kept.len() == text.len() {
            shown
        } else {
            format!("{shown}\n{}", prompt!("context/rules-cut", path = path))
        }
    }

    fn contents(&self, project: &Path, repository: Option<Repository>, masker: &Masker) -> Vec<String> {
        let Some(root) = Folder::root(&Root::in_place(project)) else { return Vec::new() };
        let mut parts =
            Vec::from_iter(repository.filter(Repository::is_small).and_then(|git| uncommitted(&git, &root)));
        let tree = Tree::of(root, self.budget() / 3);
        let left = self.budget().saturating_sub(tokens(&tree.text));
        parts.push(prompt!("context/tree", tree = tree.text));
        let files = tree.all_files.and_then(|files| whole(project, &files, left, masker));
        parts.extend(files.unwrap_or_else(|| self.map(project).into_iter().collect()));
        parts
    }

    fn map(&self, project: &Path) -> Option<String> {
        let map = map::read(&self.home, project, self.budget() * 2 / 3)?;
        Some(prompt!("search/map", map = map))
    }

    /// The parts of a description that take long to learn. It gives way to all other work meanwhile.
    pub fn survey(&self) -> Vec<String> {
        let survey = |project: &PathBuf| {
            let Some(root) = Folder::root(&Root::in_place(project)) else { return Vec::new() };
            let changes = Repository::around(project)
                .filter(|git| !git.is_small())
                .and_then(|git| uncommitted(&git, &root));
            let small = Tree::of(root, self.budget() / 3).all_files;
            let bytes = small.map_or(u64::MAX, |files| files.iter().map(|file| file.size).sum());
            // Under this, the project is sure to have been shown whole.
            let needs_map = bytes > self.budget() as u64;
            if needs_map {
                map::refresh(&self.home, project);
            }
            changes.into_iter().chain(self.map(project).filter(|_| needs_map)).collect()
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).start_handler(|_| give_way()).build();
        pool.map_or_default(|pool| pool.install(|| self.projects.iter().flat_map(survey).collect()))
    }
}

/// Lowers this thread's priority. Elsewhere than on Linux that would lower the whole process's.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
}

fn uncommitted(repository: &Repository, root: &Folder) -> Option<String> {
    let paths = repository.uncommitted()?;
    let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let listed = paths.iter().zip(root.lists(&paths)).filter(|(_, listed)| *listed);
    let files = text::list(listed.map(|(path, _)| path.to_string_lossy().replace('\n', "^J")), 20);
    (!files.is_empty()).then(|| prompt!("search/uncommitted", files = files))
}

fn environment() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> =
        std::env::split_paths(&path).filter_map(|folder| super::scope::open_root(&folder).ok()).collect();
    let runs = |folder, tool| {
        rustix::fs::accessat(folder, tool, rustix::fs::Access::EXEC_OK, rustix::fs::AtFlags::empty()).is_ok()
    };
    let tools = TOOLS.into_iter().filter(|&tool| folders.iter().any(|folder| runs(folder, tool)));
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    prompt!("context/environment", os = os, arch = arch, tools = text::list(tools, TOOLS.len()))
}

/// One line for each folder, the shallowest first.
struct Tree {
    text: String,
    /// Every file, when the project is small.
    all_files: Option<Vec<Entry>>,
}

impl Tree {
    fn of(root: Folder, budget: usize) -> Self {
        let mut lines = Vec::new();
        let mut all_files = Some(Vec::new());
        let (mut spent, mut entries) = (0, 0);
        for (folder, listing) in root.breadth_first(ENTRIES_PER_FOLDER) {
            let line = Self::line(&folder.path, &listing, budget);
            spent += tokens(&line);
            if !lines.is_empty() && (spent > budget || entries > ENTRIES_IN_ALL) {
                all_files = None;
                break;
            }
            entries += listing.files.len() + listing.folders.len();
            lines.push(line);
            all_files = all_files.filter(|files| files.len() + listing.files.len() <= SMALL_PROJECT);
            if let Some(files) = &mut all_files {
                files.extend(listing.files.iter().filter_map(|name| folder.entry(name)));
            }
        }
        lines.sort_unstable();
        Self { text: lines.join("\n"), all_files }
    }

    fn line(path: &Path, listing: &Listing, budget: usize) -> String {
        let show = |name: &OsString| text::visible(&name.to_string_lossy()).replace('\n', "^J");
        let names = listing.folders.iter().map(|name| show(name) + "/").chain(listing.files.iter().map(show));
        let mut line = if path.is_empty() { "./:".to_owned() } else { format!("{}/:", show(&path.into())) };
        let mut hidden = listing.folders.len() + listing.files.len();
        for name in names.take(NAMES_PER_FOLDER) {
            if tokens(&line) > budget {
                break;
            }
            line += &if name.contains(' ') { format!(" \"{name}\"") } else { format!(" {name}") };
            hidden -= 1;
        }
        match (hidden, listing.is_partial) {
            (_, true) => line + " …",
            (0, _) => line,
            _ => format!("{line} +{hidden}"),
        }
    }
}

/// The text of a small project's files, if it all fits. Dot-files often hold credentials, and stay out.
fn whole(project: &Path, files: &[Entry], budget: usize, masker: &Masker) -> Option<Vec<String>> {
    let scope = Scope::of(project);
    let mut parts = Vec::new();
    let mut left = budget;
    for file in files {
        let (path, name) = (file.path.to_string_lossy(), file.path.file_name()?.to_string_lossy());
        let is_rules = RULE_FILES.contains(&&*name) && path == name;
        if is_rules || name.starts_with('.') || file.size == 0 || !super::kinds::is_worth_reading(&path) {
            continue;
        }
        let bytes = scope.within(&scope.roots[0], &file.path).read_at_most(left as u64 * 4).ok()??;
        if let Some(text) = excerpt::text_of(&bytes) {
            let part = excerpt::fenced(&path, &masker.mask_file(&path, &text));
            left = left.checked_sub(tokens(&part))?;
            parts.push(part);
        }
    }
    Some(parts)
}
