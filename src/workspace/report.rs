//! What happened to the files, in words for the user and for the model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::files::entry::Paths;
use super::merge::Merged;
use crate::prompt;
use crate::support::git::GitState;
use crate::support::text::{count, list};

/// What the user did in their own folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct News {
    pub changed: Paths,
    /// Changes that overlap the work, and so did not reach the worktree.
    pub clashes: Paths,
    /// Files that now have some of the work by themselves.
    pub absorbed: Paths,
    /// Those that have lost it again.
    pub returned: Paths,
    /// Folders that the work removed, and that stay because the user has put more in them.
    pub kept: Paths,
    /// Large files whose version in the work is gone, so that the user's stands.
    pub lost: Paths,
    /// Each repository whose HEAD moved, and where to.
    pub heads: BTreeMap<PathBuf, GitState>,
}

impl News {
    pub fn for_model(&self) -> Option<String> {
        let changed: Paths = self.changed.difference(&self.clashes).cloned().collect();
        let mut notes = Vec::new();
        for (repository, state) in &self.heads {
            let repository = PathBuf::from(".").join(repository);
            notes.push(prompt!("workspace/head-moved", repository = repository.display(), state = state));
        }
        notes
            .extend((!changed.is_empty()).then(|| prompt!("workspace/changed", files = for_model(&changed))));
        notes.extend(
            (!self.clashes.is_empty()).then(|| prompt!("workspace/clash", files = for_model(&self.clashes))),
        );
        (!notes.is_empty()).then(|| notes.join("\n"))
    }

    /// The user knows what they changed, so only what that did to the work is news to them.
    pub fn for_user(&self) -> Vec<String> {
        let clashes = (!self.clashes.is_empty()).then(|| {
            format!(
                "Your changes to {} clash with unmerged work; both are kept. MERGE offers to resolve it.",
                names(&self.clashes)
            )
        });
        let absorbed = (!self.absorbed.is_empty()).then(|| format!("Your folder already has work that was unmerged in {}. It comes back if your folder loses it.", names(&self.absorbed)));
        let returned = (!self.returned.is_empty()).then(|| {
            format!(
                "The work in {} is unmerged again, as your folder no longer has it.",
                names(&self.returned)
            )
        });
        let kept = (!self.kept.is_empty()).then(|| format!("You added to {}, which the work moves or deletes. What you added stays there, with any dependencies.", names(&self.kept)));
        [clashes, absorbed, returned, kept].into_iter().flatten().collect()
    }
}

/// What blocks have changed besides files.
pub struct Apart {
    /// Folders of dependencies.
    pub packages: Vec<PathBuf>,
    /// HEAD, by a commit or a change of branch.
    pub git: bool,
}

