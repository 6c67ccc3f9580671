//! Resuming, also after a crash.

use rustix::process::Signal;

use crate::harness::*;

#[test]
fn resume_answers_a_message_that_a_crash_left_unanswered() {
    let world = World::new();
    world.model.script([Reply::hanging(""), "Here you are.".into()]);
    let running = world.aish(&["an important question"]).spawn();
    eventually("a request", || world.model.requests().len() == 1);
    running.signal(Signal::KILL);
    running.wait();
    world.aish(&["-r"]).terminal().expect("an important question").expect("Here you are.").expect("❯ ");
    assert_eq!(world.model.last().messages()[1..], [("user".to_owned(), "an important question".to_owned())]);
}

#[test]
fn a_block_that_was_cut_off_is_reported_and_not_run_again() {
    for resume in [&["-r", "-y", "--merge"][..], &["-r", "-y", "--merge", "what now?"]] {
        let world = World::new();
        let reply = "```sh\necho fir$((1))st | tee -a log\n```\n```sh\necho second >> log; echo wai$((1))ting; sleep 600\n```\n\
                     ```sh\necho third >> log\n```";
        world.model.script([reply, "I see."]);
        let mut terminal = world.aish(&["-y", "go"]).terminal();
        terminal.expect("wai1ting").child.kill().unwrap();
        terminal.wait();
        world.aish(resume).run().success().says("cut off");
        let request = world.model.last().raw;
        has(&request, "exit=\\\"0\\\">\\nfir1st");
        has(&request, "while this block was running");
        assert_eq!(world.read("log"), "fir1st\nsecond\n");
    }
}

#[test]
fn a_crash_at_a_question_keeps_the_blocks_before_it() {
    let world = World::new();
    world.model.script(["```sh\necho one >> log\n```\n```sh\necho two >> log\n```", "Done."]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.answer("y").expect("exit 0").expect("[y/n").child.kill().unwrap();
    terminal.wait();
    world.aish(&["-r"]).terminal().answer("y").expect("Done.").enter("MERGE").expect("Merged");
    assert_eq!(world.read("log"), "one\ntwo\n");
}

#[test]
fn each_folder_resumes_its_own_conversation() {
    let world = World::new();
    world.write("../other/x", "");
    world.write("sub/x", "");
    world.model.otherwise(|_| "Ok.".into());
    world.aish(&["about the shop"]).run().success();
    world.aish(&["about the other"]).folder("../other").run().success();
    world.aish(&["-r", "more"]).folder("sub").run().success();
    assert_eq!(world.model.last().messages()[1].1, "about the shop");
}

#[test]
fn two_processes_in_one_project_do_not_disturb_each_other() {
    let world = World::new();
    world.model.script([sh("echo a > a.txt"), "A done.".into(), sh("ls; echo b > b.txt"), "B done.".into()]);
    let (mut a, mut b) = (world.aish(&["-y"]).terminal(), world.aish(&["-y"]).terminal());
    a.enter("make a").expect("A done.");
    b.enter("make b").expect("B done.");
    lacks(&world.model.last().last_message(), "a.txt");
    b.enter("MERGE").expect("Merged b.txt");
    a.enter("MERGE").expect("Merged a.txt");
    assert_eq!(world.sh("cat a.txt b.txt"), "a\nb\n");
}

#[test]
fn the_shell_asks_before_it_sends_again_what_the_user_stopped() {
    let world = World::new();
    world.model.script([Reply::hanging(""), "Sent again.".into()]);
    let mut terminal = world.aish(&["-i", "delete it all"]).terminal();
    eventually("the request", || world.model.requests().len() == 1);
    assert_eq!(terminal.keys("\x03").expect("Interrupted").enter("/exit").wait(), 0);
    assert_eq!(world.aish(&["-r"]).terminal().expect("Send it again?").answer("n").enter("/exit").wait(), 0);
    assert_eq!(world.model.requests().len(), 1);
    world.aish(&["-r"]).terminal().answer("y").expect("Sent again.");
}
