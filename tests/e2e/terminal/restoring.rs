use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, SpecialCodeIndex, tcgetattr};

use super::{CTRL_C, CTRL_D};
use crate::harness::{BINARY, Reply, Terminal, World, has, sh};

#[track_caller]
fn assert_ordinary(terminal: &Terminal) {
    let mode = tcgetattr(&*terminal.pty).unwrap();
    assert!(mode.local_modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG));
    assert_eq!(mode.special_codes[SpecialCodeIndex::VINTR], 3);
    let raw = terminal.raw();
    assert!(raw.rfind("\x1b[?2004l") > raw.rfind("\x1b[?2004h"), "{raw:?}");
}

#[test]
fn the_terminal_is_restored_however_and_wherever_aish_ends() {
    let places: [fn(&World, &mut Terminal); 4] = [
        |_, terminal| _ = terminal.expect("❯ "),
        |world, terminal| {
            world.model.script([Reply::hanging("Thinking ")]);
            terminal.enter("go").expect("Thinking");
        },
        |world, terminal| {
            world.model.script([sh("true")]);
            terminal.enter("go").expect("Run?");
        },
        |world, terminal| {
            world.model.script([sh("true")]);
            terminal.enter("go").answer("n").expect("Why not?");
        },
    ];
    for (signal, status) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        for reach in places {
            let world = World::new();
            let mut terminal = world.aish(&[]).terminal();
            reach(&world, &mut terminal);
            kill_process(Pid::from_child(&terminal.child), signal).unwrap();
            assert_eq!(terminal.wait(), status);
            assert_ordinary(&terminal);
        }
    }
    let world = World::new();
    let mut terminal = world.aish(&[]).terminal();
    assert_eq!(terminal.expect("❯ ").keys(CTRL_D).wait(), 0);
    assert_ordinary(&terminal);
}

#[test]
fn ctrl_z_hands_back_an_ordinary_terminal_and_fg_carries_on() {
    let world = World::new();
    world.model.script([sh("echo $((6 * 7))"), Reply::hanging("Thinking ")]);
    // Each time aish stops, this shell waits for a line and brings it back.
    let script = format!(
        "set -m; back() {{ read -p \"stop $1: \"; fg > /dev/null; }}; '{BINARY}'; back 1; back 2; back 3"
    );
    let mut terminal = world.program("bash", &["-c", &script]).terminal();
    let suspend = |terminal: &mut Terminal, stop: &str| {
        assert_ordinary(terminal.keys("\x1a").expect(stop));
        terminal.keys("\r");
    };
    suspend(terminal.expect("❯ ").keys("half").expect("half"), "stop 1:");
    suspend(terminal.expect("❯ half").line(" done").expect("Run? [y/n/e/a/?]"), "stop 2:");
    suspend(terminal.answer("y").expect("42").expect("Thinking"), "stop 3:");
    crate::harness::eventually("aish is back", || terminal.raw().ends_with("\x1b[?2004h"));
    assert_eq!(terminal.keys(CTRL_C).enter("/exit").wait(), 0);
    has(&world.model.requests()[0].last_message(), "half done");
}
