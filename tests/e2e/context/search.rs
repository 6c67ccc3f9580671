//! `find`, and the project's description.

use serde_json::json;

use crate::harness::*;

fn shop() -> World {
    let world = World::new();
    let filler = "// Nothing to see on this line.\n".repeat(40);
    world.write(
        "src/cart.rs",
        format!("{filler}pub fn round_total(cents: f64) -> u64 {{\n    cents as u64\n}}\n"),
    );
    world.write(
        "src/checkout.rs",
        "pub fn pay_now() {\n    send(round_total(1.0));\n    log(round_total(2.0));\n}\n",
    );
    world.write("docs/shipping.md", "# Shipping\n\nParcels leave the warehouse on Mondays.\n");
    (0..40).for_each(|number| {
        world.write(format!("lib/part{number}.py"), format!("def part_{number}():\n    pay_now()\n"))
    });
    world
}

fn find(world: &World, flags: &[&str], before: &str, query: &str) -> String {
    world.model.script([sh(before), fenced("find", query), "Done.".into()]);
    world.aish(&[flags, &["-y", "go"]].concat()).run().success();
    let message = world.model.last().last_message();
    message.split_once("<result block=\"find\" status=\"ok\">\n").expect(&message).1.to_owned()
}

#[test]
fn a_definition_comes_before_its_uses_with_its_lines() {
    let found = find(&shop(), &[], ":", "rounding the totals");
    assert!(found.starts_with("src/cart.rs:39-43\n"), "{found}");
    has(&found, "41|pub fn round_total(");
    has(&found, "src/checkout.rs:");
}

#[test]
fn prose_and_paths_are_found_too() {
    let world = shop();
    assert!(find(&world, &[], ":", "when does a parcel leave").starts_with("docs/shipping.md:"));
    assert!(find(&world, &[], ":", "checkout").starts_with("src/checkout.rs:"));
    has(&find(&world, &[], ":", "zebra"), "Nothing matches");
}

#[test]
fn the_index_follows_the_worktree_and_survives_damage() {
    let world = shop();
    find(&world, &[], ":", "warehouse");
    let found = find(
        &world,
        &[],
        "mv docs/shipping.md docs/post.md; echo 'the warehouse cat' >> src/cart.rs",
        "warehouse",
    );
    has(&found, "docs/post.md:");
    has(&found, "44|the warehouse cat");
    lacks(&found, "shipping.md");
    world.sh("for file in \"$AISH_HOME\"/cache/search/*/*; do head -c 999 $file > cut; mv cut $file; done");
    assert!(find(&world, &[], ":", "warehouse").starts_with("docs/shipping.md:"));
}

#[test]
fn ignored_files_links_and_secrets_stay_out() {
    let world = shop();
    world.write(".gitignore", "built/\n");
    world.write(".aishignore", "private.txt\r\n");
    world.write(".env", "ZEBRA_TOKEN=zebra-8f3k2j9d0s7a\n");
    for path in ["built/out.txt", "private.txt", "../outside.txt"] {
        world.write(path, "zebra unseen\n");
    }
    world.write("notes.txt", "zebra uses zebra-8f3k2j9d0s7a\n");
    world.sh("ln -s \"$PWD/../outside.txt\" link.txt");
    let found = find(&world, &[], ":", "zebra");
    has(&found, "notes.txt:");
    lacks(&found, "unseen");
    lacks(&found, "8f3k2j9d0s7a");
}

#[test]
fn a_file_that_similar_commits_changed_ranks_first() {
    let world = World::new();
    for name in ["a", "b", "c"] {
        world.write(format!("{name}.py"), "retry = 1\n");
    }
    world.sh("git add -A; git commit -qm files; echo x >> b.py; git commit -qam 'Retry flaky uploads'");
    world.sh("echo y >> c.py; git commit -qam 'Rename things'");
    assert!(find(&world, &[], ":", "retry uploads").starts_with("b.py:"));
}

#[test]
fn embeddings_find_what_shares_no_word_and_are_made_once() {
    let (world, embedder) = (shop(), Model::start());
    embedder.otherwise(|_| {
        Reply::with(|request, stream| {
            let vector = |text: &serde_json::Value| {
                let is_post =
                    ["delivery", "Parcels"].iter().any(|word| text.as_str().unwrap().contains(word));
                json!({"embedding": if is_post { [1.0, 0.1] } else { [0.0, 1.0] }})
            };
            let data: Vec<_> = request.body["input"].as_array().unwrap().iter().map(vector).collect();
            stream
                .head(200, &["Content-Type: application/json"])
                .raw(json!({"data": data}).to_string().as_bytes());
        })
    });
    world.write(
        world.data.join("config.toml"),
        format!("[providers.vectors]\nurl = \"{}/v1\"\n", embedder.url),
    );
    let flags = ["--embedding-model", "vectors:small"];
    assert!(find(&world, &flags, ":", "delivery").starts_with("docs/shipping.md:"));
    let sent = embedder.requests().len();
    assert!(find(&world, &flags, ":", "delivery").starts_with("docs/shipping.md:"));
    assert_eq!(embedder.requests().len(), sent + 1);

    embedder.otherwise(|_| Reply::error(400, "no embeddings here"));
    assert!(find(&world, &flags, ":", "warehouse").starts_with("docs/shipping.md:"));
}

fn system_prompt(world: &World) -> String {
    world.model.script(["Ok."]);
    world.aish(&["hi"]).run().success();
    world.model.last().system()
}

#[test]
fn a_small_project_is_shown_whole_with_its_rules_and_git_state() {
    let world = World::new();
    world.write("README.md", "# Shop, edited\n");
    world.write("CLAUDE.md", "Use tabs.\n");
    let system = system_prompt(&world);
    for part in [
        std::env::consts::OS,
        "bash",
        "On PATH: git",
        "branch: main",
        "changes: README.md",
        "Use tabs.",
        "# Shop, edited",
    ] {
        has(&system, part);
    }
    world.write("AGENTS.md", "\u{feff}Use spaces.\r\n");
    has(&system_prompt(&world), "Rules from AGENTS.md\nUse spaces.\n");
    lacks(&system_prompt(&world), "Rules from CLAUDE.md");
}

#[test]
fn a_larger_project_gets_its_map_as_a_note_and_then_in_the_system_prompt() {
    let world = shop();
    world.model.otherwise(|request| {
        if request.raw.contains("Main definitions") { "Done.".into() } else { sh("sleep 0.05") }
    });
    world.aish(&["-y", "--max-steps", "1000", "go"]).run().success();
    has(&world.model.last().raw, "src/checkout.rs: pay_now");
    assert_eq!(world.model.last().system(), world.model.requests()[0].system());

    let system = system_prompt(&world);
    has(&system, "src/cart.rs: round_total");
    lacks(&system, "Nothing to see");
    world.write(".aishignore", "cart.rs\n");
    lacks(&system_prompt(&world), "cart.rs");
}

#[test]
fn the_description_keeps_to_a_budget_that_follows_the_window() {
    let world = World::plain();
    (0..3000).for_each(|number| world.write(format!("area{}/file{number}.txt", number % 100), ""));
    let wide = system_prompt(&world).len();
    world.write(world.data.join("config.toml"), "[providers.openai]\nwindow = 8000\n");
    let narrow = system_prompt(&world).len();
    assert!(narrow < 2500 && narrow < wide && wide < 8000, "{narrow} and {wide} bytes");
}
