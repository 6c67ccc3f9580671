//! Checking a call's arguments against its tool's JSON Schema.

use serde_json::Value;

use super::plugin::Arguments;
use crate::prompt;

const MOST_PROBLEMS: usize = 8;

/// The arguments in a block's body, or what is wrong with them.
pub(super) fn arguments(body: &str, schema: &Value) -> Result<Arguments, String> {
    let body = if body.trim().is_empty() { "{}" } else { body };
    let arguments: Arguments =
        serde_json::from_str(body).map_err(|cause| prompt!("assistants/tools/not-json", cause = cause))?;
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    // The default loader would let a `$ref` read files.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let address = "aish:tool";
    let added = compiler.add_resource(address, schema.clone());
    // Real servers ship schemas that break the rules. Their tools work, and check for themselves.
    let (Ok(()), Ok(index)) = (added, compiler.compile(address, &mut schemas)) else { return Ok(arguments) };
    let mut problems = Vec::new();
    if let Err(error) = schemas.validate(&Value::Object(arguments.clone()), index) {
        gather(&error, &mut problems);
    }
    if problems.is_empty() { Ok(arguments) } else { Err(problems.join("; ")) }
}

fn gather(error: &boon::ValidationError, problems: &mut Vec<String>) {
    if error.causes.is_empty() && problems.len() < MOST_PROBLEMS {
        problems.push(error.to_string());
    }
    error.causes.iter().for_each(|cause| gather(cause, problems));
}

/// `(path, depth?)`: enough for most calls to succeed without the schema.
pub(super) fn signature(schema: &Value) -> String {
    let required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
    let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let names: Vec<_> =
        names.map(|name| format!("{name}{}", if required(name) { "" } else { "?" })).collect();
    format!("({})", names.join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn problems_name_the_argument() {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"a": {"$ref": "#/definitions/n"}, "b": {"type": "string"}},
            "required": ["b"],
            "definitions": {"n": {"type": "number"}},
        });
        let problems = arguments(r#"{"a": "one"}"#, &schema).unwrap_err();
        assert!(
            problems.contains("'/a': want number") && problems.contains("missing properties 'b'"),
            "{problems}"
        );
        assert!(arguments("[1]", &schema).unwrap_err().contains("not a JSON object"));
        assert_eq!(arguments(r#"{"b": "x"}"#, &schema).unwrap()["b"], "x");
        assert_eq!(signature(&schema), "(a?, b)");
    }

    #[test]
    fn a_reference_never_reads_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, r#"{"required": ["read"]}"#).unwrap();
        assert!(arguments("", &json!({"$ref": format!("file://{}", file.path().display())})).is_ok());
    }
}
