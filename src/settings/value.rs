//! The kinds of value that options take, as text and back.

use std::path::PathBuf;

use crate::support::home::{expand_tilde, resolve, tilde};

pub trait Value {
    /// Takes `text`, or says what was expected instead.
    fn set(&mut self, text: &str) -> Result<(), &'static str>;
    /// Text that `set` takes back.
    fn show(&self) -> String;
}

pub const NONE: &str = "none";

fn is_none(text: &str) -> bool {
    text.trim().is_empty() || text.trim().eq_ignore_ascii_case(NONE)
}

pub fn switch(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

impl Value for bool {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        *self = switch(text).ok_or("on or off")?;
        Ok(())
    }

    fn show(&self) -> String {
        if *self { "on" } else { "off" }.to_owned()
    }
}

impl Value for u32 {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        *self = text.trim().parse().ok().filter(|number| *number > 0).ok_or("a whole number above 0")?;
        Ok(())
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

/// A limit, which 0 unsets.
impl Value for Option<u32> {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        let number = if is_none(text) { Ok(0) } else { text.trim().parse() };
        *self = Some(number.map_err(|_| "a whole number, or 0 for no limit")?).filter(|number| *number > 0);
        Ok(())
    }

    fn show(&self) -> String {
        self.map_or(NONE.to_owned(), |number| number.to_string())
    }
}

/// Dollars, which 0 unsets.
impl Value for Option<f64> {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        let dollars =
            if is_none(text) { Some(0.0) } else { text.trim().trim_start_matches('$').parse().ok() };
        let dollars = dollars.filter(|dollars: &f64| dollars.is_finite() && *dollars >= 0.0);
        *self =
            Some(dollars.ok_or("dollars, such as 0.50, or 0 for no limit")?).filter(|dollars| *dollars > 0.0);
        Ok(())
    }

    fn show(&self) -> String {
        self.map_or(NONE.to_owned(), |dollars| dollars.to_string())
    }
}

impl Value for Option<String> {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        *self = (!is_none(text)).then(|| text.trim().to_owned());
        Ok(())
    }

    fn show(&self) -> String {
        self.as_deref().unwrap_or(NONE).to_owned()
    }
}

/// Folders: each value adds one.
impl Value for Vec<PathBuf> {
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        let folder = Some(resolve(&expand_tilde(text))).filter(|folder| folder.is_dir());
        let folder = folder.ok_or("a folder that exists")?;
        if !self.contains(&folder) {
            self.push(folder);
        }
        Ok(())
    }

    fn show(&self) -> String {
        let folders: Vec<String> = self.iter().map(|folder| tilde(folder)).collect();
        if folders.is_empty() { ".".to_owned() } else { folders.join(", ") }
    }
}
