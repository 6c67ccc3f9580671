//! One block, and what carries to the next.

use rustix::process::Signal;

use super::{results, steps};
use crate::harness::{KEY, World, eventually, has, lacks, sh};

#[test]
fn directory_variables_and_functions_carry_over() {
    let world = World::new();
    let set = r#"mkdir -p "a b" && cd "a b"; plain=$'two\nlines "quoted" $x'; export OUT=1; list=(x "y z")
        shopt -s extglob
        greet() { case $1 in @(a|b)) echo "hi $1";; esac; }; unset LANG"#;
    let get =
        r#"echo "${PWD##*/}|$plain|$(printenv OUT)|$(printenv plain)|${list[1]}|${LANG-gone}"; greet a"#;
    for flags in [&[][..], &["--no-sandbox"]] {
        let [moved, _, seen] = steps(&world, flags, [set, "true", get]);
        has(&moved, "The directory is now");
        has(&seen, "a b|two\nlines \"quoted\" $x|1||y z|gone\nhi a\n");
    }
}

#[test]
fn nothing_that_a_block_does_to_its_shell_wedges_the_next() {
    let world = World::new();
    for (script, ending) in [
        ("exit 3", "exit=\"3\""),
        ("set -euo pipefail; false; echo unreachable", "exit=\"1\""),
        ("if then fi (", "exit=\"2\""),
        ("echo 'unclosed", "exit=\"2\""),
        ("exec true", "exit=\"0\""),
        ("kill -9 $$", "exit=\"137\""),
        ("exec >/dev/null 2>&1 <&-; set -xv", "exit=\"0\""),
        ("trap 'echo mine' EXIT; IFS=k; readonly FIXED=1", "mine"),
        ("declare() { :; }; printf() { :; }; eval() { :; }; exit() { :; }; false", "exit=\"1\""),
        ("mkdir gone; cd gone; rmdir ../gone", "exit=\"0\""),
        ("export HUGE=$(head -c 200000 /dev/zero | tr '\\0' x)", "exit=\"0\""),
        ("echo a\0b", "NUL"),
    ] {
        let [_, result, next] =
            steps(&world, &[], ["kept=yes", script, "FIXED=2; cat README.md; echo $kept"]);
        has(&result, ending);
        lacks(&result, "unreachable");
        lacks(&result, "__aish");
        assert_eq!(next, "<result block=\"sh\" exit=\"0\">\n# Shop\nyes\n</result>", "after {script}");
    }
}

#[test]
fn state_is_kept_when_a_block_exits_early_but_options_are_not() {
    let [_, seen] =
        steps(&World::new(), &[], ["set -e; before=1; false; after=1", "false; echo $before,$after."]);
    has(&seen, "\n1,.\n");
}

#[test]
fn errors_give_the_scripts_own_line_numbers() {
    let [_, result] = steps(&World::new(), &[], ["f() {\n:\n}; x=1", "true\nno-such-command"]);
    has(&result, "line 2: no-such-command: command not found");
}

#[test]
fn a_long_script_runs_whole() {
    let script = format!("wc -l <<'END'\n{}END", "some words on a line\n".repeat(10_000));
    has(&World::new().block(&[], &script), "10000\n");
}

#[test]
fn nothing_waits_for_a_person() {
    let world = World::new();
    world.sh("git config core.pager 'sleep 500'; git config core.editor 'sleep 500'");
    let script =
        "cat; read -r line || echo closed; git -p log --format=%s; git commit -q --amend && echo amended
        printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill";
    let result = world.block(&[], script);
    has(&result, "closed\nstart\namended\n");
    has(&result, "terminal prompts disabled");
}

#[test]
fn a_timeout_keeps_the_output_so_far_even_if_the_script_resists() {
    let script = "trap '' TERM; echo partial; sleep 500; echo unreachable";
    let [result, next] = steps(&World::new(), &["--timeout", "2"], [script, "echo next"]);
    has(&result, "partial\nTimed out after");
    has(&next, "\nnext\n");
}

#[test]
fn ctrl_c_stops_the_block_and_not_aish() {
    let world = World::new();
    world.model.script([sh("echo par$((1))tial; sleep 500"), "Fine.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("go").expect("par1tial").keys("\x03").expect("interrupted").enter("again").expect("Fine.");
    let sent = world.model.last().raw;
    has(&sent, "par1tial");
    has(&sent, "interrupted");
}

#[test]
fn an_interrupted_run_exits_130() {
    let world = World::new();
    world.model.script([sh("touch started; sleep 500")]);
    let running = world.aish(&["-y", "--no-worktree", "go"]).spawn();
    eventually("the block starts", || world.exists("started"));
    running.signal(Signal::INT);
    running.wait().exits(130);
}

#[test]
fn state_survives_a_resume_without_credentials_reaching_the_disk() {
    let mut world = World::new();
    world.env.insert("INHERITED".into(), "from-the-environment".into());
    world.write("src/.env", "export DB_PASSWORD=hunter2-hunter2\n");
    world.block(&[], "cd src; . ./.env; here=$PWD; f() { echo called; }");
    let saved = world.sh(&format!("cat {}/shells/*/state.json", world.data.display()));
    for secret in ["DB_PASSWORD", "INHERITED", "OPENAI_API_KEY"] {
        lacks(&saved, secret);
    }
    has(&world.block(&["-r"], "f; [ $here = $PWD ] && echo ${PWD##*/}"), "called\nsrc\n");
}

#[test]
fn a_move_into_the_real_folder_leads_back_to_the_worktree() {
    let world = World::new();
    let [_, wrote] = steps(&world, &[], [&format!("cd {}", world.project.display()), "echo x > new.txt"]);
    has(&wrote, "exit=\"0\"");
    assert!(!world.exists("new.txt"));
}

#[test]
fn keys_are_not_in_a_blocks_environment_even_unconfined() {
    let world = World::new();
    let script = format!("env | grep -c {}", &KEY[..12]);
    has(&world.block(&["--no-sandbox"], &script), "\n0\n");
}

#[test]
fn a_dry_run_runs_nothing() {
    let world = World::new();
    world.model.script([sh("touch ran")]);
    world.aish(&["-x", "-y", "--no-worktree", "--no-sandbox", "go"]).run().success().says("touch ran");
    assert!(!world.exists("ran"));
}

#[test]
fn the_test_starts_afresh() {
    let world = World::new();
    let test = "echo \"test:${PLANTED-none}:$(ls README.md)\"; false";
    world.model.script([
        sh("mkdir a; touch a/b; cd a; export PLANTED=1; ls() { :; }"),
        "Done.".into(),
        "No.".into(),
    ]);
    world.aish(&["-y", "--test", test, "go"]).run().exits(3);
    let [result] = results(&world);
    has(&result, "test:none:README.md");
}
