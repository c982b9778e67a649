//! Finds what parses, but would fail whenever it ran.

use std::collections::HashSet;

use minijinja::{
    Error, ErrorKind, Value,
    machinery::ast::{BinOpKind, CallArg, Expr, UnaryOpKind},
    value::{Kwargs, ValueKind},
};

use super::{
    engine::{ENGINE, is_built_in},
    evaluate,
    syntax::operands,
};
use crate::domain::Map;

/// Filters that hand on one of the values that they are given, which may be true or false.
const GIVE_ANY_TYPE: [&str; 8] = ["default", "d", "first", "last", "min", "max", "attr", "bool"];
const GIVE_NUMBERS: [&str; 7] = ["length", "count", "int", "float", "round", "abs", "sum"];
const GIVE_LISTS: [&str; 8] = ["list", "map", "sort", "unique", "select", "reject", "selectattr", "rejectattr"];
const LOOP_METHODS: [&str; 2] = ["cycle", "changed"];
const GIVE_TEXTS: [&str; 8] = ["lower", "upper", "title", "trim", "join", "string", "replace", "money"];

pub(super) fn in_condition(tree: &Expr<'_>) -> Result<(), String> {
    in_value(tree)?;
    may_be_true_or_false(tree)
}

pub(super) fn in_value(tree: &Expr<'_>) -> Result<(), String> {
    in_template(tree)?;
    every_part(tree, &|part| match part {
        Expr::Call(call) => match &call.expr {
            Expr::Var(function) if is_built_in(function.id) => Ok(()),
            _ => Err("only a built-in function, such as `range`, can be called".to_owned()),
        },
        Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Not) => may_be_true_or_false(&unary.expr),
        Expr::IfExpr(choice) => may_be_true_or_false(&choice.test_expr),
        Expr::BinOp(binary) if matches!(binary.op, BinOpKind::Eq | BinOpKind::Ne) => {
            comparable(&binary.left, &binary.right)
        }
        Expr::BinOp(binary) if matches!(binary.op, BinOpKind::Mul) => numbers(&binary.left, &binary.right),
        _ => Ok(()),
    })?;
    if is_constant(tree) { evaluate::defined(tree, &Map::new()).map(drop) } else { Ok(()) }
}

