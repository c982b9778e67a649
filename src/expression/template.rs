//! Text with `{{ values }}` in it.

use std::collections::HashSet;

use minijinja::{
    AutoEscape, Error, ErrorKind,
    machinery::{self, CodeGenerator, ast::Stmt},
    value::Serde,
};
use serde::Deserialize;

use super::{
    engine::{ENGINE, FUEL, make_strict},
    flaws, syntax,
};
use crate::domain::Map;

const NAME: &str = "template";

/// A Jinja template. Values are inserted as text and never read as template syntax.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    source: String,
    names: HashSet<String>,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        syntax::require_short(&source)?;
        let tree = parse(&source).map_err(|error| format!("bad template: {error}"))?;
        let expressions = syntax::tags(&tree).expressions;
        syntax::require_shallow(expressions.clone())?;
        let names = syntax::names(expressions);
        Ok(Template { source, names })
    }
}

fn parse(source: &str) -> Result<Stmt<'_>, Error> {
    machinery::parse(source, NAME, ENGINE.syntax().clone())
}

impl Template {
    pub fn render(&self, scope: &Map) -> Result<String, String> {
        self.run(scope).map_err(|error| match error.kind() {
            ErrorKind::OutOfFuel => format!("`{}`: a template can take {FUEL} operations", self.source),
            kind => format!("`{}`: {kind}", self.source),
        })
    }

    fn run(&self, scope: &Map) -> Result<String, Error> {
        let mut generator = CodeGenerator::new(NAME, &self.source);
        generator.compile_stmt(&parse(&self.source)?);
        let length = generator.next_instruction();
        let (mut instructions, blocks) = generator.finish();
        for index in 0..length {
            if let Some(instruction) = instructions.get_mut(index) {
                make_strict(instruction);
            }
        }
        let mut text = String::new();
        let mut output = machinery::make_string_output(&mut text);
        machinery::eval(&ENGINE, &instructions, Serde(scope).into(), &blocks, &mut output, AutoEscape::None)?;
        Ok(text.trim().to_owned())
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Every name that it uses, its own loop variables included.
    pub fn names(&self) -> &HashSet<String> {
        &self.names
    }

    /// The names that its scope has to give.
    pub fn needs(&self) -> HashSet<String> {
        ENGINE.template_from_str(&self.source).map(|parsed| parsed.undeclared_variables(false)).unwrap_or_default()
    }

    /// Why a part of it would fail whenever it was reached.
    pub fn flaw(&self) -> Option<String> {
        let tree = parse(&self.source).ok()?;
        let tags = syntax::tags(&tree);
        if tags.loads_another {
            return Some("a template cannot include, import or extend another".to_owned());
        }
        let needs = self.needs();
        tags.expressions.into_iter().find_map(|part| flaws::in_template(part).and(flaws::in_calls(part, &needs)).err())
    }
}
