//! The worktree behaves like the user's folder.

use aish::workspace::{Mode, Projects};

use super::*;
use crate::harness::{has, lacks};

#[test]
fn it_starts_as_the_folder_is_with_times_modes_and_empty_folders() {
    let world = repository(&[("src/a.txt", "committed\n")]);
    world.sh("echo edited > src/a.txt; echo new > new.txt; mkdir -m 750 empty; ln -s src/a.txt link
              echo s > secret; chmod 600 secret; touch -t 202001020304 new.txt empty");
    let chat = Chat::new(&world);
    assert!(!chat.folder().starts_with(&world.project));
    assert_eq!(tree(&chat.folder()), tree(&world.project));
    for path in ["new.txt", "empty", "src/a.txt"] {
        let modified = |folder: &Path| folder.join(path).metadata().unwrap().modified().unwrap();
        assert_eq!(modified(&chat.folder()), modified(&world.project), "{path}");
    }
}

#[test]
fn starting_in_a_subfolder_lands_there_and_names_paths_from_there() {
    let world = repository(&[("app/a.txt", "a\n"), ("a.txt", "top\n")]);
    let projects = Projects::discover(&[], &world.project.join("app"), false).unwrap();
    let mut chat = Chat::open(&world, &projects, "one").unwrap();
    assert_eq!(chat.sh("git rev-parse --show-prefix"), "app/\n");
    chat.block("echo b > a.txt; echo c > ../a.txt");
    assert_eq!(names(&chat.merge(&["a.txt"]).paths), ["app/a.txt"]);
    assert_eq!(names(&chat.merge(&["../a.txt"]).paths), ["a.txt"]);
}

#[test]
fn git_shows_what_the_user_sees_and_cannot_change_their_repository() {
    let world = repository(&[("a.txt", POEM), ("b.txt", "b\n")]);
    world.sh("git tag v1; echo stashed > b.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo more >> a.txt; echo u > u.txt");
    let views =
        "git status; git diff; git diff --cached; git log --decorate; git blame -s a.txt; git stash list";
    let (seen, repository) = (world.sh(views), tree(&world.project.join(".git")));
    let mut chat = Chat::new(&world);
    assert_eq!(chat.sh(views), seen);
    chat.block("git add u.txt; git restore --staged a.txt; git stash -q; git stash pop -q; git commit -qam mine; git branch x; git gc -q");
    has(&chat.sh("git log -1"), "mine");
    assert_eq!(tree(&world.project.join(".git")), repository);
    assert_eq!(chat.unmerged(), [""; 0]);
}

#[test]
fn a_plain_folder_works_the_same_and_gains_no_repository() {
    let world = World::plain();
    world.write("notes.txt", "one\n");
    let mut chat = Chat::new(&world);
    chat.block("echo two >> notes.txt");
    assert_eq!(world.read("notes.txt"), "one\n");
    chat.merge_all();
    assert_eq!(world.sh("ls -A"), "notes.txt\n");
}

#[test]
fn ignored_files_and_dependencies_are_private_copies_and_build_output_is_not_copied() {
    let world = repository(&[(".gitignore", ".env\nnode_modules/\ntarget/\n")]);
    world.write(".env", "KEY=1\n");
    world.write("node_modules/left/index.js", "original\n");
    world.write("target/debug/app", "binary");
    let mut chat = Chat::new(&world);
    assert!(!chat.exists("target"));
    assert_eq!(chat.read(".env"), "KEY=1\n");
    assert_eq!(
        chat.block("echo patched >> node_modules/left/index.js; mkdir target; echo x > target/x"),
        None
    );
    assert_eq!(chat.read("node_modules/left/index.js"), "original\npatched\n");
    assert_eq!(world.read("node_modules/left/index.js"), "original\n");
}

#[test]
fn what_git_tracks_is_copied_and_merged_whatever_its_name() {
    let world = repository(&[(".gitignore", "build/\n*.log\n")]);
    world.sh("mkdir -p build node_modules; echo a | tee build/make.sh node_modules/own.js kept.log; git add -f .; git commit -qm more");
    let mut chat = Chat::new(&world);
    chat.block("echo b | tee -a build/make.sh node_modules/own.js kept.log");
    chat.merge_all();
}

#[test]
fn worktreeinclude_says_which_ignored_files_come_along() {
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let include = format!("{start}.env{end}config/local.yml{end}build/{end}");
        let world = repository(&[
            (".gitignore", ".env\n*.key\nconfig/\nnode_modules/\nbuild/\n"),
            (".worktreeinclude", &include),
        ]);
        let files =
            [".env", "config/local.yml", "build/out", "prod.key", "config/other.yml", "node_modules/a/b.js"];
        files.iter().for_each(|file| world.write(file, "x"));
        let chat = Chat::new(&world);
        assert_eq!(files.map(|file| chat.exists(file)), [true, true, true, false, false, false]);
    }
}