/// What is wrong anywhere, replies included.
pub(super) fn in_template(tree: &Expr<'_>) -> Result<(), String> {
    every_part(tree, &|part| match part {
        Expr::Filter(filter) => {
            require_filter(filter.name)?;
            let apply = |values: &[Value]| ENGINE.empty_state().apply_filter(filter.name, values).err();
            // What `format` takes depends on its subject.
            if filter.name != "format" && !takes(&filter.args, apply) {
                return Err(format!("the filter `{}` does not take these arguments", filter.name));
            }
            match (filter.name, text_at(&filter.args, 0), text_at(&filter.args, 1)) {
                ("map", Some(name), _) => require_filter(&name),
                ("map", None, _)
                    if filter.args.iter().all(|it| matches!(it, CallArg::Kwarg(key, _) if *key != "attribute")) =>
                {
                    Err("the filter `map` does not take these arguments: it needs a filter's name, or `attribute`"
                        .to_owned())
                }
                ("select" | "reject", Some(name), _) | ("selectattr" | "rejectattr", _, Some(name)) => {
                    require_test(&name)
                }
                _ => Ok(()),
            }
        }
        Expr::Test(test) => {
            require_test(test.name)?;
            let apply = |values: &[Value]| ENGINE.empty_state().perform_test(test.name, values).err();
            let is_right = takes(&test.args, apply);
            is_right.then_some(()).ok_or_else(|| format!("the test `{}` does not take these arguments", test.name))
        }
        Expr::Call(call) => match &call.expr {
            Expr::GetAttr(method) if LOOP_METHODS.contains(&method.name) && is_loop(&method.expr) => Ok(()),
            Expr::GetAttr(method) => {
                Err(format!("values have no methods such as `{}()`; use a filter, as in `name | upper`", method.name))
            }
            _ => Ok(()),
        },
        Expr::BinOp(binary) => match binary.op {
            BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte => comparable(&binary.left, &binary.right),
            BinOpKind::Add => alike(&binary.left, &binary.right).map_err(|kinds| format!("cannot add {kinds}")),
            BinOpKind::Sub | BinOpKind::Div | BinOpKind::FloorDiv | BinOpKind::Rem | BinOpKind::Pow => {
                numbers(&binary.left, &binary.right)
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    })
}

/// Finds a call of one of the names that a template takes from its scope. Those hold data, and never a function.
pub(super) fn in_calls(tree: &Expr<'_>, from_scope: &HashSet<String>) -> Result<(), String> {
    every_part(tree, &|part| match part {
        Expr::Call(call) => match &call.expr {
            Expr::Var(name) if from_scope.contains(name.id) && !is_built_in(name.id) => {
                Err(format!("there is no function named `{}`", name.id))
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    })
}

fn every_part(tree: &Expr<'_>, check: &impl Fn(&Expr<'_>) -> Result<(), String>) -> Result<(), String> {
    check(tree)?;
    operands(tree).into_iter().try_for_each(|operand| every_part(operand, check))
}

fn is_loop(tree: &Expr<'_>) -> bool {
    matches!(tree, Expr::Var(name) if name.id == "loop")
}

fn is_constant(tree: &Expr<'_>) -> bool {
    !matches!(tree, Expr::Var(_)) && operands(tree).into_iter().all(is_constant)
}

/// The type of its value, where that is plain from how it is written.
fn kind(tree: &Expr<'_>) -> Option<ValueKind> {
    match tree {
        Expr::Const(constant) => Some(constant.value.kind()).filter(|kind| *kind != ValueKind::None),
        Expr::List(_) | Expr::Tuple(_) => Some(ValueKind::Seq),
        Expr::Map(_) => Some(ValueKind::Map),
        Expr::Filter(filter) if GIVE_NUMBERS.contains(&filter.name) => Some(ValueKind::Number),
        Expr::Filter(filter) if GIVE_LISTS.contains(&filter.name) => Some(ValueKind::Seq),
        Expr::Filter(filter) if GIVE_TEXTS.contains(&filter.name) => Some(ValueKind::String),
        Expr::BinOp(binary) if matches!(binary.op, BinOpKind::Concat) => Some(ValueKind::String),
        _ => None,
    }
}

/// `Err` names the two types.
fn alike(left: &Expr<'_>, right: &Expr<'_>) -> Result<(), String> {
    match kind(left).zip(kind(right)) {
        Some((left, right)) if left != right => Err(format!("{left} and {right}")),
        _ => Ok(()),
    }
}

fn comparable(left: &Expr<'_>, right: &Expr<'_>) -> Result<(), String> {
    alike(left, right).map_err(|kinds| format!("cannot compare {kinds}"))
}

fn numbers(left: &Expr<'_>, right: &Expr<'_>) -> Result<(), String> {
    let other = [left, right].into_iter().filter_map(kind).find(|kind| *kind != ValueKind::Number);
    other.map_or(Ok(()), |kind| Err(format!("expected a number, found {kind}")))
}

fn may_be_true_or_false(tree: &Expr<'_>) -> Result<(), String> {
    let may_be = match tree {
        Expr::Const(constant) => constant.value.kind() == ValueKind::Bool,
        Expr::BinOp(binary) => match binary.op {
            BinOpKind::ScAnd | BinOpKind::ScOr => {
                may_be_true_or_false(&binary.left)?;
                return may_be_true_or_false(&binary.right);
            }
            operator => evaluate::comparison(operator).is_some(),
        },
        Expr::UnaryOp(unary) => matches!(unary.op, UnaryOpKind::Not),
        Expr::Filter(filter) => GIVE_ANY_TYPE.contains(&filter.name),
        Expr::List(_) | Expr::Tuple(_) | Expr::Map(_) | Expr::Slice(_) | Expr::Call(_) => false,
        Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) | Expr::Compare(_) | Expr::Test(_) | Expr::IfExpr(_) => true,
    };
    may_be.then_some(()).ok_or_else(|| "this is never true or false; compare it, as in `items | length > 0`".to_owned())
}

fn text_at(arguments: &[CallArg<'_>], index: usize) -> Option<String> {
    let CallArg::Pos(Expr::Const(constant)) = arguments.get(index)? else { return None };
    constant.value.as_str().map(str::to_owned)
}

fn require_filter(name: &str) -> Result<(), String> {
    match ENGINE.empty_state().apply_filter(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownFilter => Err(format!("there is no filter named `{name}`")),
        _ => Ok(()),
    }
}

fn require_test(name: &str) -> Result<(), String> {
    match ENGINE.empty_state().perform_test(name, &[]) {
        Err(error) if error.kind() == ErrorKind::UnknownTest => Err(format!("there is no test named `{name}`")),
        _ => Ok(()),
    }
}

/// Filters and tests do not publish their signatures, so one is tried on a value of each type. `apply` gives its error.
fn takes(arguments: &[CallArg<'_>], apply: impl Fn(&[Value]) -> Option<Error>) -> bool {
    let mut all_are_constant = true;
    let mut value_or_stand_in = |tree: &Expr<'_>| match tree {
        Expr::Const(constant) => constant.value.clone(),
        _ => {
            all_are_constant = false;
            Value::from(1)
        }
    };
    let (mut given, mut named) = (Vec::new(), Vec::new());
    for argument in arguments {
        match argument {
            CallArg::Pos(tree) => given.push(value_or_stand_in(tree)),
            CallArg::Kwarg(key, tree) => named.push((*key, value_or_stand_in(tree))),
            CallArg::PosSplat(_) | CallArg::KwargSplat(_) => return true,
        }
    }
    let subjects = [Value::from(""), Value::from(1), Value::from(Vec::<Value>::new()), minijinja::context! {}];
    let errors = subjects.map(|subject| {
        let kwargs = (!named.is_empty()).then(|| Kwargs::from_iter(named.clone()).into());
        let values: Vec<Value> = [subject].into_iter().chain(given.clone()).chain(kwargs).collect();
        apply(&values).map(|error| error.kind())
    });
    let miscounted =
        errors.iter().flatten().any(|kind| matches!(kind, ErrorKind::TooManyArguments | ErrorKind::MissingArgument));
    // A stand-in may be of the wrong type, which is no fault of the desk's.
    let mistyped = all_are_constant && errors.iter().all(|kind| *kind == Some(ErrorKind::InvalidOperation));
    !(errors.iter().all(Option::is_some) && (miscounted || mistyped))
}
