//! Who gets the network.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::systems::everywhere;
use super::{results, steps};
use crate::harness::{World, has, lacks, sh};

/// Starts a server that greets `clients` clients, and returns a script that prints its greeting.
fn greeter(clients: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().take(clients).for_each(|client| _ = client.unwrap().write_all(b"greetings\n"));
    });
    format!("cat < /dev/tcp/127.0.0.1/{port}")
}

#[test]
fn only_a_confirmed_block_has_the_network_unless_net_is_on() {
    everywhere(|world, _| {
        let fetch = greeter(2);
        let result = world.block(&[], &fetch);
        lacks(&result, "greetings");
        has(&result, "no network");
        has(&world.block(&["--net"], &fetch), "greetings");

        // `a` confirms the block on the screen, and not those after it.
        world.model.script([sh(&fetch), sh(&fetch), "Done.".into()]);
        world.aish(&["go"]).terminal().answer("a").expect("need the network").answer("n").expect("Done.");
        let [confirmed, unattended] = results(world);
        has(&confirmed, "greetings");
        lacks(&unattended, "greetings");
    });
}

#[test]
fn a_block_that_wanted_the_network_can_run_again_from_where_it_started() {
    let world = World::new();
    world.write("sub/file", "");
    world.model.script([sh(&format!("cd sub && {}", greeter(1))), "Done.".into()]);
    world.aish(&["-y", "go"]).terminal().expect("need the network").answer("y").expect("Done.");
    has(&world.model.last().last_message(), "exit=\"0\">\ngreetings\n");
}

#[test]
#[ignore = "needs perl"]
fn an_unattended_block_reaches_no_local_socket() {
    everywhere(|world, system| {
        let (service, agent) = (world.root.join("service.sock"), world.root.join("agent.sock"));
        let _listeners = [&service, &agent].map(|path| UnixListener::bind(path).unwrap());
        world.env.insert("SSH_AUTH_SOCK".into(), agent.clone().into());
        let reaches = |flags: &[&str], socket: &std::path::Path| {
            let connect = "exit !IO::Socket::UNIX->new(shift)";
            let script = format!("perl -MIO::Socket::UNIX -e '{connect}' {}", socket.display());
            world.block(flags, &script).contains("exit=\"0\"")
        };
        assert!(!reaches(&[], &service) && reaches(&["--net"], &service));
        if system.namespaces {
            assert!(!reaches(&["--net"], &agent));
        }
    });
}

#[test]
#[ignore = "needs perl"]
fn with_namespaces_unattended_blocks_share_a_private_loopback() {
    everywhere(|world, system| {
        if system.namespaces {
            let serve = r#"perl -MIO::Socket::INET -e '$| = 1; $s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1");
                print $s->sockport, "\n"; print {$s->accept} "greetings\n" while 1' > port &
                until [ -s port ]; do sleep 0.01; done"#;
            let fetch = "head -1 < /dev/tcp/127.0.0.1/$(cat port)";
            let [same, next] = steps(world, &[], [&format!("{serve}; {fetch}"), fetch]);
            has(&same, "\ngreetings\n");
            has(&next, "\ngreetings\n");
        }
    });
}

#[test]
fn ctrl_c_at_the_offer_of_the_network_stops_the_turn() {
    let world = World::new();
    world.model.script([sh("echo 'Could not resolve host'; false"), "Going on.".into()]);
    assert_eq!(world.aish(&["-y", "go"]).terminal().expect("Run it again").keys("\x03").wait(), 130);
    assert_eq!(world.model.requests().len(), 1);
}
