//! Whole files, and `read`.

use super::*;

const CODE: &str = "fn a() {\n    one();\n}\n\nfn b() {\n    two();\n    three();\n}\n";

#[test]
fn a_comment_in_place_of_code_is_refused_with_the_reason() {
    for comment in [
        "// ... rest unchanged",
        "// rest of the file remains the same",
        "# ... existing code ...",
        "/* other functions unchanged */",
        "<!-- existing content here -->",
        "// ...",
        "[... 40 lines left out ...]",
    ] {
        let reason = refused("write", CODE, &format!("fn a() {{\n    uno();\n}}\n{comment}"));
        has(&reason, &format!("`{comment}` stands in for existing code"));
    }
}

#[test]
fn an_ordinary_comment_is_written() {
    for comment in [
        "// The rest of the bytes are padding.",
        "// Existing users keep their plan.",
        "f(...rest);",
        "/// unchanged.",
    ] {
        let text = format!("fn a() {{}}\n{comment}\n");
        gives("write", CODE, &text, &text);
    }
    let kept = format!("{CODE}// ... rest unchanged\n");
    gives("write", &kept, &kept.replace("two", "dos"), kept.replace("two", "dos"));
}

#[test]
fn a_line_that_read_cut_is_not_written_back_cut() {
    let world = World::new();
    world.write("a.txt", format!("{}\nold\n", "x".repeat(3000)));
    let shown = result(&world, "read", "a.txt").lines().nth(2).unwrap()[2..].to_owned();
    has(&result(&world, "write a.txt", &format!("{shown}\nnew")), "would be lost");
}

#[test]
fn markdown_with_fences_is_written_whole_or_not_at_all() {
    let whole = "# Use\n\n```sh\nrm -r x\n```\n\nThen:\n\n```rust\nmain();\n```\n";
    gives("write", "", whole, whole);
    let (world, bare) = (World::new(), "# Use\n\n```\nls\n```\n\nThe end.\n");
    has(&result(&world, "write doc/use.md", bare), "longer");
    assert!(!world.exists("doc"));
    world.model.script([format!("````write doc/use.md\n{bare}````"), "Done.".into()]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    assert_eq!(world.read("doc/use.md"), bare);
}

#[test]
fn what_the_user_saves_in_a_diff_tool_is_what_applies() {
    let world = World::new();
    world.write("../tool", "#!/bin/sh\necho '# Mine' > \"$2\"\n");
    world.sh("chmod +x ../tool");
    world.model.script([fenced("write README.md", "# Theirs"), "Done.".into()]);
    let tool = world.root.join("tool");
    assert_eq!(world.aish(&["-e", tool.to_str().unwrap(), "--merge", "go"]).terminal().wait(), 0);
    assert_eq!(world.read("README.md"), "# Mine\n");
    has(&world.model.last().last_message(), "-# Theirs\n+# Mine");
}

#[test]
fn read_numbers_lines_and_says_how_to_get_the_rest() {
    let world = World::new();
    world.write("a b.rs", CODE.replace('\n', "\r\n"));
    world.write("big.txt", "a line of some length\n".repeat(10_000));
    has(
        &result(&world, "read", "\"a b.rs\":5-6\nREADME.md"),
        "(lines 5-6 of 8)\n5|fn b() {\n6|    two();\n==> README.md",
    );
    let big = result(&world, "read", "big.txt");
    assert!(big.len() < 65_000 && big.contains("more lines: read big.txt:"));
    let failed = result(&world, "read", "absent\n.\nREADME.md:9");
    for reason in ["status=\"failed\"", "absent does not exist", "not a regular file", "no line 9"] {
        has(&failed, reason);
    }
}
