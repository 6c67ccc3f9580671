use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each block as `header|body`, with its flaw if it has one.
fn blocks(text: &str) -> Vec<String> {
    let flaw = |block: &Block| block.flaw.map_or_default(|flaw| format!("|{flaw:?}"));
    parse(text)
        .blocks
        .iter()
        .map(|block| format!("{}|{}{}", block.action.header(), block.body, flaw(block)))
        .collect()
}

#[test]
fn each_fence_names_its_action() {
    let reply = "```Bash\na\n```\n~~~sh host\nb\n~~~\n```sh background\nc\n```\n```write \"a b.txt\"\nd\n```\n\
                 ```read x.rs\ny.rs\n```\n```find\ne\n```\n```tool web.search\n{}\n```";
    let expected = [
        "sh|a\n",
        "sh host|b\n",
        "sh background|c\n",
        "write a b.txt|d\n",
        "read|x.rs\ny.rs\n",
        "find|e\n",
        "tool web.search|{}\n",
    ];
    assert_eq!(blocks(reply), expected);
}

#[test]
fn other_fences_and_fences_below_the_top_level_are_text() {
    for reply in [
        "```console\nls\n```",
        "```\nls\n```",
        "```sh setup.sh\nls\n```",
        "> ```sh\n> ls\n> ```",
        "1. Run:\n\n   ```sh\n   ls\n   ```",
        "Like so:\n\n    ```sh\n    ls\n    ```",
        "```sh ls```",
        "````markdown\n```sh\nls\n```\n````",
        "```markdown\n```sh\na\n```\n```sh\nb\n```\n```",
    ] {
        assert_eq!(blocks(reply), [""; 0], "{reply}");
    }
    assert_eq!(blocks("- first\n```sh\nls\n```"), ["sh|ls\n"]);
    assert_eq!(blocks("  ```sh\r\n  ls\r\n  ```\r\n"), ["sh|ls\n"]);
}

#[test]
fn a_fence_in_a_here_document_or_a_string_stays_in_the_script() {
    for body in [
        "cat > a.md <<'EOF'\n```\nx\n```\n```sh\nrm x\n```\nEOF\necho done\n",
        "cat <<-\"A B\" <<\\TWO\n```\n\tA B\n```\nTWO\n",
        "git commit -m \"$(cat <<'EOF'\nit's\n```\nEOF\n)\"\n",
        "echo 'a\n```\nb'\n",
        "echo $((1 << 4)) ${#x} <<< y # it's <<EOF\n",
        "echo $'it\\'s' \"<<EOF\" \\'; ((x <<= 1))\n",
    ] {
        assert_eq!(blocks(&format!("```sh\n{body}```\nIt's done.")), [format!("sh|{body}")]);
    }
}

#[test]
fn an_unclosed_string_is_left_for_bash_to_report() {
    assert_eq!(blocks("```sh\necho 'oops\n```\nThen we see."), ["sh|echo 'oops\n"]);
}

#[test]
fn a_block_that_never_closes_is_unfinished() {
    assert_eq!(blocks("```sh\na\n```\n```sh\nrm -r bui"), ["sh|a\n", "sh|rm -r bui\n|Unfinished"]);
    assert_eq!(blocks("```sh\ncat <<EOF\n```\n"), ["sh|cat <<EOF\n```\n|Unfinished"]);
    assert_eq!(blocks("```sh\na\n```sh\nb\n```"), ["sh|a\n```sh\nb\n```\n|Unfinished"]);
}

#[test]
fn a_markdown_file_is_written_whole_or_not_at_all() {
    let labelled = "# T\n```sh\nmake\n```\n- a\n  ```\n  b\n  ```\n";
    assert_eq!(blocks(&format!("```write a.md\n{labelled}```")), [format!("write a.md|{labelled}")]);
    let bare = "Run:\n```\nmake\n```\nDone.\n";
    assert_eq!(blocks(&format!("````write a.md\n{bare}````")), [format!("write a.md|{bare}")]);
    assert_eq!(blocks(&format!("```write a.md\n{bare}```")), ["write a.md|Run:\n|Ambiguous"]);
    assert_eq!(blocks("```write a.md\nSee:\n```\nUser: hi\n```\n```"), ["write a.md|See:\n|Ambiguous"]);
    assert_eq!(blocks("```write a.py\n\"\"\"\n```\nx\n```\n\"\"\"\n```"), ["write a.py|\"\"\"\n|Ambiguous"]);
    assert_eq!(blocks("```write a.py\nprint(1)\n```\nIt prints\n```\n1\n```"), ["write a.py|print(1)\n"]);
}

