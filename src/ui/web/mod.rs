//! `aish serve`: the page in a browser.
