//! What an edit leaves alone.

use super::*;

#[test]
fn marks_line_endings_and_a_missing_last_newline_are_kept() {
    let edit = hunk("b", "B\nB2");
    for (before, after) in [
        ("\u{feff}b\r\nc\r\n", "\u{feff}B\r\nB2\r\nc\r\n"),
        ("a\r\nb", "a\r\nB\r\nB2"),
        ("a\r\nb\nc\r\n\x0c\rd", "a\r\nB\nB2\nc\r\n\x0c\rd"),
    ] {
        gives("edit", before, &edit, after);
    }
    gives("edit", "a\nb\n", &edit.replace('\n', "\r\n"), "a\nB\nB2\n");
    gives("write", "\u{feff}a\r\nb", "a\nc\nd\n", "\u{feff}a\r\nc\r\nd");
}

#[test]
fn other_encodings_are_kept() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    gives("edit", utf16("\u{feff}é\r\nb\r\n"), &hunk("b", "😀"), utf16("\u{feff}é\r\n😀\r\n"));
    let latin1 = b"# caf\xe9\nx = 1 # na\xefve\n";
    gives(
        "edit",
        latin1,
        &hunk("x = 1 # na\u{fffd}ve", "x = 2 # na\u{fffd}ve"),
        b"# caf\xe9\nx = 2 # na\xefve\n",
    );
    has(&refused("edit", latin1, &hunk("x = 1", "x = 'é'")), "not UTF-8");
    has(&refused("edit", b"a\n\0", &hunk("a", "b")), "binary");
}

#[test]
fn the_mode_and_a_link_inside_the_project_are_kept() {
    let world = World::new();
    world.sh("echo 'echo one' > run; chmod 755 run; ln -s run link");
    result(&world, "edit link", &hunk("echo one", "echo two"));
    assert_eq!(world.sh("./run; readlink link"), "two\nrun\n");
    result(&world, "write run", "echo three");
    assert_eq!(world.sh("./link"), "three\n");
}
