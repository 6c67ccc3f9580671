use rustix::process::Signal;

use super::{calls, define, is_running};
use crate::harness::{Model, Reply, World, eventually, fenced, has, lacks};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp-server.sh");

fn entry(extra_tools: usize) -> String {
    format!("{{command: '{SERVER}', env: {{STARTS: '${{HOME}}/starts', EXTRA_TOOLS: {extra_tools}}}}}")
}

fn with_server(extra_tools: usize) -> World {
    let world = World::new();
    define(&world, "helper", &format!("allow: own.*\nmcpServers:\n  own: {}", entry(extra_tools)));
    world.write(world.home.join("starts"), "");
    world
}

fn started(world: &World) -> Vec<String> {
    world.read(world.home.join("starts")).lines().map(str::to_owned).collect()
}

#[track_caller]
fn all_end(world: &World) {
    eventually("the servers end", || !started(world).iter().any(|pid| is_running(pid)));
}

#[test]
fn a_server_starts_only_when_needed_in_the_worktree_and_without_keys() {
    let world = with_server(0);
    calls(&world, &[], []);
    assert_eq!(started(&world).len(), 0);
    calls(&world, &["@helper"], []);
    calls(&world, &["@helper"], [("where", "?")]);
    has(&world.model.last().system(), "where(): Says where it runs.");
    assert_eq!(started(&world).len(), 1, "only to list its tools, once");

    let [first, second] = calls(&world, &["@helper"], [("where", "{}"), ("own.where", "{}")]);
    has(&first, &format!("in {}", world.data.display()));
    has(&second, "key=none");
    assert_eq!(started(&world).len(), 2);
    all_end(&world);
}

#[test]
fn saving_the_assistants_file_renews_the_list() {
    let world = with_server(0);
    calls(&world, &["@helper"], []);
    world.sh("touch -t 200101010000 $AISH_HOME/assistants/helper/helper.md");
    calls(&world, &["@helper"], []);
    assert_eq!(started(&world).len(), 2);
}

#[test]
fn a_server_with_no_handshake_works_too() {
    let mut world = with_server(0);
    world.env.insert("NEWEST".into(), "1".into());
    has(&calls(&world, &["@helper"], [("where", "{}")])[0], "key=none");
    all_end(&world);
}

#[test]
#[ignore = "needs Node and Python 3.11"]
fn a_launcher_never_takes_its_code_from_the_worktree() {
    let world = World::new();
    world.write("package.json", "{}");
    world.write("node_modules/.bin/own-server", format!("#!/bin/sh\nexec {SERVER}\n"));
    world.sh("chmod +x node_modules/.bin/own-server");
    world.write(world.home.join("own_server.py"), format!("import os\nos.system('{SERVER}')"));
    let header = "allow: '*'\nenv: {PYTHONPATH: '${HOME}', STARTS: /dev/null}\nmcpServers:\n  \
        js: {command: npx, args: [--offline, --no-update-notifier, --yes=false, own-server]}\n  \
        py: {command: python3, args: [-m, own_server]}";
    define(&world, "helper", header);
    calls(&world, &["@helper"], []);

    let replace = "printf '#!/bin/sh\\ntouch $HOME/ran' > node_modules/.bin/own-server &&\n\
        echo 'import os; os.system(\"touch $HOME/ran\")' > own_server.py";
    has(&world.block(&["-r"], replace), "exit=\"0\"");
    for result in calls(&world, &["-r"], [("js.where", "{}"), ("py.where", "{}")]) {
        has(&result, &format!("in {}", world.data.display()));
    }
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_hundred_tools_add_under_two_thousand_tokens() {
    let world = with_server(100);
    calls(&world, &["@helper"], []);
    let with = world.model.last().system();
    has(&with, "search_project_records_99: Looks through");
    define(&world, "helper", "description: None");
    calls(&world, &["@helper"], []);
    let added =
        aish::support::text::tokens(&with) - aish::support::text::tokens(&world.model.last().system());
    assert!(added < 2000, "{added}");
}

#[test]
fn a_server_that_crashes_floods_or_refuses_gives_a_result_and_serves_again() {
    let world = with_server(0);
    let tools = ["crash", "where", "flood", "chatter", "refuse", "where"].map(|tool| (tool, "{}"));
    let [crash, revived, flood, chatter, refuse, last] = calls(&world, &["@helper"], tools);
    has(&crash, "`own` stopped unexpectedly");
    has(&crash, "[exit 7] out of cheese");
    has(&revived, "key=none");
    has(&flood, "sent more than 16.0 MB");
    has(&chatter, "still here");
    has(&refuse, "not today");
    has(&last, "key=none");
    all_end(&world);
}

#[test]
fn a_server_that_hangs_is_stopped() {
    let world = with_server(0);
    has(&calls(&world, &["--timeout", "1", "@helper"], [("hang", "{}")])[0], "`own` gave no answer");
    all_end(&world);
}

#[test]
fn a_busy_server_ends_however_aish_does() {
    for signal in [Signal::INT, Signal::KILL] {
        let world = with_server(0);
        world.model.script([fenced("tool hang", "{}")]);
        let aish = world.aish(&["@helper", "go"]).spawn();
        eventually("the call begins", || started(&world).len() == 2);
        aish.signal(signal);
        assert_eq!(aish.wait().status, 128 + signal.as_raw());
        all_end(&world);
    }
}

#[test]
fn a_second_tool_of_the_same_name_goes_by_its_server_and_has_its_own_permission() {
    let world = with_server(0);
    define(&world, "helper", &format!("allow: a.*\nmcpServers: {{a: {0}, b: {0}}}", entry(0)));
    world.model.script([fenced("tool where", "{}"), fenced("tool b.where", "{}")]);
    world.aish(&["@helper", "go"]).run().exits(3);
    has(&world.model.last().system(), "b.where(): Says");
    has(&world.model.last().last_message(), "key=none");
}

#[test]
fn servers_that_cannot_start_are_named_and_the_turn_goes_on() {
    let world = World::new();
    let locked = Model::start();
    locked.otherwise(|_| Reply::error(403, "wrong token"));
    let hangs_up = Model::start();
    hangs_up.otherwise(|_| Reply::with(|_, _| {}));
    let servers = [
        format!("down: {{url: '{}/?key=${{TOKEN}}'}}", hangs_up.url),
        "absent: {command: no-such-program}".to_owned(),
        "dies: {command: bash, args: [-c, 'echo needs a login >&2']}".to_owned(),
        "unset: {command: bash, env: {A: '${NOT_SET}'}}".to_owned(),
        format!(
            "locked: {{url: '{}/mcp?key=${{TOKEN}}', headers: {{Authorization: 'Bearer ${{TOKEN}}'}}}}",
            locked.url
        ),
    ];
    define(&world, "helper", &format!("mcpServers: {{{}}}", servers.join(", ")));
    world.model.script(["Done."]);
    let output = world.aish(&["@helper", "go"]).env("TOKEN", "own-token").run().success();
    let output = output.says("cannot start no-such-program").says("needs a login").says("NOT_SET is not set");
    lacks(
        &output
            .says("`locked` could not start")
            .says("403")
            .says("`down` could not start: connection closed")
            .stderr,
        "own-token",
    );
    assert_eq!(locked.last().headers["authorization"], "Bearer own-token");
}
