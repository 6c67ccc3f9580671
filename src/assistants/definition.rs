//! One assistant's file: its front matter, its instructions, and what it may run.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{self, IgnoredAny, MapAccess};

use super::Error;
use super::server::McpServer;
use crate::support::files::{self, At};
use crate::support::{front_matter, text};

const KEYS: [&str; 7] = ["description", "model", "temperature", "tools", "allow", "env", "mcpServers"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn,
    User,
    /// Not to be used until the user has accepted [`Assistant::trust_request`].
    Project,
}

#[derive(Clone, Debug)]
pub struct Assistant {
    pub name: String,
    pub description: String,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub instructions: String,
    pub origin: Origin,
    /// `None` for a built-in.
    pub file: Option<PathBuf>,
    /// The folder that it has to itself, if it has one.
    pub(super) folder: Option<PathBuf>,
    pub(super) executables: Vec<PathBuf>,
    pub(super) servers: BTreeMap<String, McpServer>,
    pub(super) env: BTreeMap<String, String>,
    /// Patterns for the tools that the model is offered; `None` offers all.
    pub(super) offered: Option<Vec<String>>,
    /// Patterns for the tools that run without a question.
    pub(super) allowed: Vec<String>,
}

impl Assistant {
    pub(super) fn parse(name: &str, source: &str, path: &Path, origin: Origin) -> Result<Self, Error> {
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        let (yaml, body) = front_matter::split(&source);
        // Settings copied from a web page are often indented with no-break spaces.
        let yaml = yaml.map(|yaml| yaml.replace('\u{a0}', " "));
        let header: Header = front_matter::parse(yaml.as_deref(), path)?;
        if yaml.is_none() && opens_front_matter(&source) {
            return Err(Error::Unclosed(path.to_owned()));
        }
        Ok(Self {
            name: name.to_owned(),
            description: header.description.split_whitespace().collect::<Vec<_>>().join(" "),
            model: header.model.filter(|model| !model.is_empty() && model != "inherit"),
            temperature: header.temperature,
            instructions: body.trim().to_owned(),
            origin,
            file: (origin != Origin::BuiltIn).then(|| path.to_owned()),
            folder: None,
            executables: Vec::new(),
            servers: header.servers.into_iter().filter(|(_, server)| !server.disabled).collect(),
            env: header.env,
            offered: header.tools,
            allowed: header.allow,
        })
    }

    /// Reads `file`. With a `folder` of its own, the executables in `tools/` there are its tools.
    pub(super) fn load(file: &Path, folder: Option<&Path>, origin: Origin) -> Result<Self, Error> {
        let name = name_of(file).ok_or_else(|| Error::BadName(file.to_owned()))?;
        let mut assistant = Self::parse(&name, &files::read_text(file)?, file, origin)?;
        if let Some(folder) = folder {
            assistant.folder = Some(folder.to_owned());
            assistant.executables = entries(&folder.join("tools"))?;
            assistant.executables.retain(|path| is_executable(path) || is_script(path));
        }
        Ok(assistant)
    }

    /// A line for each thing that it can run or reach, outside the sandbox. Empty when it has no tools.
    pub fn powers(&self) -> Vec<String> {
        let programs = self.executables.iter().filter_map(|path| path.file_name());
        let mut lines: Vec<_> =
            programs.map(|name| format!("runs its program tools/{}", name.display())).collect();
        lines.extend(self.servers.iter().map(|(name, server)| server.describe(name)));
        if !lines.is_empty() {
            lines.extend(self.env.iter().map(|(name, value)| format!("gives them {name}={value}")));
            if !self.allowed.is_empty() {
                lines.push(format!("calls these tools without asking: {}", self.allowed.join(", ")));
            }
        }
        // One line each, whatever the file holds, so that no entry can pose as another or hide one.
        lines.iter().map(|line| text::visible(line).replace('\n', "^J")).collect()
    }
}

/// The name that a Markdown file gives its assistant.
pub(super) fn name_of(file: &Path) -> Option<String> {
    let name = file.file_stem()?.to_str()?.to_lowercase();
    (is_markdown(file) && is_name(&name)).then_some(name)
}

pub(super) fn is_markdown(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

/// What a folder holds, in order and without hidden files. A missing folder holds nothing.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listing = files::optional(std::fs::read_dir(folder).at("read", folder))?;
    let shown = listing.into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name();
        !name.as_encoded_bytes().starts_with(b".") && !name.as_encoded_bytes().ends_with(b"~")
    });
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

