//! Holds the code to the order of modules that docs/architecture.md lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A source file, without its tests and its comments.
struct Source {
    /// Such as `engine::turn::steps`.
    module: String,
    code: String,
}

fn sources() -> Vec<Source> {
    fn collect(path: &Path, module: &str, found: &mut Vec<Source>) {
        for entry in fs::read_dir(path).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let module = if name == "mod" { module.to_owned() } else { format!("{module}::{name}") };
            if ["tests", "layers", "lib", "main"].contains(&name) {
                continue;
            } else if path.is_dir() {
                collect(&path, &module, found);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(path).unwrap();
                let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
                found.push(Source { module: module.trim_start_matches(':').to_owned(), code });
            }
        }
    }
    let mut found = Vec::new();
    collect(&Path::new(ROOT).join("src"), "", &mut found);
    found
}

/// The first group of each match.
fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The modules that the first column of the table under a heading names, top first.
fn documented_order(heading: &str) -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let section = page.split(heading).nth(1).unwrap().split("\n## ").next().unwrap();
    captures(r"(?m)^\| ([^|]*)", section).iter().flat_map(|cell| captures("`([a-z_:]+)`", cell)).collect()
}

/// Every path that starts with `crate`, `super` or `std`, in full: `crate::a::{b, c::D}` gives `a::b` and `a::c::D`.
fn imports(source: &Source) -> BTreeSet<String> {
    let token = Regex::new(r"\w+|::|\S").unwrap();
    let mut paths = BTreeSet::new();
    for start in Regex::new(r"\b(crate|super|std)::").unwrap().find_iter(&source.code) {
        let mut path: Vec<&str> =
            if start.as_str() == "super::" { source.module.split("::").collect() } else { Vec::new() };
        let mut lengths_at_open_braces = Vec::new();
        for token in token.find_iter(&source.code[start.start()..]).map(|token| token.as_str()) {
            match token {
                "crate" | "self" | "::" => {}
                "super" => path.truncate(path.len() - 1),
                "{" if !path.last().is_some_and(|name| name.starts_with(char::is_uppercase)) => {
                    lengths_at_open_braces.push(path.len())
                }
                _ if token.starts_with(char::is_alphabetic) => path.push(token),
                _ => {
                    if lengths_at_open_braces.last() != Some(&path.len()) {
                        paths.insert(path.join("::"));
                    }
                    if token == "}" {
                        lengths_at_open_braces.pop();
                    }
                    let Some(length) = lengths_at_open_braces.last() else { break };
                    path.truncate(*length);
                }
            }
        }
    }
    paths
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// Every module under `parent` must be in `order`, and may import only what is listed after it.
fn assert_imports_point_down(parent: &str, order: &[String]) {
    let rank = |path: &str| order.iter().position(|module| is_within(path, &format!("{parent}{module}")));
    for source in sources().iter().filter(|source| source.module.starts_with(parent)) {
        let module = &source.module;
        let declares_a_module = |line: &str| line.trim_start_matches("pub ").starts_with("mod ");
        let only_declares_modules = source.code.lines().all(|line| line.is_empty() || declares_a_module(line));
        if only_declares_modules {
            continue;
        }
        let own_rank = rank(module).unwrap_or_else(|| panic!("`{module}` is not on the architecture page"));
        for path in imports(source).iter().filter(|path| path.starts_with(parent) && !is_within(path, "std")) {
            let rank = rank(path).unwrap_or_else(|| panic!("`{module}` must import `{path}` from where it is defined"));
            assert!(rank >= own_rank, "`{module}` imports `{path}`, which is above it");
        }
    }
}

#[test]
fn imports_are_read_in_full() {
    let code = "use super::{a, b::{self, C}};\nfn f() -> crate::d::E { crate::g::h(1) }".to_owned();
    let paths = imports(&Source { module: "x::y".to_owned(), code });
    assert_eq!(Vec::from_iter(paths), ["d::E", "g::h", "x::a", "x::b::C"]);
}

#[test]
fn imports_point_down_the_documented_list() {
    assert_imports_point_down("", &documented_order("## Layers"));
}

#[test]
fn the_engines_imports_point_down_its_own_list() {
    assert_imports_point_down("engine::", &documented_order("## Inside the engine"));
}

#[test]
fn libraries_and_the_store_stay_in_their_layers() {
    for source in sources() {
        let Source { module, code } = &source;
        let is_in = |layers: &[&str]| layers.iter().any(|layer| is_within(module, layer));
        assert!(is_in(&["store"]) || !code.contains("sqlx::"), "`{module}` uses sqlx");
        assert!(is_in(&["http", "console", "sample", "scenario"]) || !code.contains("axum::"), "`{module}` uses axum");
        let uses_store = imports(&source).iter().any(|path| is_within(path, "store"));
        assert!(is_in(&["runtime", "store"]) || !uses_store, "`{module}` uses the store, and not the runtime");
    }
}

#[test]
fn the_engine_is_pure_and_knows_no_channel() {
    let sources = sources();
    let pure = ["engine", "specialist", "understanding", "domain"];
    // Besides each other, they may import only what can reach no clock, file, socket or shared mutable state.
    let harmless = "articles config expression intake model::Line model::ModelResult model::ToolSpec model::arguments \
        tools::CallError tools::ToolDefinition tools::ToolDefinitions std::borrow std::cmp std::collections std::fmt \
        std::io std::iter std::mem std::ops std::slice std::sync::Arc std::sync::LazyLock std::time::Duration";
    let allowed: Vec<_> = harmless.split_whitespace().chain(pure).collect();
    let impure = Regex::new(r"\b(async|tokio|rand|governor|reqwest|Timestamp::now)\b").unwrap();
    let channels: BTreeSet<_> = sources
        .iter()
        .filter_map(|source| Some(source.module.strip_prefix("channels::")?.split_once("::")?.0))
        .collect();
    for source in sources.iter().filter(|source| pure.iter().any(|layer| is_within(&source.module, layer))) {
        let Source { module, code } = source;
        for path in imports(source) {
            assert!(allowed.iter().any(|allowed| is_within(&path, allowed)), "`{module}` imports `{path}`");
        }
        assert_eq!(impure.find(code), None, "in `{module}`");
        for channel in &channels {
            assert!(!code.to_lowercase().contains(channel), "`{module}` names the channel `{channel}`");
        }
    }
}

fn files_of_change() -> Vec<Source> {
    sources().into_iter().filter(|source| source.module.starts_with("engine::change::")).collect()
}

/// The compiler keeps the rules from the state. Inside `change`, other fields are read through `state()`. Each
/// field of the case counts as one.
#[test]
fn each_field_of_the_state_has_one_file_that_changes_it() {
    let mut writers = BTreeMap::new();
    for Source { module, code } in files_of_change() {
        for field in captures(r"self\s*\.state\s*\.(case\.\w+|\w+)", &code) {
            let first_writer = writers.entry(field.clone()).or_insert_with(|| module.clone());
            assert_eq!(*first_writer, module, "both change `{field}`");
        }
    }
    assert_eq!(writers["ownership"], "engine::change::ownership");
}

/// Methods need no import, so their calls are checked by name.
#[test]
fn the_methods_of_a_change_call_each_other_one_way() {
    let order = documented_order("## Changing the state");
    let files = files_of_change();
    let rank =
        |file: &Source| order.iter().position(|name| file.module.ends_with(&format!("::{name}"))).expect(&file.module);
    for caller in &files {
        let called = captures(r"self\s*\.(\w+)\(", &caller.code);
        for above in files.iter().filter(|other| rank(other) < rank(caller)) {
            for method in captures(r"fn (\w+)", &above.code) {
                assert!(!called.contains(&method), "`{}` calls `{method}`, which is above it", caller.module);
            }
        }
    }
}
