use super::*;

const DANGER: &str = "```sh\nrm -r src\n```";

/// The reasoning and the answer that are left at the end.
fn split<'a>(chunks: impl IntoIterator<Item = &'a str>) -> (String, String) {
    let (mut reasoning, mut answer) = (String::new(), String::new());
    let mut emit = |delta: Delta<'_>| match delta {
        Delta::Text(text) => answer.push_str(text),
        Delta::Reasoning(text) => reasoning.push_str(text),
        Delta::Restart => (reasoning, answer) = Default::default(),
    };
    let mut splitter = Splitter::default();
    chunks.into_iter().for_each(|chunk| splitter.push(chunk, &mut emit));
    splitter.finish(&mut emit);
    (reasoning, answer)
}

/// The answer, which must not depend on where the chunks end.
#[track_caller]
fn answer(reply: &str) -> String {
    let whole = split([reply]);
    assert_eq!(split(reply.split_inclusive(|_| true)), whole, "{reply:?} by characters");
    for (at, _) in reply.char_indices() {
        assert_eq!(split([&reply[..at], &reply[at..]]), whole, "{reply:?} split at {at}");
    }
    whole.1
}

#[test]
fn every_kind_of_tag_hides_reasoning_with_or_without_its_opener() {
    for (opener, closer) in TAGS {
        assert_eq!(answer(&format!("{opener}\n{DANGER}\n{closer}\n\nNo.")), "No.");
        assert_eq!(answer(&format!("{DANGER}\n{closer}\n\nNo.")), "No.");
        assert_eq!(answer(&format!("{opener}{DANGER}{closer}No.").to_uppercase()), "NO.");
    }
}

#[test]
fn reasoning_is_passed_on() {
    assert_eq!(split(["<think>Hm.</think>Yes."]), ("Hm.".into(), "Yes.".into()));
    assert_eq!(split(["Hm.", "</think>Yes."]), ("Hm.".into(), "Yes.".into()));
}

#[test]
fn reasoning_ends_in_many_ways() {
    for ending in [
        "\nso no.</think>No.",
        "\nso no </think>\nNo.",
        "\nSo no. </think> No.",
        "\r\n</think>\r\n\r\nNo.",
        "</think>No.",
        "\na stray fence:\n```\n</think>\nNo.",
        "\nan odd ` mark\n</think>\nNo.",
        "\nan odd ` mark.</think>\nNo.",
        "\n</think>\nand more\n</think>\nNo.",
    ] {
        assert_eq!(answer(&format!("Maybe\n{DANGER}{ending}")), "No.", "{ending:?}");
        assert_eq!(answer(&format!("<think>\n{DANGER}{ending}")), "No.", "{ending:?}");
    }
}

#[test]
fn an_unfinished_block_in_reasoning_does_not_swallow_the_answer() {
    assert_eq!(answer("Maybe\n```sh\nrm -r src\n</think>\n```sh\nls\n```"), "```sh\nls\n```");
}

#[test]
fn reasoning_may_come_late_or_never_end() {
    assert_eq!(answer(&format!("Sure.\n<think>\n{DANGER}\n</think>\nNo.")), "Sure.\nNo.");
    assert_eq!(answer(&format!("Sure. <think>\n{DANGER}\n</think>\nNo.")), "Sure. No.");
    assert_eq!(answer(&format!("Sure. <think>\n{DANGER}")), "Sure. ");
    assert_eq!(answer(&format!("<think>\n{DANGER}")), "");
}

#[test]
fn a_tag_quoted_in_reasoning_does_not_end_it() {
    assert_eq!(answer(&format!("<think>I end with `</think>`.\n{DANGER}")), "");
    assert_eq!(answer(&format!("<think>The </think> tag.\n{DANGER}\n</think>\nNo.")), "No.");
}

#[test]
fn a_tag_that_is_only_mentioned_is_text() {
    for reply in [
        "Strip `<think>` and `</think>` first.",
        "Models wrap it in <think> and </think>\nas you saw.",
        "The </think> tag ends it.",
        "It ends with </think>.",
        "It ends with </think>",
        "Two tags.\n<think> opens it, and\n</think> closes it.",
        "Split at \"</think>\" there.",
        "Use `text.split(x)</think>` here.",
        "```python\ntext.split('</think>')\n```",
        "```write a.txt\n<think>\nhm\n</think>\n```\nDone.",
        "````write a.md\n```\n</think>\n```\n</think>\n````",
        "```write a.md\n```text\nx\n```\n</think>\n```",
        "```sh\ncat > a.md <<'END'\n```\n</think>\n```\nEND\n```",
        "a < b, [x] and <thin",
    ] {
        assert_eq!(answer(reply), reply);
    }
}

#[test]
fn chunking_never_matters() {
    let parts = [
        "<think>", "</think>", "<th", "\n", "```", "```sh\n", "`", " ", "a", "B.", "◁", "é", "[", "<<E\n",
        "E\n",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..1500 {
        let reply: String = (0..random.usize(..14)).map(|_| parts[random.usize(..parts.len())]).collect();
        let answer = answer(&reply);
        assert!(reply.contains("think>") || answer == reply, "{reply:?}");
    }
}