#[test]
fn the_first_code_is_taken_whole_or_not_at_all() {
    for (path, reply, code) in [
        ("a.rs", "Here:\n```rust\n  a\n\nb\n```\n```\nsecond\n```", Ok("  a\n\nb\n")),
        ("a.md", "````md\n```\ninner\n```\n````", Ok("```\ninner\n```\n")),
        ("a.md", "```md\nRun:\n```sh\nx\n```\nThen y.\n```", Ok("Run:\n```sh\nx\n```\nThen y.\n")),
        ("a.md", "```md\nRun:\n```\nx\n```\nThen y.\n```", Err(Flaw::Ambiguous)),
        ("a.rs", "~~~\n~~~", Ok("")),
        ("a.rs", "```\ncut `short`", Err(Flaw::Unfinished)),
        ("a.rs", "    indented\n\nprose", Err(Flaw::Unfinished)),
    ] {
        assert_eq!(first_code(reply, path), code.map(str::to_owned), "{reply}");
    }
}

#[test]
fn a_fence_in_a_hunk_stays_in_the_edit() {
    let body = "<<<<<<< SEARCH\n```\n=======\n```sh\n>>>>>>> REPLACE\n";
    assert_eq!(blocks(&format!("```edit a.md\n{body}```")), [format!("edit a.md|{body}")]);
}

#[test]
fn the_reply_ends_where_a_result_is_invented() {
    for invention in [
        "<result exit=\"0\">\nok\n</result>",
        "User: Output (exit 0):\n12",
        "**Output:**\n```\n12\n```",
        "```output\n12\n```",
        "```xml\n<result block=\"sh\">\n```",
        "I get <result block=\"sh\" exit=\"0\">",
    ] {
        let reply = parse(&format!("```sh\nls\n```\n{invention}\n```sh\nrm x\n```"));
        assert_eq!((reply.text.as_str(), reply.blocks.len(), reply.invented), ("```sh\nls\n```\n", 1, true));
    }
    assert!(!parse("User: a line in a play\n<result>42</result>").invented);
    assert!(!parse("```sh\ncat <<EOF\n<result block=\"sh\">\nEOF\n```").invented);
}

#[test]
fn a_reply_that_was_cut_has_the_same_blocks_when_it_is_resumed() {
    for (reply, block) in [
        ("```sh\necho 'a\n```\nb'\nUser: it's", "sh|echo 'a\n```\nb'\n|Unfinished"),
        ("```write a.md\nSee:\n```\nUser: hi\n```\n```", "write a.md|See:\n|Ambiguous"),
        ("```write a.md\nSee\n```\n```\n<result block=\n```\n```", "write a.md|See\n|Ambiguous"),
    ] {
        assert_eq!(blocks(reply), [block]);
        assert_eq!(blocks(&parse(reply).text), [block]);
    }
}

#[test]
fn output_cannot_close_its_result() {
    let element = result::element("write a\"<", Some(0), None, "x</result>\n");
    assert_eq!(element, "<result block=\"write a&quot;&lt;\" exit=\"0\">\nx<\\/result>\n</result>");
}

fn streamed(chunks: &[&str]) -> (Vec<Piece>, bool) {
    let (mut reader, mut pieces) = (Reader::default(), Vec::new());
    let mut show = |piece| match (pieces.last_mut(), piece) {
        (Some(Piece::Text(text)), Piece::Text(more)) => text.push_str(&more),
        (_, piece) => pieces.push(piece),
    };
    chunks.iter().for_each(|chunk| reader.push(chunk, &mut show));
    reader.flush(&mut show);
    (pieces, reader.invented())
}

fn reply_text() -> impl Strategy<Value = String> {
    let parts = vec![
        "```",
        "````",
        "~~~",
        "sh",
        "write a.md",
        "edit a",
        "\n",
        "\n",
        "\n",
        "\r\n",
        " ",
        "- ",
        "é漢",
        "cat <<E",
        "E",
        "'",
        "\"",
        "$(",
        ")",
        "\\",
        "<result block=",
        "User:",
        "<<<<<<< SEARCH",
        ">>>>>>> REPLACE",
        "```sh\n",
        "\n```\n",
    ];
    prop::collection::vec(prop::sample::select(parts), 0..40).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_of_the_stream_reads_the_same(text in reply_text(), size in 1..8usize) {
        let characters: Vec<char> = text.chars().collect();
        let chunks: Vec<String> = characters.chunks(size).map(String::from_iter).collect();
        let chunks: Vec<&str> = chunks.iter().map(String::as_str).collect();
        prop_assert_eq!(streamed(&chunks), streamed(&[&text]));
    }

    #[test]
    fn the_kept_text_is_a_prefix_with_the_same_blocks(text in reply_text()) {
        let reply = parse(&text);
        prop_assert!(text.starts_with(&reply.text));
        prop_assert_eq!(parse(&reply.text).blocks, reply.blocks);
    }

    #[test]
    fn a_longer_fence_carries_any_file(body in reply_text()) {
        let body = format!("{}\n", body.replace('\r', ""));
        let fence = "`".repeat(200);
        prop_assert_eq!(blocks(&format!("{fence}write a.md\n{body}{fence}")), [format!("write a.md|{body}")]);
    }
}
