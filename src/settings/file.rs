//! `config.toml` and `.aish.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Spanned, Table, Value};

use super::{Assignment, Error, OPTIONS, Opt, Values};
use crate::support::files::{optional, private_dir, read_text, read_text_up_to, write_atomic};
use crate::support::home::{Home, expand_tilde, resolve};
use crate::support::text::closest;

/// Tables that other modules read.
const SECTIONS: [&str; 2] = ["providers", "prices"];

/// Parsing can take a hundred times a file's size in memory.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct File {
    pub assignments: Vec<Assignment>,
    pub sections: Table,
}

pub fn config_path(home: &Home) -> PathBuf {
    home.config.join("config.toml")
}

impl File {
    /// Reads and checks a settings file. A missing one sets nothing.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut file = Self::default();
        let Some(text) = optional(read_text_up_to(path, MAX_BYTES))? else { return Ok(file) };
        let at = |offset: usize, problem: String| Error::InFile {
            path: path.to_owned(),
            line: text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1,
            problem,
        };
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            at(offset, syntax_problem(error.message(), line_at(&text, offset)))
        })?;
        for (key, value) in table {
            let offset = key.span().start;
            file.take(key.into_inner(), value, path).map_err(|problem| at(offset, problem))?;
        }
        Ok(file)
    }

    fn take(&mut self, key: String, value: Value, path: &Path) -> Result<(), String> {
        if let Some(section) = SECTIONS.into_iter().find(|section| section.eq_ignore_ascii_case(&key)) {
            self.sections.insert(section.to_owned(), value);
            return Ok(());
        }
        let option = Opt::named(&key).ok_or_else(|| {
            match closest(&key, OPTIONS.iter().map(|option| option.long).chain(SECTIONS)) {
                Some(meant) => format!("there is no setting {key:?}; did you mean {meant:?}?"),
                None => format!("there is no setting {key:?}; aish --help lists them"),
            }
        })?;
        if self.assignments.iter().any(|earlier| earlier.option.long == option.long) {
            return Err(format!("{} is set twice, in two spellings; remove one", option.long));
        }
        let is_folders = option.long == "project";
        let values = match value {
            Value::Array(values) if is_folders => values,
            value => vec![value],
        };
        for value in values {
            let text = match value {
                Value::String(folder) if is_folders => {
                    path.with_file_name("").join(expand_tilde(&folder)).to_string_lossy().into_owned()
                }
                Value::String(text) => text,
                Value::Array(_) | Value::Table(_) => return Err(format!("{key} takes a single value")),
                other => other.to_string(),
            };
            option.set(&mut Values::default(), &text, &key).map_err(|error| error.to_string())?;
            self.assignments.push(Assignment { option, text });
        }
        Ok(())
    }
}

fn line_at(text: &str, offset: usize) -> &str {
    let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |at| at + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// The parser's words do not name what comes with text copied from a page or a chat.
fn syntax_problem(message: &str, line: &str) -> String {
    match line {
        _ if message.contains("recursion") => "it nests too deeply".to_owned(),
        _ if line.starts_with("```") => "this is a Markdown fence; remove it".to_owned(),
        _ if line.contains(['“', '”', '‘', '’']) => {
            "it has curly quotes; use straight ones".to_owned()
        }
        _ if line.contains('\u{a0}') => "it has a no-break space; use an ordinary one".to_owned(),
        _ => format!("{}; settings look like model = \"NAME\"", message.trim_end()),
    }
}

/// Adds a setting that the user's `config.toml` lacks, and returns that file's path.
pub fn save_to_config(home: &Home, key: &str, value: &str) -> Result<PathBuf, Error> {
    let path = config_path(home);
    if File::read(&path)?.assignments.iter().all(|assignment| assignment.option.long != key) {
        let old = optional(read_text(&path))?.unwrap_or_default();
        private_dir(&home.config)?;
        // First, or it would fall into the file's last table. A symlink into dotfiles stays one.
        write_atomic(&resolve(&path), format!("{key} = {}\n{old}", Value::from(value)).as_bytes())?;
    }
    Ok(path)
}
