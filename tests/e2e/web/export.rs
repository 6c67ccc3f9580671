use super::{Server, all, converse};
use crate::harness::{World, has, lacks};

#[test]
fn a_folder_exports_as_one_file_that_loads_nothing() {
    let world = World::plain();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    world.write("book/.aillyrc", "---\nview: {hero: Ada}\n---\n");
    world.write("book/1.md", format!("Introduce {{{{hero}}}} with {token}"));
    world.write("book/1.md.ailly.md", "# Ada\n\n<script>1</script>\n\n![map](http://127.0.0.1/map.png)");
    world.aish(&["serve", "book", "--export", "book.html"]).without("OPENAI_API_KEY").run().success();
    let page = world.read("book.html");
    has(&page, "Introduce Ada");
    has(&page, "<h1>Ada</h1>");
    for absent in ["<script", "<img", "url(", "@import", &token] {
        lacks(&page, absent);
    }
    world.aish(&["serve", "--thread", "./book", "--export", "thread.html"]).run().success();
    lacks(&world.read("thread.html"), &token[..12]);
    assert_eq!(all(&page, "<link[^>]*href='([a-z]+)"), ["data"]);
    assert_eq!(Server::start(&world, &["book"]).get("/export/folder").ok(), page);
}

#[test]
fn a_conversation_exports_by_id() {
    let world = World::new();
    let id = converse(&world, "count to three", "seq 3");
    world.aish(&["serve", "--thread", &id, "--export", "talk.html"]).run().success();
    let page = world.read("talk.html");
    has(&page, "<title>count to three</title>");
    has(&page, "<pre>1\n2\n3</pre>");
    assert_eq!(Server::start(&world, &[]).get(&format!("/export/conversation?id={id}")).ok(), page);
}

#[test]
fn a_prompt_named_by_mistake_is_not_written_over() {
    let world = World::new();
    world.aish(&["serve", "--export", "README.md"]).run().exits(2).says("ends in .html");
    assert_eq!(world.read("README.md"), "# Shop\n");
}

#[test]
fn an_export_saved_among_the_prompts_is_not_one_of_them() {
    let world = crate::batch::folder(&[(".aillyrc", ""), ("page.html", "<p>A prompt</p>")]);
    assert_eq!(crate::batch::sent(&world, &[]).len(), 1);
    world.aish(&["serve", "--export", "book.html"]).run().success();
    assert!(crate::batch::sent(&world, &[]).is_empty());
    lacks(&crate::batch::call(&world, &["--plugin", "rag", "--print-prompt"]).success().stdout, "book.html");
}
