//! Conditions such as `args.amount > 100`.
//!
//! The syntax is Jinja's, but Jinja compares anything with anything: `"250" > 100` has an answer there. A rule
//! that guards a payment must fail instead, so the syntax tree is evaluated here, strictly.

use std::{cmp::Ordering, collections::HashSet, fmt};

use minijinja::{
    Value,
    machinery::{
        ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind},
        parse_expr,
    },
    value::{Serde, ValueKind},
};
use serde::Deserialize;

use super::template::ENGINE;
use crate::domain::Map;

type Outcome<T> = Result<T, String>;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(String);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Outcome<Self> {
        parse_expr(&source).map_err(|error| format!("bad expression: {error}"))?;
        Ok(Expression(source))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.trim())
    }
}

impl Expression {
    pub fn holds(&self, scope: &Map) -> Outcome<bool> {
        self.with_tree(|tree| truth(tree, scope))
    }

    pub fn value(&self, scope: &Map) -> Outcome<serde_json::Value> {
        self.with_tree(|tree| serde_json::to_value(defined(tree, scope)?).map_err(|error| error.to_string()))
    }

    /// The names that it reads from its scope.
    pub fn names(&self) -> HashSet<String> {
        ENGINE.compile_expression(&self.0).map(|compiled| compiled.undeclared_variables(false)).unwrap_or_default()
    }

    fn with_tree<T>(&self, evaluate: impl FnOnce(&Expr<'_>) -> Outcome<T>) -> Outcome<T> {
        let tree = parse_expr(&self.0).map_err(|error| error.to_string());
        tree.and_then(|tree| evaluate(&tree)).map_err(|error| format!("`{self}`: {error}"))
    }
}

fn truth(tree: &Expr<'_>, scope: &Map) -> Outcome<bool> {
    let value = defined(tree, scope)?;
    match value.kind() {
        ValueKind::Bool => Ok(value.is_true()),
        other => Err(format!("expected true or false, found {other}")),
    }
}

fn defined(tree: &Expr<'_>, scope: &Map) -> Outcome<Value> {
    Some(evaluate(tree, scope)?).filter(|value| !value.is_undefined()).ok_or(format!("{} is undefined", path(tree)))
}

fn path(tree: &Expr<'_>) -> String {
    match tree {
        Expr::Var(variable) => variable.id.to_owned(),
        Expr::GetAttr(field) => format!("{}.{}", path(&field.expr), field.name),
        _ => "a value".to_owned(),
    }
}

fn number(tree: &Expr<'_>, scope: &Map) -> Outcome<f64> {
    let value = defined(tree, scope)?;
    let kind = value.kind();
    f64::try_from(value).ok().filter(|_| kind == ValueKind::Number).ok_or(format!("expected a number, found {kind}"))
}

fn evaluate(tree: &Expr<'_>, scope: &Map) -> Outcome<Value> {
    Ok(match tree {
        Expr::Const(constant) => constant.value.clone(),
        Expr::Var(variable) => scope.get(variable.id).map_or(Value::UNDEFINED, |value| Serde(value).into()),
        Expr::GetAttr(field) => evaluate(&field.expr, scope)?.get_attr(field.name).unwrap_or_default(),
        Expr::GetItem(item) => {
            evaluate(&item.expr, scope)?.get_item(&defined(&item.subscript_expr, scope)?).unwrap_or_default()
        }
        Expr::List(list) => list.items.iter().map(|item| defined(item, scope)).collect::<Outcome<Value>>()?,
        Expr::UnaryOp(unary) => match unary.op {
            UnaryOpKind::Not => (!truth(&unary.expr, scope)?).into(),
            UnaryOpKind::Neg => (-number(&unary.expr, scope)?).into(),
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
            ENGINE.empty_state().apply_filter(filter.name, &values).map_err(|error| error.kind().to_string())?
        }
        Expr::Test(test) => {
            let values = operands(test.name, &test.expr, &test.args, scope)?;
            ENGINE.empty_state().perform_test(test.name, &values).map_err(|error| error.kind().to_string())?.into()
        }
        _ => return Err(format!("{} is not supported in a condition", tree.description())),
    })
}

/// A filter's or test's subject and arguments. Only those made for it may look at an undefined subject.
fn operands(name: &str, subject: &Expr<'_>, arguments: &[CallArg<'_>], scope: &Map) -> Outcome<Vec<Value>> {
    let lenient = matches!(name, "default" | "defined" | "undefined");
    let subject = if lenient { evaluate(subject, scope) } else { defined(subject, scope) };
    let arguments = arguments.iter().map(|argument| match argument {
        CallArg::Pos(value) => defined(value, scope),
        _ => Err("named arguments are not supported in a condition".to_owned()),
    });
    std::iter::once(subject).chain(arguments).collect()
}

