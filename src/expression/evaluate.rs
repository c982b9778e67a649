//! Evaluates a condition or an argument.
//!
//! Jinja compares anything with anything: `"250" > 100` has an answer there. A rule that guards a payment must fail
//! instead, so operators are evaluated here, strictly. Filters, tests and functions are the engine's.

use std::cmp::Ordering;

use minijinja::{
    Value, context,
    machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind},
    value::{Kwargs, Serde, ValueKind},
};

use super::engine::ENGINE;
use crate::domain::Map;

pub(super) fn truth(tree: &Expr<'_>, scope: &Map) -> Result<bool, String> {
    match tree {
        Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd) => {
            Ok(truth(&both.left, scope)? && truth(&both.right, scope)?)
        }
        Expr::BinOp(either) if matches!(either.op, BinOpKind::ScOr) => {
            Ok(truth(&either.left, scope)? || truth(&either.right, scope)?)
        }
        _ => match defined(tree, scope)? {
            value if value.kind() == ValueKind::Bool => Ok(value.is_true()),
            other => Err(format!("expected true or false, found {}", other.kind())),
        },
    }
}

pub(super) fn defined(tree: &Expr<'_>, scope: &Map) -> Result<Value, String> {
    let value = evaluate(tree, scope)?;
    if value.is_undefined() { Err(format!("{} is undefined", path(tree))) } else { Ok(value) }
}

fn path(tree: &Expr<'_>) -> String {
    match tree {
        Expr::Var(variable) => variable.id.to_owned(),
        Expr::GetAttr(field) => format!("{}.{}", path(&field.expr), field.name),
        _ => "a value".to_owned(),
    }
}

fn number(value: Value) -> Result<f64, String> {
    let kind = value.kind();
    f64::try_from(value).ok().filter(|_| kind == ValueKind::Number).ok_or(format!("expected a number, found {kind}"))
}

/// Only the kind of error: the engine's own words may quote a customer's data.
fn cause(error: minijinja::Error) -> String {
    error.kind().to_string()
}

/// Has the engine do an operation on values that are already checked.
fn by_engine(operation: &str, operands: Value) -> Result<Value, String> {
    ENGINE.compile_expression(operation).and_then(|operation| operation.eval(operands)).map_err(cause)
}

fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

/// The engine makes some lists lazily. As plain lists they compare like any other, and their size is charged for.
fn plain_list(value: Value) -> Result<Value, String> {
    if value.kind() == ValueKind::Iterable { by_engine("value | list", context! { value }) } else { Ok(value) }
}

fn evaluate(tree: &Expr<'_>, scope: &Map) -> Result<Value, String> {
    Ok(match tree {
        Expr::Const(constant) => constant.value.clone(),
        Expr::Var(variable) => scope.get(variable.id).map_or(Value::UNDEFINED, |value| Serde(value).into()),
        Expr::GetAttr(field) => evaluate(&field.expr, scope)?.get_attr(field.name).unwrap_or_default(),
        Expr::GetItem(item) => {
            evaluate(&item.expr, scope)?.get_item(&defined(&item.subscript_expr, scope)?).unwrap_or_default()
        }
        Expr::List(list) => all_defined(&list.items, scope)?.into(),
        Expr::Tuple(tuple) => all_defined(&tuple.items, scope)?.into(),
        Expr::Map(map) => {
            Value::from_pairs(all_defined(&map.keys, scope)?.into_iter().zip(all_defined(&map.values, scope)?))
        }
        Expr::Slice(slice) => {
            let bound = |bound: &Option<Expr<'_>>| bound.as_ref().map(|bound| defined(bound, scope)).transpose();
            let (start, stop, step) = (bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?);
            let whole = defined(&slice.expr, scope)?;
            plain_list(by_engine("whole[start:stop:step]", context! { whole, start, stop, step })?)?
        }
        Expr::UnaryOp(unary) => match unary.op {
            UnaryOpKind::Not => (!truth(&unary.expr, scope)?).into(),
            UnaryOpKind::Neg => (-number(defined(&unary.expr, scope)?)?).into(),
        },
        Expr::BinOp(binary) => binary_operation(binary.op, &binary.left, &binary.right, scope)?,
        Expr::Compare(chain) => {
            let mut left = &chain.expr;
            for link in &chain.ops {
                if !compare(link.op, left, &link.expr, scope)? {
                    return Ok(false.into());
                }
                left = &link.expr;
            }
            true.into()
        }
        Expr::IfExpr(choice) => match (truth(&choice.test_expr, scope)?, &choice.false_expr) {
            (true, _) => evaluate(&choice.true_expr, scope)?,
            (false, Some(otherwise)) => evaluate(otherwise, scope)?,
            (false, None) => Value::UNDEFINED,
        },
        Expr::Filter(filter) => {
            let subject = filter.expr.as_ref().ok_or("a filter needs a value")?;
            let values = operands(filter.name, subject, &filter.args, scope)?;
            require_attribute(&values)?;
            plain_list(ENGINE.empty_state().apply_filter(filter.name, &values).map_err(cause)?)?
        }
        Expr::Test(test) => {
            let values = operands(test.name, &test.expr, &test.args, scope)?;
            ENGINE.empty_state().perform_test(test.name, &values).map_err(cause)?.into()
        }
        Expr::Call(call) => {
            let mut state = ENGINE.empty_state();
            let function = if let Expr::Var(name) = &call.expr { state.lookup(name.id) } else { None };
            let function = function.ok_or_else(|| format!("{} is not a function", path(&call.expr)))?;
            plain_list(function.call(&mut state, &arguments(&call.args, scope)?).map_err(cause)?)?
        }
    })
}

