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
        let short = option.short.map_or_default(|letter| format!("-{letter}, "));
        let value = option.value.map_or_default(|name| format!(" {name}"));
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

#[test]
fn imports_point_down_the_architecture_table() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let modules: Vec<&str> =
        page.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let folders =
        std::fs::read_dir(root.join("src")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    assert_eq!(modules.len(), folders.count());
    for (at, module) in modules.iter().enumerate().skip(1) {
        let above =
            regex::Regex::new(&format!(r"crate::(\{{[^}}]*)?\b({})\b", modules[..at].join("|"))).unwrap();
        for file in
            ignore::Walk::new(root.join("src").join(module)).flatten().filter(|file| file.path().is_file())
        {
            let source = std::fs::read_to_string(file.path()).unwrap();
            assert_eq!(above.find(&source).map(|found| found.as_str()), None, "{}", file.path().display());
        }
    }
}