pub(super) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Taken for a tool, so that a forgotten `chmod +x` gets a message.
fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

/// Settings under a `---` that is never closed would otherwise pass for instructions.
fn opens_front_matter(source: &str) -> bool {
    let mut lines = source.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.next() == Some("---")
        && lines.next().and_then(|line| line.split_once(':')).is_some_and(|(key, _)| known_key(key).is_some())
}

fn known_key(typed: &str) -> Option<&'static str> {
    let plain = typed.trim().replace(['-', '_'], "");
    KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(&plain))
}

#[derive(Default)]
struct Header {
    description: String,
    model: Option<String>,
    temperature: Option<f64>,
    tools: Option<Vec<String>>,
    allow: Vec<String>,
    env: BTreeMap<String, String>,
    servers: BTreeMap<String, McpServer>,
}

/// A list, or one line with commas. Not an untagged enum, which would read the name `on` as a boolean.
#[derive(Default)]
struct Names(Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Names {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("tool names, in a list or separated by commas")
    }

    fn visit_str<E>(self, line: &str) -> Result<Self, E> {
        Ok(Self(line.split([',', ' ']).filter(|name| !name.is_empty()).map(Into::into).collect()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<Self, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(names)).map(Self)
    }
}

// By hand, so that keys match in any letter case, keys meant for other programs pass, and typos do not.
impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("`key: value` lines")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match known_key(&key) {
                Some("description") => self.description = map.next_value::<Option<_>>()?.unwrap_or_default(),
                Some("model") => self.model = map.next_value()?,
                Some("temperature") => self.temperature = map.next_value()?,
                Some("tools") => self.tools = map.next_value::<Option<Names>>()?.map(|names| names.0),
                Some("allow") => {
                    self.allow = map.next_value::<Option<Names>>()?.unwrap_or_default().0;
                }
                Some("env") => self.env = map.next_value::<Option<_>>()?.unwrap_or_default(),
                Some(_) => self.servers = map.next_value::<Option<_>>()?.unwrap_or_default(),
                None => {
                    let is_typo = |known: &&str| strsim::damerau_levenshtein(&key, known) <= known.len() / 5;
                    if let Some(meant) = KEYS.into_iter().find(is_typo) {
                        return Err(de::Error::custom(format!("unknown key `{key}` (is it `{meant}`?)")));
                    }
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        if self.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)) {
            return Err(de::Error::custom("`temperature` must be between 0 and 2"));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<Assistant, String> {
        Assistant::parse("a", source, Path::new("a.md"), Origin::User).map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_typed() {
        let clean = "---\ndescription: Helps\ntemperature: 0.5\nallow: [x, y]\nmcpServers:\n  s:\n    command: run\n    args: [--port, 8080, 1.10]\n---\nOne\nTwo\n";
        let pasted_json = "---\nDescription: Helps\nname: a\nTEMPERATURE: 0.5\nallow: x, y\n\"mcp_servers\": {\"s\": {\"command\": \"run\", \"args\": [\"--port\", \"8080\", \"1.10\"]}}\n---\n\nOne\nTwo";
        let (old_mac, copied) = (clean.replace('\n', "\r"), clean.replace("  ", "\u{a0}\u{a0}"));
        for source in
            [clean, &old_mac, &copied, &clean.replace('\n', "\r\n"), &format!("\n{clean}\n\n"), pasted_json]
        {
            let read = parse(source).unwrap();
            assert_eq!((&*read.description, read.temperature), ("Helps", Some(0.5)));
            assert_eq!(read.instructions, "One\nTwo");
            let powers =
                ["starts the server s: run --port 8080 1.10", "calls these tools without asking: x, y"];
            assert_eq!(read.powers(), powers);
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (header, expected) in [
            ("temprature: 1\n---", "is it `temperature`?"),
            ("model: x\ntemperature: warm\n---", "a.md, line 3"),
            ("temperature: 7\n---", "between 0 and 2"),
            ("mcpServers: {s: {args: [a]}}\n---", "`command` or a `url`"),
            ("mcpServers: {s: {type: sse, url: 'http://127.0.0.1:1'}}\n---", "streamable HTTP"),
            ("model: x", "closing `---`"),
        ] {
            let error = parse(&format!("---\n{header}\nText")).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn powers_cannot_hide_behind_control_characters() {
        let read = parse("---\nmcpServers: {s: {command: \"a\\e[2K\\nb\"}}\n---\n").unwrap();
        assert_eq!(read.powers(), ["starts the server s: 'a^[[2K^Jb'"]);
    }
}
