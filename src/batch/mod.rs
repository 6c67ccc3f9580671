//! `aish gen`: runs a folder of prompts.