#[test]
fn installed_packages_point_at_the_worktree() {
    let world = repository(&[(".gitignore", "env\nnode_modules\n"), ("packages/lib/index.js", "old\n")]);
    let root = world.project.display();
    let site = "env/lib/python3/site-packages";
    world.write("env/pyvenv.cfg", "home = /usr/bin\n");
    world.write("env/bin/pytest", format!("#!{root}/env/bin/python\n"));
    world.write(format!("{site}/__editable__.shop.pth"), format!("{root}/src\n{root}-admin/src\n"));
    world.sh("mkdir node_modules; ln -s ../packages/lib node_modules/near; ln -s \"$PWD/packages/lib\" node_modules/far");
    let mut chat = Chat::new(&world);
    let copy = chat.folder().display().to_string();
    assert_eq!(chat.read("env/bin/pytest"), format!("#!{copy}/env/bin/python\n"));
    assert_eq!(
        chat.read(&format!("{site}/__editable__.shop.pth")),
        format!("{copy}/src\n{root}-admin/src\n")
    );
    chat.block("echo new > packages/lib/index.js");
    assert_eq!(chat.sh("cat node_modules/near/index.js node_modules/far/index.js"), "new\nnew\n");
}

#[test]
fn an_absolute_symlink_into_the_project_stays_inside_each_side() {
    let world = repository(&[("a.txt", "real\n")]);
    world.sh("ln -s \"$PWD/a.txt\" theirs");
    let mut chat = Chat::new(&world);
    chat.block("echo changed > theirs; ln -s \"$PWD/a.txt\" ours");
    assert_eq!(world.read("a.txt"), "real\n");
    assert_eq!(names(&chat.merge(&[]).paths), ["a.txt", "ours"]);
    assert_eq!(std::fs::read_link(world.project.join("ours")).unwrap(), world.project.join("a.txt"));
}

#[test]
fn aish_own_folder_inside_the_project_is_not_copied() {
    let mut world = repository(&[("a.txt", "a\n")]);
    world.data = world.project.join("state");
    let mut chat = Chat::new(&world);
    chat.block("echo b > a.txt");
    assert_eq!(chat.follow(), News::default());
    lacks(&chat.sh("ls"), "state");
}

#[test]
fn the_top_folder_and_oversized_plain_folders_are_worked_in() {
    let mode = |folder: &Path, no_worktree| Projects::discover(&[], folder, no_worktree).unwrap().mode;
    let world = World::plain();
    assert_eq!(mode(Path::new("/"), false), Mode::InPlace { undo: false });
    assert_eq!(mode(&world.project, true), Mode::InPlace { undo: true });
    world.sh(&large("film.mp4", "a"));
    assert_eq!(mode(&world.project, false), Mode::Worktree);
    assert_eq!(mode(&world.project, true), Mode::InPlace { undo: false });
    std::fs::File::create(world.project.join("disk.img")).unwrap().set_len(2 << 30).unwrap();
    assert_eq!(mode(&world.project, false), Mode::InPlace { undo: false });
    let missing = Projects::discover(&["nowhere".into()], &world.project, false);
    has(&missing.unwrap_err().to_string(), "nowhere is not a folder");
}

#[test]
fn a_folder_beside_the_project_can_be_read_by_its_relative_path() {
    let world = repository(&[("a.txt", "a\n")]);
    world.write("../library/lib.rs", "shared\n");
    has(&world.block(&[], "cat ../library/lib.rs; echo x > ../library/lib.rs"), "shared");
    assert_eq!(world.read("../library/lib.rs"), "shared\n");
}
