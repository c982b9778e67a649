//! Holds the imports to the table in docs/architecture.md.

use std::{collections::HashMap, fs, path::Path};

use regex::Regex;

/// Each source file's text, without its tests.
fn sources(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            let text = fs::read_to_string(path).unwrap_or_default();
            text.split("#[cfg(test)]\nmod tests {").take(1).map(str::to_owned).collect()
        }
        Err(_) => Vec::new(),
    }
}

/// The first names in `crate::a::b` and `crate::{a::{b, c}, d}`.
fn imported_modules(source: &str) -> Vec<String> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| {
        let mut depth = 0;
        let within_braces = rest.chars().map_while(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            (depth > 0).then_some(if depth == 1 && c != '{' { c } else { ' ' })
        });
        let list = if rest.starts_with('{') { within_braces.collect() } else { rest.replace(',', " ") };
        list.split(',').map(str::to_owned).collect::<Vec<_>>()
    });
    paths.map(|path| path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()).collect()
}

#[test]
fn imports_point_down_the_documented_list() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let name = Regex::new("`([a-z]+)`").unwrap();
    let first_cells = page.lines().filter_map(|line| line.strip_prefix("| ")?.split('|').next());
    let listed: Vec<_> =
        first_cells.flat_map(|cell| name.captures_iter(cell)).map(|found| found[1].to_owned()).collect();
    let rank: HashMap<_, _> = listed.iter().zip(0..).collect();

    let declared = Regex::new(r"(?m)^mod (\w+);").unwrap();
    let library = fs::read_to_string(root.join("src/lib.rs")).unwrap();
    for module in declared.captures_iter(library.split("#[cfg(test)]").next().unwrap()).map(|found| found[1].to_owned())
    {
        let own = rank.get(&module).unwrap_or_else(|| panic!("`{module}` is not on the architecture page"));
        let path = root.join("src").join(&module);
        for source in sources(&path).into_iter().chain(sources(&path.with_extension("rs"))) {
            for used in imported_modules(&source) {
                assert!(
                    rank.get(&used).is_none_or(|other| other >= own),
                    "`{module}` imports `{used}`, which is above it"
                );
            }
            assert!(module == "store" || !source.contains("sqlx::"), "`{module}` uses sqlx");
            assert!(
                ["http", "console", "sample", "scenario"].contains(&&*module) || !source.contains("axum::"),
                "`{module}` uses axum"
            );
        }
    }
}