fn all_defined(trees: &[Expr<'_>], scope: &Map) -> Result<Vec<Value>, String> {
    trees.iter().map(|tree| defined(tree, scope)).collect()
}

/// A filter's or test's subject and arguments. Only those made for it may look at an undefined subject.
fn operands(name: &str, subject: &Expr<'_>, given: &[CallArg<'_>], scope: &Map) -> Result<Vec<Value>, String> {
    let lenient = matches!(name, "default" | "d" | "defined" | "undefined");
    let subject = if lenient { evaluate(subject, scope)? } else { defined(subject, scope)? };
    Ok([subject].into_iter().chain(arguments(given, scope)?).collect())
}

/// The named ones come last, as one value.
fn arguments(given: &[CallArg<'_>], scope: &Map) -> Result<Vec<Value>, String> {
    let (mut values, mut named) = (Vec::new(), Vec::new());
    for argument in given {
        match argument {
            CallArg::Pos(value) => values.push(defined(value, scope)?),
            CallArg::Kwarg(name, value) => named.push(((*name).to_owned(), defined(value, scope)?)),
            CallArg::PosSplat(list) => values.extend(defined(list, scope)?.try_iter().map_err(cause)?),
            CallArg::KwargSplat(table) => {
                let table = defined(table, scope)?;
                for name in table.try_iter().map_err(cause)? {
                    named.push((name.to_string(), table.get_item(&name).map_err(cause)?));
                }
            }
        }
    }
    values.extend((!named.is_empty()).then(|| Kwargs::from_iter(named).into()));
    Ok(values)
}

/// The engine skips items that lack a filter's `attribute`, so a misspelt `sum(attribute='prise')` would be zero.
fn require_attribute(operands: &[Value]) -> Result<(), String> {
    let [items, .., named] = operands else { return Ok(()) };
    let given = |name| named.get_attr(name).ok().filter(|value| named.is_kwargs() && !value.is_undefined());
    let (Some(attribute), None) = (given("attribute"), given("default")) else { return Ok(()) };
    // `sort` takes several, as in "name,price".
    for attribute in attribute.as_str().into_iter().flat_map(|names| names.split(',')).map(str::trim) {
        let lacking = "items | map(attribute=attribute) | select('undefined') | list";
        if by_engine(lacking, context! { items, attribute })?.is_true() {
            return Err(format!("`{attribute}` is undefined in an item"));
        }
    }
    Ok(())
}

pub(super) fn comparison(operator: BinOpKind) -> Option<CompareOpKind> {
    Some(match operator {
        BinOpKind::Eq => CompareOpKind::Eq,
        BinOpKind::Ne => CompareOpKind::Ne,
        BinOpKind::Lt => CompareOpKind::Lt,
        BinOpKind::Lte => CompareOpKind::Lte,
        BinOpKind::Gt => CompareOpKind::Gt,
        BinOpKind::Gte => CompareOpKind::Gte,
        BinOpKind::In => CompareOpKind::In,
        _ => return None,
    })
}

fn binary_operation(operator: BinOpKind, left: &Expr<'_>, right: &Expr<'_>, scope: &Map) -> Result<Value, String> {
    if let Some(operator) = comparison(operator) {
        return compare(operator, left, right, scope).map(Value::from);
    }
    let left = defined(left, scope)?;
    // Where a value is wanted, `nickname or name` gives the first that is not empty. Conditions go through `truth`.
    match operator {
        BinOpKind::ScAnd if !left.is_true() => Ok(left),
        BinOpKind::ScOr if left.is_true() => Ok(left),
        BinOpKind::ScAnd | BinOpKind::ScOr => defined(right, scope),
        _ => combine(operator, left, defined(right, scope)?),
    }
}

fn combine(operator: BinOpKind, left: Value, right: Value) -> Result<Value, String> {
    let is_sequence = |value: &Value| is_list(value) || value.kind() == ValueKind::String;
    let apply: fn(f64, f64) -> f64 = match operator {
        BinOpKind::Concat => return Ok(format!("{left}{right}").into()),
        BinOpKind::Add if is_sequence(&left) && is_sequence(&right) => {
            return plain_list(by_engine("left + right", context! { left, right })?);
        }
        BinOpKind::Add => |a, b| a + b,
        BinOpKind::Sub => |a, b| a - b,
        BinOpKind::Mul => |a, b| a * b,
        BinOpKind::Div => |a, b| a / b,
        BinOpKind::FloorDiv => f64::div_euclid,
        BinOpKind::Rem => f64::rem_euclid,
        _ => f64::powf,
    };
    match apply(number(left)?, number(right)?) {
        result if !result.is_finite() => Err("the result is not a number".to_owned()),
        result if result.fract() == 0.0 && result.abs() < 1e15 => Ok(Value::from(result as i64)),
        result => Ok(Value::from(result)),
    }
}

fn compare(operator: CompareOpKind, left: &Expr<'_>, right: &Expr<'_>, scope: &Map) -> Result<bool, String> {
    // Asking whether something is `none` is the one fair comparison across types.
    let asks_for_none = [left, right].iter().any(|side| matches!(side, Expr::Const(given) if given.value.is_none()));
    let (left, right) = (defined(left, scope)?, defined(right, scope)?);
    match operator {
        CompareOpKind::Eq if asks_for_none => Ok(left == right),
        CompareOpKind::Ne if asks_for_none => Ok(left != right),
        CompareOpKind::Eq => order(&left, &right).map(Ordering::is_eq),
        CompareOpKind::Ne => order(&left, &right).map(Ordering::is_ne),
        CompareOpKind::Lt => order(&left, &right).map(Ordering::is_lt),
        CompareOpKind::Lte => order(&left, &right).map(Ordering::is_le),
        CompareOpKind::Gt => order(&left, &right).map(Ordering::is_gt),
        CompareOpKind::Gte => order(&left, &right).map(Ordering::is_ge),
        CompareOpKind::In => contains(&right, &left),
        CompareOpKind::NotIn => contains(&right, &left).map(|found| !found),
    }
}

fn order(left: &Value, right: &Value) -> Result<Ordering, String> {
    let same_type = left.kind() == right.kind();
    same_type.then(|| left.cmp(right)).ok_or(format!("cannot compare {} with {}", left.kind(), right.kind()))
}

fn contains(whole: &Value, part: &Value) -> Result<bool, String> {
    match (whole.as_str(), part.as_str(), whole.kind()) {
        (Some(whole), Some(part), _) => Ok(whole.contains(part)),
        (_, _, ValueKind::Seq | ValueKind::Map | ValueKind::Iterable) => {
            let mut items = whole.try_iter().map_err(|error| error.to_string())?;
            items.try_fold(false, |found, item| Ok(order(&item, part)?.is_eq() || found))
        }
        _ => Err(format!("cannot look for {} in {}", part.kind(), whole.kind())),
    }
}
