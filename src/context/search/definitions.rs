//! The names that a source file defines, by tree-sitter.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use tree_sitter::{Language, Node, ParseOptions, Parser};

/// A file that takes longer is generated, or built to be slow. It is still searched by its words.
const LONGEST_PARSE: Duration = Duration::from_secs(1);
const MOST_NAMES: usize = 1000;

/// Node kinds that define a name. Names inside them are local.
const LEAVES: [&str; 19] = [
    "const_item",
    "const_spec",
    "constructor_declaration",
    "enum_item",
    "enum_specifier",
    "function_declaration",
    "function_definition",
    "function_item",
    "function_signature_item",
    "generator_function_declaration",
    "macro_definition",
    "method_declaration",
    "method_definition",
    "preproc_function_def",
    "struct_item",
    "type_alias_declaration",
    "type_definition",
    "type_item",
    "type_spec",
];

/// Node kinds that define a name, and may hold more definitions.
const CONTAINERS: [&str; 12] = [
    "abstract_class_declaration",
    "abstract_definition",
    "class_declaration",
    "class_definition",
    "enum_declaration",
    "interface_declaration",
    "module_definition",
    "object_declaration",
    "record_declaration",
    "struct_definition",
    "struct_specifier",
    "trait_item",
];

fn language(path: &Path) -> Option<Language> {
    Some(Language::new(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "kt" | "kts" => tree_sitter_kotlin_ng::LANGUAGE,
        "c" | "h" => tree_sitter_c::LANGUAGE,
        "jl" => tree_sitter_julia::LANGUAGE,
        _ => return None,
    }))
}

/// Each name with its line, from 0, in the file's order. None for a language that is not known.
pub fn find<'a>(path: &Path, text: &'a str) -> Vec<(&'a str, usize)> {
    let (mut parser, started) = (Parser::new(), Instant::now());
    let mut in_time = |_: &_| {
        if started.elapsed() < LONGEST_PARSE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let tree = language(path).and_then(|language| {
        parser.set_language(&language).ok()?;
        let options = ParseOptions::new().progress_callback(&mut in_time);
        parser.parse_with_options(
            &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
            None,
            Some(options),
        )
    });
    let Some(tree) = tree else { return Vec::new() };
    let is_word = |(name, _): &(&str, usize)| !name.is_empty() && !name.contains(char::is_whitespace);
    let (mut names, mut cursor) = (Vec::new(), tree.walk());
    while names.len() < MOST_NAMES {
        let node = cursor.node();
        let is_leaf = LEAVES.contains(&node.kind()) || is_named_function(node);
        if is_leaf || CONTAINERS.contains(&node.kind()) {
            names.extend(
                name(node)
                    .and_then(|name| Some((text.get(name.byte_range())?, name.start_position().row)))
                    .filter(is_word),
            );
        }
        let is_local = is_leaf
            || matches!(node.kind(), "arrow_function" | "lambda_literal" | "array" | "initializer_list");
        if is_local || !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return names;
                }
            }
        }
    }
    names
}

/// JavaScript's `const f = () => ...` and Julia's `f(x) = ...`.
fn is_named_function(node: Node<'_>) -> bool {
    match node.kind() {
        "variable_declarator" => {
            node.child_by_field_name("value").is_some_and(|value| value.kind().contains("function"))
        }
        "assignment" => node.named_child(0).is_some_and(|left| left.kind() == "call_expression"),
        _ => false,
    }
}

fn name(definition: Node<'_>) -> Option<Node<'_>> {
    // In C, `struct cart` with no body only mentions the type.
    if definition.kind().ends_with("_specifier") {
        definition.child_by_field_name("body")?;
    }
    // C nests a name in declarators, and Julia in a signature.
    let mut node = definition;
    while !node.kind().ends_with("identifier") {
        let inner = || node.named_child(u32::from(node.kind() == "field_expression"));
        node = node
            .child_by_field_name("name")
            .or_else(|| node.child_by_field_name("declarator"))
            .or_else(inner)?;
    }
    Some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_gives_its_definitions_and_no_local_names() {
        for (path, text) in [
            ("a.rs", "struct Cart; impl Cart { fn total() { fn local() {} } } trait Pay {}"),
            ("a.py", "class Cart:\n  @cached\n  def total(self):\n    def local(): pass\ndef Pay(): pass"),
            ("a.js", "class Cart { total() { const local = () => 1 } }\nexport const Pay = async () => {}"),
            ("a.ts", "export class Cart { total(): number { return 1 } }\ninterface Pay {}"),
            ("a.tsx", "type Cart = {}\nfunction total() { return <a/> }\nenum Pay {}"),
            ("a.go", "package a\ntype Cart struct{}\nfunc (c Cart) total() {}\nfunc Pay() {}"),
            ("a.java", "class Cart { int total() { return 1; } }\ninterface Pay {}"),
            ("a.kt", "class Cart {\n  fun total(): Int { return 1 }\n}\nobject Pay\n"),
            ("a.c", "struct Cart { int n; };\nstatic char *total(struct Other *o) { }\ntypedef int Pay;"),
            ("a.jl", "struct Cart{T} <: Any\nend\nfunction Base.total(c::Cart)::Int\nend\nPay(x) = x\n"),
        ] {
            let names: Vec<&str> = find(Path::new(path), text).into_iter().map(|(name, _)| name).collect();
            assert_eq!(names, ["Cart", "total", "Pay"], "{path}");
        }
    }
}
