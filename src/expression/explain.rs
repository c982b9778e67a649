//! Says in words why a condition came out as it did, for a person who has never seen the desk's files.

use minijinja::machinery::ast::{BinOpKind, CompareOpKind, Expr, UnaryOpKind};

use super::evaluate::{comparison, defined, truth};
use crate::domain::{Map, clip};

const MOST_VALUE_BYTES: usize = 80;

/// `holds` is how it came out.
pub(super) fn condition(tree: &Expr<'_>, holds: bool, scope: &Map) -> Option<String> {
    match tree {
        Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Not) => condition(&unary.expr, !holds, scope),
        Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
            let deciding = [&both.left, &both.right].into_iter().filter(|side| truth(side, scope) == Ok(holds));
            let reasons: Option<Vec<String>> = deciding.map(|side| condition(side, holds, scope)).collect();
            Some(reasons?.join(" and "))
        }
        Expr::BinOp(binary) => compared(&binary.left, comparison(binary.op)?, &binary.right, holds, scope),
        Expr::Compare(chain) if holds || chain.ops.len() == 1 => {
            let lefts = [&chain.expr].into_iter().chain(chain.ops.iter().map(|link| &link.expr));
            let links = lefts.zip(&chain.ops).map(|(left, link)| compared(left, link.op, &link.expr, holds, scope));
            Some(links.collect::<Option<Vec<_>>>()?.join(" and "))
        }
        Expr::Test(test) => {
            let is_given = match test.name {
                "defined" => holds,
                "undefined" | "none" => !holds,
                _ => return None,
            };
            Some(format!("{} is {}", name(&test.expr)?, if is_given { "given" } else { "missing" }))
        }
        _ => Some(format!("“{}” is {holds}", name(tree)?.trim_start_matches("the "))),
    }
}

fn compared(left: &Expr<'_>, operator: CompareOpKind, right: &Expr<'_>, holds: bool, scope: &Map) -> Option<String> {
    let (if_true, if_false) = match operator {
        CompareOpKind::Eq => ("is", "is not"),
        CompareOpKind::Ne => ("is not", "is"),
        CompareOpKind::Lt => ("is less than", "is at least"),
        CompareOpKind::Lte => ("is at most", "is more than"),
        CompareOpKind::Gt => ("is more than", "is at most"),
        CompareOpKind::Gte => ("is at least", "is less than"),
        CompareOpKind::In => ("is in", "is not in"),
        CompareOpKind::NotIn => ("is not in", "is in"),
    };
    let verb = if holds { if_true } else { if_false };
    Some(format!("{} {verb} {}", operand(left, scope)?, operand(right, scope)?))
}

/// A value that is written out, or else a name and the value that it has.
fn operand(tree: &Expr<'_>, scope: &Map) -> Option<String> {
    let value = defined(tree, scope).ok()?.to_string();
    let value = clip(value.strip_suffix(".0").unwrap_or(&value), MOST_VALUE_BYTES);
    match tree {
        Expr::Const(_) | Expr::List(_) => Some(value),
        _ => Some(format!("{} ({value})", name(tree)?)),
    }
}

fn name(tree: &Expr<'_>) -> Option<String> {
    match tree {
        Expr::Var(variable) => Some(format!("the {}", variable.id)),
        Expr::GetAttr(field) => {
            let words = field.name.replace('_', " ");
            let is_customers = matches!(&field.expr, Expr::Var(holder) if holder.id == "customer");
            Some(if is_customers { format!("the customer's {words}") } else { format!("the {words}") })
        }
        Expr::Filter(filter) => {
            let subject = name(filter.expr.as_ref()?)?;
            match filter.name {
                "default" | "d" | "lower" | "upper" | "trim" | "int" | "float" | "round" | "list" => Some(subject),
                "length" | "count" => Some(format!("the length of {subject}")),
                "sum" => Some(format!("the sum of {subject}")),
                _ => None,
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::expression::Expression;

    #[test]
    fn a_condition_is_explained_by_the_parts_that_decided_it() {
        let scope = json!({
            "args": {"amount": 480.0, "email": "a@example.com", "item_ids": [1, 2, 3]},
            "customer": {"plan": "free", "is_verified": false},
        });
        for (rule, expected) in [
            ("args.amount > 100", Some("the amount (480) is more than 100")),
            ("args.email is defined", Some("the email is given")),
            ("args.phone is not defined", Some("the phone is missing")),
            ("args.amount > 1000 or customer.plan != 'pro'", Some("the customer's plan (free) is not pro")),
            ("not (args.amount <= 100 and true)", Some("the amount (480) is more than 100")),
            (
                "args.item_ids | length > 2 and not customer.is_verified",
                Some("the length of the item ids (3) is more than 2 and “customer's is verified” is false"),
            ),
            ("args.amount * 2 > 100", None),
            ("true", None),
        ] {
            let (rule, scope) = (Expression::try_from(rule.to_owned()).unwrap(), scope.as_object().unwrap());
            assert_eq!(rule.holds(scope), Ok(true), "{rule}");
            assert_eq!(rule.explain(scope).as_deref(), expected, "{rule}");
        }
    }
}
