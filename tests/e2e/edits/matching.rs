//! Finding the one place that a hunk means.

use super::*;

const CODE: &str =
    "class A:\n    def total(self):  \n        return 1\n\n    def count(self):\n        return 1\n";

#[test]
fn trailing_space_and_a_uniform_indentation_slip_are_forgiven() {
    let expected = CODE.replacen("        return 1", "        if x:\n            return 2", 1);
    for indent in ["", "  ", "    ", "        "] {
        let search = format!("{indent}def total(self):\n{indent}    return 1 ");
        let replace = format!("{indent}def total(self):\n{indent}    if x:\n{indent}        return 2");
        gives("edit", CODE, &hunk(&search, &replace), &expected);
    }
    gives(
        "edit",
        "{\n\tif a {\n\t\tb()\n",
        &hunk("    if a {\n        b()", "    if a {\n        c()"),
        "{\n\tif a {\n\t\tc()\n",
    );
}

#[test]
fn a_slip_that_is_not_uniform_is_refused() {
    refused("edit", CODE, &hunk("def total(self):\nreturn 1", "pass"));
}

#[test]
fn an_exact_match_outranks_a_forgiven_one() {
    gives("edit", "x = 1\n  x = 1\n", &hunk("  x = 1", "  x = 2"), "x = 1\n  x = 2\n");
}

#[test]
fn the_model_is_told_where_a_slip_could_have_changed_the_result() {
    let (_, result) = apply("edit", "x = 1\n  x = 1\n", &hunk("  x = 1", "  x = 2"));
    has(&result, "applied at line 2, where it fits best. With other spacing it also fits line 1");
    let (_, result) = apply("edit", "a \nb\n", &hunk("a\nb", "a\nc"));
    has(&result, "Line 1 kept trailing space");
    gives("edit", "a \nb\n", &hunk("a \nb", "a\nb"), "a\nb\n");
    assert!(apply("edit", "a\nb\n", &hunk("  a ", "  c")).1.ends_with("Changed a.txt.\n</result>"));
}

#[test]
fn part_of_a_line_matches_but_not_part_of_a_word() {
    gives("edit", "f(max, max_size)\n", &hunk("max", "min"), "f(min, max_size)\n");
}

#[test]
fn several_matches_are_refused_and_shown() {
    let reason = refused("edit", CODE, &hunk("        return 1", "        return 2"));
    for shown in ["several places", "3|        return 1", "6|        return 1"] {
        has(&reason, shown);
    }
}

#[test]
fn a_block_applies_whole_or_not_at_all() {
    let first = hunk("class A:", "class B:");
    has(&refused("edit", CODE, &(first.clone() + &hunk("nowhere", "x"))), "hunk 2");
    has(&refused("edit", CODE, &(first.clone() + "<<<<<<< SEARCH\nx\n>>>>>>> REPLACE")), "out of place");
    has(&refused("edit", CODE, &(first.clone() + &hunk("", "x"))), "empty SEARCH");
    gives(
        "edit",
        CODE,
        &(hunk("    def count(self):", "    def n(self):") + &first),
        CODE.replace("count", "n").replace('A', "B"),
    );
}

#[test]
fn the_closest_lines_make_the_next_try_work() {
    let reason = refused("edit", CODE, &hunk("    def count(self, n):\n        return 1", "x"));
    has(&reason, "5!    def count(self):\n6|        return 1");
    let copied: Vec<_> =
        reason.lines().filter(|line| line.starts_with(['5', '6'])).map(|line| &line[2..]).collect();
    gives("edit", CODE, &hunk(&copied.join("\n"), ""), CODE.split("    def count").next().unwrap());
}

#[test]
fn longer_markers_resolve_a_conflict() {
    let conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs";
    has(&refused("edit", conflict, &hunk(conflict, "c")), "longer");
    gives("edit", conflict, &format!("<<<<<<<<< SEARCH\n{conflict}\n=========\nc\n>>>>>>>>> REPLACE"), "c");
}

#[test]
fn a_file_that_changes_during_the_question_is_left_alone() {
    let world = World::new();
    world.model.script([fenced("edit README.md", hunk("# Shop", "# Store").trim_end()), "Done.".into()]);
    let mut terminal = world.aish(&["--no-worktree", "go"]).terminal();
    terminal.expect("[y/n");
    world.write("README.md", "# Shop\nmine\n");
    terminal.keys("y").expect("Done.");
    has(&world.model.last().last_message(), "changed after");
    assert_eq!(world.read("README.md"), "# Shop\nmine\n");
}
