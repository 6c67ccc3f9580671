//! What the model, the user and the disk get of a block's output.

use std::fs;

use super::path_after;
use crate::harness::{World, has, lacks, sh};

#[test]
fn the_model_gets_both_ends_and_can_read_the_rest() {
    let world = World::new();
    let result = world.block(&["--output-lines", "4"], "seq 1000");
    has(&result, "\n1\n2\n[... 996 lines left out ...]\n999\n1000\n");
    let log = path_after(&result, "Full output: ");
    has(&world.block(&["-r"], &format!("sed -n 500p {log}; wc -l < {log}")), "500\n");
}

#[test]
fn output_reads_as_it_would_on_a_terminal() {
    let script = r"printf '10%%\r\033[32m100%%\033[0m\n'; echo err >&2; echo out >/dev/stdout; head -c 9000 /dev/zero; echo; echo end";
    has(&World::new().block(&[], script), "\n100%\nerr\nout\n[binary data]\nend\n");
}

#[test]
fn one_huge_line_is_capped() {
    let result = World::new().block(&[], "printf start; head -c 5000000 /dev/zero | tr '\\0' x; echo end");
    assert!(result.len() < 16_400, "{}", result.len());
    has(&result, "startxxx");
    has(&result, "[... 5.0 MB left out ...]");
    has(&result, "xxxend");
}

#[test]
fn a_flood_costs_bounded_memory_disk_and_screen() {
    let world = World::new();
    world
        .model
        .script([sh("echo first; yes $(printf %0999d 0) | head -c 400000000; echo last"), "Done.".into()]);
    // The limit is on aish's data segment, in KiB, and is well under the size of the flood.
    let limited = ["-c", "ulimit -d 200000; exec \"$0\" -y --json go", crate::harness::BINARY];
    let output = world.program("bash", &limited).run().success();
    assert!(output.stdout.len() < 8 << 20, "{}", output.stdout.len());

    let result = world.model.last().last_message();
    has(&result, "first\n000");
    has(&result, "000\nlast\n");
    let log = fs::read(path_after(&result, "Full output: ")).unwrap();
    assert!(log.len() < 35 << 20 && log.starts_with(b"first\n") && log.ends_with(b"0\nlast\n"));
}

#[test]
fn short_output_leaves_no_log() {
    let world = World::new();
    lacks(&world.block(&[], "echo short"), "Full output");
    assert_eq!(world.sh(&format!("find {} -name '*.log'; ls \"$TMPDIR\"", world.data.display())), "");
}
