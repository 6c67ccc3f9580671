//! The disk, the terminal and the folders change under a running aish.

use super::assert_no_process_is_left;
use crate::harness::*;

#[test]
fn eight_copies_in_one_project_all_merge() {
    let world = World::new();
    world.model.otherwise(|request| match request.messages().len() {
        2 => sh(&format!("echo {0} > {0}.txt", request.last_message())),
        _ => "Done.".into(),
    });
    let names: Vec<String> = (0..8).map(|copy| format!("copy{copy}")).collect();
    let running: Vec<Running> =
        names.iter().map(|name| world.aish(&["-y", "--merge", name]).spawn()).collect();
    running.into_iter().for_each(|running| _ = running.wait().success());
    names.iter().for_each(|name| assert_eq!(world.read(format!("{name}.txt")).trim(), name));
    assert_no_process_is_left(&world);
}

#[test]
fn closing_the_terminal_keeps_the_work_and_leaves_no_process() {
    // In a block, and then at the prompt.
    for (script, sign) in
        [("echo b > b.txt; echo wai$((1))ting; sleep 600", "wai1ting"), ("echo b > b.txt", "❯ ")]
    {
        let world = World::new();
        world.model.script([sh("echo a > a.txt; sleep 600 &"), sh(script), "Done.".into()]);
        let mut terminal = world.aish(&["-y"]).terminal();
        terminal.enter("go").expect(sign);
        terminal.close();
        assert_no_process_is_left(&world);
        world.aish(&["MERGE"]).run().success();
        assert_eq!(world.sh("cat a.txt b.txt"), "a\nb\n");
    }
}

#[test]
fn a_deleted_worktree_comes_back_with_its_work() {
    let world = World::new();
    let remove = "chmod -R u+w \"$AISH_HOME\"/worktrees; rm -r \"$AISH_HOME\"/worktrees";
    world.model.script([
        sh("echo a > a.txt"),
        "One.".into(),
        sh("cat a.txt README.md > b.txt"),
        "Two.".into(),
    ]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("one").expect("1 file changed");
    world.sh(remove);
    terminal.enter("two").expect("2 files changed").enter("/exit").answer("n").wait();
    world.sh(remove);
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.sh("cat README.md a.txt b.txt"), "# Shop\na\na\n# Shop\n");
}

#[test]
fn work_follows_a_project_that_was_moved() {
    let world = World::new();
    world.model.script([
        sh("echo a > a.txt"),
        "One.".into(),
        sh("git log --format=%s; cat a.txt"),
        "Two.".into(),
    ]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("one").expect("1 file changed");
    world.sh("mv ../shop ../moved");
    terminal.enter("MERGE").expect("shop").enter("/exit").answer("n").wait();
    assert!(!world.project.exists());

    world.aish(&["-r", "-y", "--merge", "two"]).folder(world.root.join("moved")).run().success();
    has(&world.model.last().last_message(), "start\na\n");
    assert_eq!(world.read(world.root.join("moved/a.txt")), "a\n");
    assert_eq!(world.read(world.root.join("moved/README.md")), "# Shop\n");
}

/// aish's folder and the project share a small file system, which fills up after `free` KB more.
#[test]
#[ignore = "needs user namespaces, to mount a small file system"]
fn a_full_disk_loses_nothing() {
    const SCRIPT: &str = r#"
        set -eu
        mkdir ../disk && mount -t tmpfs -o size=8m tmpfs ../disk && cp -a . ../disk/shop && cd ../disk/shop
        export AISH_HOME=$PWD/../aish
        seq 20000 > mine.txt
        head -c $(( ($(df -k --output=avail . | tail -n 1) - $1) * 1024 )) /dev/zero > ../filler
        "$0" -y --merge go && echo first-try || [ $? != 134 ]
        head -n 20000 mine.txt | cmp - <(seq 20000)
        # A removed file keeps its space for as long as anything refers to it, as a Landlock rule may.
        : > ../filler
        "$0" -r -y --merge again
        head -n 20000 mine.txt | cmp - <(seq 20000)
        tail -n 1 mine.txt
        git status --porcelain --ignored
    "#;
    let mut failures = 0;
    for free in (0..100).step_by(4).chain((100..1000).step_by(30)) {
        let world = World::new();
        world.model.otherwise(|request| match request.last_message().ends_with("</result>") {
            true => "Done.".into(),
            false => sh("grep -q model mine.txt || echo model >> mine.txt; seq 9000 > new.txt"),
        });
        let output =
            world.program("unshare", &["-rm", "bash", "-c", SCRIPT, BINARY, &free.to_string()]).run();
        eprintln!("with {free} KB free");
        let output = output.success().says("model\n?? mine.txt\n?? new.txt\n");
        failures += usize::from(!output.stdout.contains("first-try"));
        assert_no_process_is_left(&world);
    }
    assert!(failures > 10, "the disk was full only {failures} times");
}
