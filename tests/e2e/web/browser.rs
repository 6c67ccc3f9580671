//! Prepares a project for `tests/browser/story.js`, and checks what its clicks and keys did.

use super::Server;
use crate::harness::{Reply, World, eventually, fenced, has, sh};

const HARBOUR: &str = "# The harbour\n\nMara had the *Petrel* loaded before the town woke. The chandler had sent everything \
    but the spare anchor, and a note in its place.\n\n> Back by Thursday. Mind the glass: it has been falling since noon.\n\n\
    She counted what she did have:\n\n| Stores | Enough for |\n|---|---|\n| Water | nine days |\n| Biscuit | twelve days |\n\n\
    The map was marked <img src=\"http://127.0.0.1:1/map.png\">, which she took for a joke.";
const CART: &str = "pub struct Cart {\n    items: Vec<Item>,\n}\n\nimpl Cart {\n    /// The total, in cents.\n    \
    pub fn cents(&self) -> u64 {\n        let total: f64 = self.items.iter().map(Item::price).sum();\n        \
    (total * 100.0) as u64\n    }\n}\n";

fn project() -> World {
    let world = World::plain();
    world.write(world.data.join("config.toml"), "[prices.'openai:scripted']\ninput = 30\noutput = 150\n");
    world.write("book/.aillyrc", "---\nskip: false\n---\nYou write a short sea story.");
    world.write(".aillyrc", "---\nskip: true\n---\n");
    world.write(
        "book/01-harbour.md",
        "Open in the harbour, before dawn.\nMara is loading her boat.\n\nKeep it under 200 words.\n",
    );
    world.write("book/02-storm.md", "The storm arrives on the second night. ");
    world.model.script([HARBOUR, "The wind rose."]);
    world.aish(&["gen", "--yes"]).run().success();
    world.write("book/03-landfall.md", "Bring her ashore.");

    world.write("cart.rs", CART);
    let fix = "<<<<<<< SEARCH\n        (total * 100.0) as u64\n=======\n        // A cast alone would drop the last cent of 19.99.\n        \
        (total * 100.0).round() as u64\n>>>>>>> REPLACE";
    world.model.script([
        sh("grep -n 'as u64' cart.rs"),
        format!("The cast truncates, so `19.99` becomes 1998 cents.\n\n```edit cart.rs\n{fix}\n```").into(),
        fenced("write NOTES.md", "Totals are rounded to the nearest cent."),
        "The total is now **rounded**, not truncated. I have not run the tests.".into(),
    ]);
    world.aish(&["-y", "the cart total is off by a cent, fix it"]).run().success();
    world
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_person_edits_a_prompt_generates_and_merges_a_file() {
    let world = project();
    let signal = world.root.join("go-on");
    let held = Reply::with(move |_, stream| {
        stream.text("The lighthouse ");
        eventually("the page shows the first words", || signal.exists());
        stream.text("**swept the water** twice.").finish("stop");
    });
    world.model.script([held, "She landed.".into(), Reply::hanging("Never finished")]);

    let server = Server::start(&world, &[]);
    let chromium = which::which("chromium").unwrap();
    let story = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/story.js");
    let node = world.program("node", &[story, &server.url, chromium.to_str().unwrap()]);
    node.env("SCREENSHOTS", std::env::var_os("SCREENSHOTS").unwrap_or_default()).run().success();

    has(&world.read("book/02-storm.md"), "Add a lighthouse.");
    has(&world.read("book/02-storm.md.ailly.md"), "twice. Mine.");
    has(&world.sh("cat book/.replaced/*"), "Theirs.");
    has(&world.read("book/03-landfall.md.ailly.md"), "She landed.");
    has(&world.read("book/03-landfall.md"), "Unsaved.");
    has(&world.read("cart.rs"), ".round()");
    assert!(!world.exists("NOTES.md"));
}
