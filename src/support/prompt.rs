//! The words sent to a model, compiled in from `prompts/`.

/// `prompt!("results/timeout", seconds = 5)` is `prompts/results/timeout.md` with `{seconds}` filled in.
#[macro_export]
macro_rules! prompt {
    ($name:literal $(, $key:ident = $value:expr)* $(,)?) => {{
        let mut text = format!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $name, ".md")) $(, $key = $value)*
        );
        text.truncate(text.trim_end().len());
        text
    }};
}
