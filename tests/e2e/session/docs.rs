//! The manual says what the code does.

use aish::settings::{OPTIONS, Values};

use crate::harness::has;

const MANUAL: &str = include_str!("../../../docs/commands.md");

#[test]
fn the_table_of_options_matches_the_code() {
    let table = MANUAL.split("| Option | Default | Kept | Does |").nth(1).unwrap();
    let rows: Vec<&str> = table.lines().skip(2).take_while(|row| row.starts_with('|')).collect();
    assert_eq!(rows.len(), OPTIONS.len());
    for (option, row) in OPTIONS.iter().zip(rows) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let short = option.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let value = option.value.map(|name| format!(" {name}")).unwrap_or_default();
        assert_eq!(cells[1], format!("`{short}--{}{value}`", option.long));
        assert_eq!(cells[3] == "yes", option.remembered, "{row}");
        if !["model", "project"].contains(&option.long) {
            assert_eq!(cells[2], option.show(&Values::default()), "{row}");
        }
    }
}

#[test]
fn every_command_is_in_the_manual() {
    for command in aish::commands::all() {
        has(MANUAL, &format!("`{}", command.name));
    }
}
