//! `/widget.js`. Its sources are modules, so that each is checked with its imports. They are served as one plain script.

use std::sync::LazyLock;

/// Each comes after those that it imports.
const MODULES: [&str; 10] = [
    include_str!("assets/texts.js"),
    include_str!("assets/storage.js"),
    include_str!("assets/session.js"),
    include_str!("assets/stream.js"),
    include_str!("assets/outbox.js"),
    include_str!("assets/elements.js"),
    include_str!("assets/transcript.js"),
    include_str!("assets/panel.js"),
    include_str!("assets/chat.js"),
    include_str!("assets/main.js"),
];
const STYLES: &str = include_str!("assets/styles.css");

/// The modules share one scope, so an import, which must be on one line, has nothing left to do.
pub static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    let code: Vec<&str> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    let styles = serde_json::Value::from(STYLES);
    format!("(() => {{\n\"use strict\";\nconst STYLES = {styles};\n{}\n}})();\n", code.join("\n"))
});
