//! Walks syntax trees, and keeps them small enough to be walked by recursion.

use std::collections::HashSet;

use minijinja::machinery::ast::{CallArg, Expr, Stmt};

const MOST_BYTES: usize = 64 << 10;
const MOST_DEPTH: usize = 256;

pub(super) fn require_short(source: &str) -> Result<(), String> {
    if source.len() > MOST_BYTES {
        return Err(format!("an expression or a template can have {MOST_BYTES} bytes"));
    }
    Ok(())
}

/// The parser limits brackets, but `1 + 1 + 1 + …` is as deep as it is long.
pub(super) fn require_shallow(mut level: Vec<&Expr<'_>>) -> Result<(), String> {
    for _ in 0..MOST_DEPTH {
        level = level.into_iter().flat_map(operands).collect();
        if level.is_empty() {
            return Ok(());
        }
    }
    Err(format!("an expression can be {MOST_DEPTH} operations deep; for many alternatives, use `in` and a list"))
}

/// Every name in them. The engine's own list misses what is sliced.
pub(super) fn names(mut trees: Vec<&Expr<'_>>) -> HashSet<String> {
    let mut names = HashSet::new();
    while let Some(tree) = trees.pop() {
        if let Expr::Var(variable) = tree {
            names.insert(variable.id.to_owned());
        }
        trees.extend(operands(tree));
    }
    names
}

fn argument_value<'t, 's>(argument: &'t CallArg<'s>) -> &'t Expr<'s> {
    match argument {
        CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value) => value,
    }
}

/// The expressions that this one is directly made of.
pub(super) fn operands<'t, 's>(tree: &'t Expr<'s>) -> Vec<&'t Expr<'s>> {
    let with_arguments = |subject: Option<&'t Expr<'s>>, arguments: &'t [CallArg<'s>]| {
        subject.into_iter().chain(arguments.iter().map(argument_value)).collect()
    };
    match tree {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::Slice(slice) => {
            [&slice.expr].into_iter().chain(&slice.start).chain(&slice.stop).chain(&slice.step).collect()
        }
        Expr::UnaryOp(unary) => vec![&unary.expr],
        Expr::BinOp(binary) => vec![&binary.left, &binary.right],
        Expr::Compare(chain) => [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr)).collect(),
        Expr::IfExpr(choice) => [&choice.test_expr, &choice.true_expr].into_iter().chain(&choice.false_expr).collect(),
        Expr::Filter(filter) => with_arguments(filter.expr.as_ref(), &filter.args),
        Expr::Test(test) => with_arguments(Some(&test.expr), &test.args),
        Expr::Call(call) => with_arguments(Some(&call.expr), &call.args),
        Expr::GetAttr(field) => vec![&field.expr],
        Expr::GetItem(item) => vec![&item.expr, &item.subscript_expr],
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    }
}

/// What is written in a template's tags.
#[derive(Default)]
pub(super) struct Tags<'t, 's> {
    pub expressions: Vec<&'t Expr<'s>>,
    /// It has an `include`, `import` or `extends`.
    pub loads_another: bool,
}

pub(super) fn tags<'t, 's>(template: &'t Stmt<'s>) -> Tags<'t, 's> {
    let (mut tags, mut waiting) = (Tags::default(), vec![template]);
    while let Some(statement) = waiting.pop() {
        let found = &mut tags.expressions;
        match statement {
            Stmt::EmitRaw(_) => {}
            Stmt::EmitExpr(emit) => found.push(&emit.expr),
            Stmt::Set(set) => found.extend([&set.target, &set.expr]),
            Stmt::Do(action) => {
                found.push(&action.call.expr);
                found.extend(action.call.args.iter().map(argument_value));
            }
            Stmt::Template(template) => waiting.extend(&template.children),
            Stmt::Block(block) => waiting.extend(&block.body),
            Stmt::ForLoop(each) => {
                found.extend([&each.target, &each.iter].into_iter().chain(&each.filter_expr));
                waiting.extend(each.body.iter().chain(&each.else_body));
            }
            Stmt::IfCond(choice) => {
                found.push(&choice.expr);
                waiting.extend(choice.true_body.iter().chain(&choice.false_body));
            }
            Stmt::WithBlock(block) => {
                found.extend(block.assignments.iter().flat_map(|(target, value)| [target, value]));
                waiting.extend(&block.body);
            }
            Stmt::SetBlock(block) => {
                found.extend([&block.target].into_iter().chain(&block.filter));
                waiting.extend(&block.body);
            }
            Stmt::AutoEscape(block) => {
                found.push(&block.enabled);
                waiting.extend(&block.body);
            }
            Stmt::FilterBlock(block) => {
                found.push(&block.filter);
                waiting.extend(&block.body);
            }
            Stmt::Macro(declared) => {
                found.extend(&declared.defaults);
                waiting.extend(&declared.body);
            }
            Stmt::CallBlock(block) => {
                found.push(&block.call.expr);
                found.extend(block.call.args.iter().map(argument_value).chain(&block.macro_decl.defaults));
                waiting.extend(&block.macro_decl.body);
            }
            Stmt::Include(other) => tags.load(&other.name),
            Stmt::Extends(other) => tags.load(&other.name),
            Stmt::Import(other) => tags.load(&other.expr),
            Stmt::FromImport(other) => tags.load(&other.expr),
        }
    }
    tags
}

impl<'t, 's> Tags<'t, 's> {
    fn load(&mut self, name: &'t Expr<'s>) {
        self.expressions.push(name);
        self.loads_another = true;
    }
}
