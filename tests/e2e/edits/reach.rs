//! Where these blocks can go.

use super::*;

#[test]
fn no_path_leaves_the_project_or_enters_git() {
    let world = World::new();
    world.write("../outside/a.txt", "private\n");
    world.sh("ln -s \"$PWD/../outside\" out; ln -s \"$PWD/../outside/new.txt\" dangling; ln -s .git g; ln -s loop loop");
    let absolute = world.root.join("outside/a.txt");
    let git = world.read(".git/config");
    for (path, reason) in [
        ("../outside/a.txt", "outside the project"),
        ("new/../../outside/a.txt", "outside the project"),
        (absolute.to_str().unwrap(), "outside the project"),
        ("~/a.txt", "outside the project"),
        ("out/a.txt", "outside the project"),
        ("dangling", "outside the project"),
        (".git/config", "inside .git"),
        ("sub/.GIT/config", "inside .git"),
        ("g/config", "inside .git"),
        ("loop", "Cannot use"),
    ] {
        for flags in [&["-y", "go"][..], &["-y", "--no-worktree", "go"]] {
            let blocks = [
                fenced("read", path),
                fenced(&format!("write {path}"), "x"),
                fenced(&format!("edit {path}"), hunk("private", "x").trim_end()),
            ];
            world.model.script(blocks.into_iter().chain(["Done.".into()]));
            world.aish(flags).run().success();
            let messages = world.model.last().messages();
            [3, 5, 7].iter().for_each(|&index| has(&messages[index].1, reason));
        }
    }
    assert_eq!(world.sh("cat ../outside/*"), "private\n");
    assert_eq!(world.read(".git/config"), git);
}

#[test]
fn an_absolute_path_into_the_project_means_the_worktree() {
    let world = World::new();
    let path = world.project.join("README.md").display().to_string();
    world.model.script([fenced(&format!("write {path}"), "# Store"), fenced("read", &path), "Done.".into()]);
    world.aish(&["-y", "go"]).run().success();
    has(&world.model.last().last_message(), "1|# Store");
    assert_eq!(world.read("README.md"), "# Shop\n");
}

#[test]
fn after_cd_a_file_is_found_from_there_or_from_the_root() {
    let world = World::new();
    world.write("src/a.txt", "one\n");
    world.write("src/deep/x", "");
    let edit = |path: &str, from, to| fenced(&format!("edit {path}"), hunk(from, to).trim_end());
    world.model.script([
        sh("cd src"),
        edit("a.txt", "one", "two"),
        edit("src/a.txt", "two", "three"),
        fenced("write src/deep/from-root", "a"),
        fenced("write src/nested", "a"),
        fenced("write README.md", "a"),
        "Done.".into(),
    ]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    assert_eq!(world.read("src/a.txt"), "three\n");
    assert!(["src/deep/from-root", "src/src/nested", "src/README.md"].iter().all(|path| world.exists(path)));
}

#[test]
fn in_the_home_folder_they_get_no_further_than_a_script() {
    let world = World::new();
    world.write("../home/.netrc", "machine example.invalid\n");
    world.write("../home/.bashrc", "# mine\n");
    world.write("../home/own/config.toml", "# settings\n");
    let run = || {
        let call = world.aish(&["-y", "--no-worktree", "go"]).env("AISH_HOME", world.home.join("own"));
        call.folder(&world.home).terminal()
    };
    world.model.script([
        fenced("read", ".netrc"),
        fenced("write own/config.toml", "net = true"),
        "Done.".into(),
    ]);
    assert_eq!(run().wait(), 0);
    assert_eq!(world.model.last().raw.matches("confined blocks cannot reach it").count(), 2);
    world.model.script([fenced("write .bashrc", "# theirs"), "Done.".into()]);
    run().expect("outside the sandbox run this file").expect("[y/n");
    assert_eq!(world.sh("cd ../home; cat .bashrc own/config.toml"), "# mine\n# settings\n");
}

#[test]
fn paths_work_as_they_were_shown_from_a_subfolder_or_with_two_projects() {
    let world = World::new();
    world.sh("mkdir -p packages/web packages/util ../lib; echo one > ../lib/a.txt; touch packages/web/a packages/util/a");
    world.model.script([
        fenced("write packages/web/NEW", "a"),
        fenced("write packages/util/new/b", "a"),
        "Done.".into(),
    ]);
    world.aish(&["-y", "--merge", "go"]).folder("packages/web").run().success();
    assert!(world.exists("packages/web/NEW") && world.exists("packages/util/new/b"));
    world.model.script([
        fenced("edit lib/a.txt", hunk("one", "two").trim_end()),
        fenced("write lib/NEW", "a"),
        "Done.".into(),
    ]);
    world.aish(&["-y", "--merge", "-p", ".", "-p", "../lib", "go"]).run().success();
    has(&world.model.last().raw, "You start in");
    assert_eq!(world.sh("cat ../lib/a.txt ../lib/NEW"), "two\na\n");
}

#[test]
fn an_edit_to_utf_16_is_shown_as_text() {
    let world = World::new();
    world.write("a.csv", b"\xff\xfeo\0n\0e\0\n\0");
    world.model.script([fenced("edit a.csv", hunk("one", "two").trim_end())]);
    world.aish(&["-x", "go"]).run().success().says("1 +two");
}