fn binary_operation(operator: BinOpKind, left: &Expr<'_>, right: &Expr<'_>, scope: &Map) -> Outcome<Value> {
    let comparison = |operator| compare(operator, left, right, scope).map(Value::from);
    let arithmetic = |apply: fn(f64, f64) -> f64| {
        let result = apply(number(left, scope)?, number(right, scope)?);
        match result {
            _ if !result.is_finite() => Err("the result is not a number".to_owned()),
            _ if result.fract() == 0.0 && result.abs() < 1e15 => Ok(Value::from(result as i64)),
            _ => Ok(Value::from(result)),
        }
    };
    match operator {
        BinOpKind::ScAnd => Ok((truth(left, scope)? && truth(right, scope)?).into()),
        BinOpKind::ScOr => Ok((truth(left, scope)? || truth(right, scope)?).into()),
        BinOpKind::Eq => comparison(CompareOpKind::Eq),
        BinOpKind::Ne => comparison(CompareOpKind::Ne),
        BinOpKind::Lt => comparison(CompareOpKind::Lt),
        BinOpKind::Lte => comparison(CompareOpKind::Lte),
        BinOpKind::Gt => comparison(CompareOpKind::Gt),
        BinOpKind::Gte => comparison(CompareOpKind::Gte),
        BinOpKind::In => comparison(CompareOpKind::In),
        BinOpKind::Add => arithmetic(|a, b| a + b),
        BinOpKind::Sub => arithmetic(|a, b| a - b),
        BinOpKind::Mul => arithmetic(|a, b| a * b),
        BinOpKind::Div => arithmetic(|a, b| a / b),
        BinOpKind::FloorDiv => arithmetic(f64::div_euclid),
        BinOpKind::Rem => arithmetic(f64::rem_euclid),
        BinOpKind::Pow => arithmetic(f64::powf),
        BinOpKind::Concat => Ok(format!("{}{}", defined(left, scope)?, defined(right, scope)?).into()),
    }
}

fn compare(operator: CompareOpKind, left: &Expr<'_>, right: &Expr<'_>, scope: &Map) -> Outcome<bool> {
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

fn order(left: &Value, right: &Value) -> Outcome<Ordering> {
    let same_type = left.kind() == right.kind();
    same_type.then(|| left.cmp(right)).ok_or(format!("cannot compare {} with {}", left.kind(), right.kind()))
}

fn contains(whole: &Value, part: &Value) -> Outcome<bool> {
    match (whole.as_str(), part.as_str(), whole.kind()) {
        (Some(whole), Some(part), _) => Ok(whole.contains(part)),
        (_, _, ValueKind::Seq | ValueKind::Map | ValueKind::Iterable) => {
            let mut items = whole.try_iter().map_err(|error| error.to_string())?;
            items.try_fold(false, |found, item| Ok(order(&item, part)?.is_eq() || found))
        }
        _ => Err(format!("cannot look for {} in {}", part.kind(), whole.kind())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(source: &str) -> Outcome<bool> {
        let scope = json!({"args": {"amount": 49.0, "text": "250", "nothing": null, "tags": ["a"]}});
        Expression::try_from(source.to_owned())?.holds(scope.as_object().unwrap())
    }

    #[test]
    fn sound_conditions_have_an_answer() {
        for source in [
            "args.amount == 49 and 0 < args.amount <= 100",
            "args.amount * 2 > 97.5",
            "'a' in args.tags and 'b' not in args.tags",
            "args.nothing == none and args.missing is undefined",
            "args.missing.deeper | default(1) == 1",
            "args.text | length == 3 or args.missing",
        ] {
            assert_eq!(holds(source), Ok(true), "{source}");
        }
        assert_eq!(holds("args.amount > 100"), Ok(false));
    }

    #[test]
    fn undefined_names_and_mixed_types_are_errors() {
        for source in [
            "args.text > 100",
            "args.text != 250",
            "args.nothing < 100",
            "args.missing != 1",
            "not args.missing",
            "nobody.id == 'x'",
            "1 not in args.tags",
            "args.text",
            "args.amount / 0 > 1",
        ] {
            assert!(holds(source).is_err(), "{source}");
        }
    }
}
