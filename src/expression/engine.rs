//! The filters, tests and functions that every expression can use.

use std::{cmp::Ordering, sync::LazyLock};

use super::filters::{date, days_until, describe, values};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value, machinery::Instruction};

pub(super) const FUEL: u64 = 50_000;

type Ordered = fn(Ordering) -> bool;

/// Each operator, with its other names as a test, as in `selectattr('price', 'gt', 100)`.
const ORDERINGS: [(&str, &[&str], Ordered); 4] = [
    ("<", &["lt", "lessthan"], Ordering::is_lt),
    ("<=", &["le"], Ordering::is_le),
    (">", &["gt", "greaterthan"], Ordering::is_gt),
    (">=", &["ge"], Ordering::is_ge),
];

pub(super) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(FUEL));
    engine.set_debug(false);
    engine.add_filter("money", |amount: f64| format!("{amount:.2}"));
    engine.add_filter("values", values);
    engine.add_filter("describe", describe);
    engine.add_filter("date", date);
    engine.add_filter("days_until", days_until);
    for (operator, test_names, holds) in ORDERINGS {
        let compare = move |left: Value, right: Value| order(&left, &right).map(holds);
        engine.add_function(operator, compare);
        engine.add_test(operator, compare);
        for name in test_names {
            engine.add_test(*name, compare);
        }
    }
    engine
});

/// Whether it is a function such as `range`, which needs no value from the scope.
pub fn is_built_in(name: &str) -> bool {
    ENGINE.globals().any(|(global, _)| global == name)
}

/// Makes a template's comparison refuse mixed types, as a condition's does. To Jinja, any text is more than 100.
pub(super) fn make_strict(instruction: &mut Instruction<'_>) {
    let function = match instruction {
        Instruction::Lt => "<",
        Instruction::Lte => "<=",
        Instruction::Gt => ">",
        Instruction::Gte => ">=",
        _ => return,
    };
    *instruction = Instruction::CallFunction(function, Some(2));
}

/// `none` is less than anything, so that `{% if count > 0 %}` can leave out what a tool did not give.
fn order(left: &Value, right: &Value) -> Result<Ordering, Error> {
    if left.is_undefined() || right.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    if left.kind() != right.kind() && !left.is_none() && !right.is_none() {
        return Err(ErrorKind::InvalidOperation.into());
    }
    Ok(left.cmp(right))
}
