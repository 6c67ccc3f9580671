use serde_json::json;

use super::{Server, all, converse};
use crate::harness::{World, has, lacks, sh};

/// The versions that the page would send: of all the work, then of each file.
fn versions(server: &Server, id: &str) -> Vec<String> {
    all(&server.get(&format!("/view/changes?id={id}")).ok(), "data-version='([0-9a-f]+)'")
}

#[test]
fn a_conversation_shows_its_cost_results_and_checkpoints() {
    let world = World::new();
    world.write(
        world.data.join("config.toml"),
        "[prices.'openai:scripted']\ninput = 1000\ncached = 1000\noutput = 0\n",
    );
    let id = converse(&world, "say <i>", "cat <<'E' >/dev/null\n```\nE\necho '<i>' | tee '<i>'; exit 4");
    let server = Server::start(&world, &[]);
    let list = server.get("/list/conversations").is(200, "1 turn · $0.200");
    has(&list, "unmerged");
    let view = server.get(&format!("/view/conversation?id={id}")).is(200, "exit 4");
    has(&view, "<pre>&#60;i&#62;</pre>");
    has(&view, "exit <i class='number'>4</i></pre></figure>");
    let steps = server
        .get(&format!("/view/checkpoints?id={id}"))
        .is(200, "/undo 1</kbd><span class='aside'>&#60;i&#62;");
    for page in [list, view, steps, server.get(&format!("/view/changes?id={id}")).ok()] {
        lacks(&page, "<i>");
    }
}

#[test]
fn merge_takes_one_file_or_all() {
    let world = World::new();
    let id =
        converse(&world, "go", "echo '# Store' > README.md; echo a > --commit; echo b > 'b c'; echo d > d");
    let server = Server::start(&world, &[]);
    server.get(&format!("/view/changes?id={id}")).is(200, "<mark>Shop</mark></td><th class='added'>1</th>");

    server.post("/merge", json!({"id": id, "version": versions(&server, &id)[1]})).is(200, "Merged --commit");
    assert_eq!(world.sh("git status --short"), "?? --commit\n");
    server.post("/merge", json!({"id": id, "version": versions(&server, &id)[0]})).is(200, "Merged");
    assert_eq!(world.sh("cat README.md 'b c' d"), "# Store\nb\nd\n");
    server.get(&format!("/view/changes?id={id}")).is(200, "Nothing is unmerged");

    world.aish(&["/undo"]).run().success();
    assert!(!world.exists("d") && world.exists("--commit"));
}

#[test]
fn work_that_was_not_shown_or_that_conflicts_is_not_merged() {
    let world = World::new();
    let id = converse(&world, "go", "echo shown > README.md");
    let server = Server::start(&world, &[]);
    let shown = versions(&server, &id);
    world.block(&["-r"], "echo unseen > README.md");
    for version in shown {
        server.post("/merge", json!({"id": id, "version": version})).is(409, "changed since it was shown");
    }

    let shown = versions(&server, &id);
    world.write("README.md", "mine\n");
    server.post("/merge", json!({"id": id, "version": shown[0]})).is(409, "README.md");
    assert_eq!(world.read("README.md"), "mine\n");
}

#[test]
fn work_can_be_seen_while_its_conversation_is_open_in_a_terminal() {
    let world = World::new();
    world.model.script([sh("echo fresh > new.txt"), "Done.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("go").expect("1 file changed");
    let server = Server::start(&world, &[]);
    let id = all(&server.get("/list/conversations").ok(), "id=([^']+)").remove(0);
    server.get(&format!("/view/changes?id={id}")).is(200, "fresh");
    server.post("/merge", json!({"id": id, "version": versions(&server, &id)[0]})).is(409, "MERGE there");
    terminal.enter("MERGE").expect("Merged");
}