impl Apart {
    pub fn for_user(&self) -> impl Iterator<Item = String> {
        let packages = (!self.packages.is_empty()).then(|| {
            format!(
                "Packages changed in {}, which does not merge: install them in your folder too",
                names(&self.packages)
            )
        });
        let git = self
            .git
            .then(|| "Only files merge: the commits and branches that blocks made did not".to_owned());
        packages.into_iter().chain(git)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trip {
    Undo,
    Unmerge,
    Redo,
    Discard,
}

/// What came of an undo, a redo or a discard.
#[derive(Clone, Debug, PartialEq)]
pub struct Travel {
    pub(super) trip: Trip,
    /// The label of each step crossed. Empty if there was nothing to do.
    pub steps: Vec<String>,
    pub paths: Paths,
    /// What had no copy to go back to.
    pub(super) lost: Paths,
    pub(super) commit_stays: bool,
    /// More steps were asked for, and a merge was in the way.
    pub(super) stopped_at_merge: bool,
}

impl Travel {
    pub fn for_user(&self) -> String {
        let files = if self.paths.is_empty() { "no file changed".to_owned() } else { names(&self.paths) };
        let commit = if self.commit_stays {
            " Its commit stays; `git reset HEAD~` drops it, and unstages everything."
        } else {
            ""
        };
        let told = match (self.trip, self.steps.as_slice()) {
            (Trip::Undo | Trip::Unmerge, []) => "Nothing to undo".to_owned(),
            (Trip::Redo, []) => "Nothing to redo".to_owned(),
            (Trip::Discard, []) => "Nothing to discard".to_owned(),
            (Trip::Undo, [step]) => format!("Undid {step}: {files}"),
            (Trip::Undo, steps) => format!("Undid {}: {files}", count(steps.len(), "step")),
            (Trip::Unmerge, _) => {
                format!("Took back the merge of {files}; the work is unmerged again.{commit}")
            }
            (Trip::Redo, steps) => format!("Brought back {}: {files}", steps.join(", ")),
            (Trip::Discard, _) => format!("Discarded {files}; /redo brings it back"),
        };
        if self.trip == Trip::Undo && !self.lost.is_empty() {
            format!(
                "{told}\nEarlier steps' changes to {} went too, as there is no copy of them. /redo takes this back.",
                names(&self.lost)
            )
        } else if self.stopped_at_merge {
            told + "\nA merge is undone by itself; /undo again goes further back."
        } else {
            told
        }
    }

    pub fn for_model(&self) -> Option<String> {
        let (steps, files) = (list(&self.steps, 10), for_model(self.paths.difference(&self.lost)));
        let told = (!self.steps.is_empty()).then(|| match self.trip {
            Trip::Undo => prompt!("workspace/undone", steps = steps, files = files),
            Trip::Unmerge => prompt!("workspace/unmerged", files = files),
            Trip::Redo => prompt!("workspace/redone", steps = steps, files = files),
            Trip::Discard => prompt!("workspace/discarded", files = files),
        })?;
        Some(if self.lost.is_empty() {
            told
        } else {
            format!("{told}\n{}", prompt!("workspace/lost", files = for_model(&self.lost)))
        })
    }
}

impl Merged {
    /// What was merged, then what the user may want to do next.
    pub fn for_user(&self) -> String {
        let mut lines = vec![format!("Merged {}", names(&self.paths))];
        if !self.deleted.is_empty() {
            lines.push(format!("That deleted {}; /undo takes it back", names(&self.deleted)));
        }
        if !self.stayed.is_empty() {
            lines.push(format!(
                "Still in your folder, as checkpoints do not hold it: {}",
                names(&self.stayed)
            ));
        }
        if !self.repointed.is_empty() {
            lines.push(format!(
                "Paths into the worktree now lead to your folder in {}",
                names(&self.repointed)
            ));
        }
        lines.extend(self.commits.iter().map(|commit| match commit {
            Ok(id) => format!("Committed {id}"),
            Err(why) => format!("Not committed: {why}\nThe files are in your folder; commit them with git"),
        }));
        lines.extend(left_behind(&self.left_behind));
        if !self.lockfiles.is_empty() {
            lines
                .push(format!("{} changed: install the dependencies in your folder", names(&self.lockfiles)));
        }
        lines.join("\n")
    }

    pub fn for_model(&self) -> String {
        let files = for_model(&self.paths);
        let merged = match self.commits.iter().any(Result::is_ok) {
            true => prompt!("workspace/committed", files = files),
            false => prompt!("workspace/merged", files = files),
        };
        let refusals = self.commits.iter().filter_map(|commit| commit.as_ref().err());
        let left = (!self.left_behind.is_empty())
            .then(|| prompt!("workspace/left-behind", files = for_model(&self.left_behind)));
        [merged]
            .into_iter()
            .chain(left)
            .chain(refusals.map(|why| not_committed(why)))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// For the model, which the user may ask to mend what a hook found.
pub fn not_committed(why: &str) -> String {
    const MOST_BYTES: usize = 8000;
    prompt!(
        "workspace/not-committed",
        why = &why[why.ceil_char_boundary(why.len().saturating_sub(MOST_BYTES))..]
    )
}

/// A line about files that a plain MERGE does not take, if there are any.
pub fn left_behind(paths: &[PathBuf]) -> Option<String> {
    (!paths.is_empty()).then(|| {
        format!("Still only in the worktree, as ignored or too large (MERGE PATH takes it): {}", names(paths))
    })
}

/// `a, b, c and 4 more`
pub fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    list(paths.into_iter().map(|path| path.to_string_lossy()), 8)
}

fn for_model<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    list(paths.into_iter().map(|path| path.to_string_lossy()), 30)
}

/// A Markdown list.
pub fn lines(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| format!("- {}", path.display())).collect::<Vec<_>>().join("\n")
}
