//! Random mixes of model edits, user edits, undo, redo, MERGE and crashes lose no byte that the user wrote.
//!
//! Every line is unique. The model adds and removes only lines of its own, deletes only files that hold no line
//! of the user's, and moves anything. So each line that the user wrote and has not removed must be in their
//! folder at all times.

use std::collections::BTreeSet;
use std::fs;

use super::*;

const NAMES: &[&str] = &["a", "b", "c", "d", "d/a", "d/b", "d/e/f", "g/h", "x.log", "build/y"];

fn files(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).unwrap().map(|child| child.unwrap().path());
    children.flat_map(|child| if child.is_dir() { files(&child) } else { vec![child] }).collect()
}

fn lines_of(file: &Path) -> Vec<String> {
    fs::read_to_string(file).unwrap().lines().map(String::from).collect()
}

fn users_lines(folder: &Path) -> BTreeSet<String> {
    files(folder).iter().flat_map(|file| lines_of(file)).filter(|line| line.starts_with("user")).collect()
}

struct Author {
    random: fastrand::Rng,
    written: usize,
    log: Vec<String>,
}

impl Author {
    /// One edit in `folder`. The user may remove anything; the model, only its own lines.
    fn edit(&mut self, folder: &Path, who: &str, may_move: bool) {
        let may_remove = |line: &String| who == "user" || !line.starts_with("user");
        let [path, other] = [(); 2].map(|()| folder.join(self.random.choice(NAMES).unwrap()));
        let mut lines = if path.is_file() { lines_of(&path) } else { Vec::new() };
        let is_free = |path: &Path| !path.exists() && fs::create_dir_all(path.parent().unwrap()).is_ok();
        let choice = self.random.u8(..10);
        self.log.push(format!(
            "{who} {choice} {:?} {:?}",
            path.strip_prefix(folder),
            other.strip_prefix(folder)
        ));
        match choice {
            0 if path.is_file() && lines.iter().all(may_remove) => return fs::remove_file(path).unwrap(),
            1 if may_move && path.is_file() && is_free(&other) => return fs::rename(path, other).unwrap(),
            2 if path.is_dir()
                && files(&path).iter().flat_map(|file| lines_of(file)).all(|line| may_remove(&line)) =>
            {
                return fs::remove_dir_all(path).unwrap();
            }
            3 if !lines.is_empty() => {
                let at = self.random.usize(..lines.len());
                if may_remove(&lines[at]) {
                    lines.remove(at);
                }
            }
            _ if path.is_file() || is_free(&path) => {
                let at = self.random.usize(..=lines.len());
                self.written += 1;
                lines.splice(at..at, (0..3).map(|part| format!("{who} {}.{part}", self.written)));
            }
            _ => return,
        }
        fs::write(path, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
}

/// Keeps both sides of each conflict.
fn resolve(chat: &mut Chat, conflicts: &[PathBuf], turn: usize) {
    chat.workspace.mark_conflicts(conflicts).unwrap();
    for (number, name) in NAMES.iter().chain(&["d/e", "g", "build"]).enumerate() {
        _ = fs::rename(
            chat.folder().join(format!("{name}.aish-conflict")),
            chat.folder().join(format!("kept-{turn}-{number}")),
        );
    }
    for file in files(&chat.folder()) {
        let kept = lines_of(&file).into_iter().filter(|line| !line.starts_with(['<', '=', '>']));
        fs::write(file, kept.map(|line| line + "\n").collect::<String>()).unwrap();
    }
    chat.workspace.checkpoint("resolve").unwrap();
}

fn run(seed: u64, in_place: bool) {
    let world = World::plain();
    // In place, telling a file out of a build folder from a new one takes time to pass; that has a test of its own.
    world.write(".gitignore", if in_place { "*.log\n" } else { "*.log\nbuild/\n" });
    let mut author = Author { random: fastrand::Rng::with_seed(seed), written: 0, log: Vec::new() };
    (0..12).for_each(|_| author.edit(&world.project, "user", true));
    let projects = Projects::discover(&[], &world.project, in_place).unwrap();
    let mut chat = Chat::open(&world, &projects, "one").unwrap();
    let mut owed = users_lines(&world.project);
    for turn in 0..60 {
        let theirs = tree(&world.project);
        let choice = author.random.u8(..20);
        author.log.push(format!("-- {choice}"));
        let outcome = match choice {
            0..5 => {
                let before = users_lines(&world.project);
                author.edit(&world.project, "user", true);
                let after = users_lines(&world.project);
                owed = &(&owed & &after) | &(&after - &before);
                continue;
            }
            5..11 => {
                if in_place {
                    chat.follow();
                }
                // A block that moves a file and also rewrites it, or its old name, cannot be told from one that deletes it.
                let edits = author.random.choice([1, 1, 3]).unwrap();
                (0..edits).for_each(|_| author.edit(&chat.folder(), "model", edits == 1));
                chat.workspace.checkpoint("edit").map(drop)
            }
            11 => chat.workspace.follow().map(|()| {
                let visible =
                    |folder: &Path| tree(folder).into_iter().filter(|line| !line.starts_with("\"build"));
                if *chat.workspace.unmerged() == Default::default() {
                    assert!(visible(&chat.folder()).eq(visible(&world.project)), "seed {seed}");
                }
            }),
            12 => {
                drop(chat);
                chat = Chat::open(&world, &projects, "one").unwrap();
                Ok(())
            }
            13 => chat.workspace.discard().map(drop),
            14 | 15 => chat.workspace.undo(author.random.usize(1..3)).map(drop),
            16 => chat.workspace.redo().map(drop),
            17 => chat.try_merge(&[author.random.choice(NAMES).unwrap()]).map(drop),
            _ => chat.try_merge(&[]).map(|outcome| match outcome {
                Merge::Conflicts(paths) => {
                    resolve(&mut chat, &paths, turn);
                    assert_eq!(tree(&world.project), theirs, "seed {seed}");
                    let outcome = chat.try_merge(&[]);
                    assert!(!matches!(outcome, Ok(Merge::Conflicts(_))), "seed {seed}: {outcome:?}");
                }
                _ => assert_eq!(chat.unmerged(), [""; 0], "seed {seed}"),
            }),
        };
        let story = || {
            format!(
                "seed {seed}, {outcome:?}\n{}\nbefore: {theirs:#?}\nafter: {:#?}",
                author.log.join("\n"),
                tree(&world.project)
            )
        };
        let is_refusal =
            |error: &Error| error.needs_user() || matches!(error, Error::NoWorkAt(_) | Error::InPlace);
        assert!(outcome.as_ref().err().is_none_or(is_refusal), "{}", story());
        assert!(users_lines(&world.project).is_superset(&owed), "{}", story());
        if outcome.is_err() || choice < 14 && !in_place {
            assert!(tree(&world.project) == theirs, "{}", story());
        }
    }
}

#[test]
fn no_byte_that_the_user_wrote_is_lost() {
    let seeds = std::env::var("AISH_TEST_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(|seed| run(seed, seed % 4 == 3));
}
