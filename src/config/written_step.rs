//! A step as it is written: one verb, and the keys that go with it.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{Asking, Calling, Choosing, Ending, Names, Rejection, Step, Translated};
use crate::{
    domain::{Priority, ReturnStatus},
    expression::{Argument, Expression, Template},
};

/// Declares the keys, and a way to find one that the step's verb has left unused.
macro_rules! keys {
    ($($key:ident: $kind:ty,)*) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct WrittenStep {
            $($key: Option<$kind>,)*
        }

        impl WrittenStep {
            fn unused_key(&self) -> Option<&'static str> {
                let key = None$(.or(self.$key.as_ref().map(|_| stringify!($key))))*;
                key.map(|key| key.trim_start_matches("r#"))
            }
        }
    };
}

keys! {
    ask: Translated<Template>,
    r#for: Names,
    reject_when: Expression,
    because: Translated<Template>,
    if_unclear: Vec<Step>,
    choose: Translated<Template>,
    from: Expression,
    many: bool,
    label: Translated<Template>,
    id: Expression,
    named_by: Expression,
    also_called: Expression,
    described_by: Expression,
    price: Expression,
    instead_of: Expression,
    or_for: String,
    if_none: Vec<Step>,
    confirm: Translated<Template>,
    if_no: Vec<Step>,
    call: String,
    with: BTreeMap<String, Argument>,
    r#as: String,
    if_failed: Vec<Step>,
    consult: String,
    r#if: Expression,
    then: Vec<Step>,
    r#else: Vec<Step>,
    for_each: Expression,
    r#do: Vec<Step>,
    set: BTreeMap<String, Argument>,
    run: String,
    verify: String,
    fix: Vec<Step>,
    hand_off: String,
    message: Template,
    finish: ReturnStatus,
    reply: Translated<Template>,
    summary: Template,
    finding: Template,
    severity: Priority,
    remaining_work: Template,
}

impl WrittenStep {
    fn take_step(&mut self) -> Result<Step, &'static str> {
        Ok(if let Some(question) = self.ask.take() {
            let Names(details) = self.r#for.take().ok_or("`ask` needs `for`, the name of the detail")?;
            let (rejection, if_unclear) = (self.take_rejection()?, self.if_unclear.take());
            Step::Ask(Box::new(Asking { question, details, rejection, if_unclear }))
        } else if let Some(question) = self.choose.take() {
            Step::Choose(Box::new(self.take_choosing(question)?))
        } else if let Some(question) = self.confirm.take() {
            Step::Confirm { question, if_no: self.if_no.take().ok_or("`confirm` needs `if_no`, the steps for a no")? }
        } else if let Some(tool) = self.call.take() {
            Step::Call(Calling {
                name: self.r#as.take().unwrap_or_else(|| tool.clone()),
                tool,
                with: self.with.take().unwrap_or_default(),
                if_failed: self.if_failed.take(),
                if_no: self.if_no.take(),
            })
        } else if let Some(specialist) = self.consult.take() {
            let name = self.r#as.take().unwrap_or_else(|| specialist.clone());
            Step::Consult { specialist, message: self.message.take().ok_or("`consult` needs `message`")?, name }
        } else if let Some(condition) = self.r#if.take() {
            let then = self.then.take().ok_or("`if` needs `then`")?;
            Step::If { condition, then, otherwise: self.r#else.take().unwrap_or_default() }
        } else if let Some(list) = self.for_each.take() {
            let name = self.r#as.take().ok_or("`for_each` needs `as`, the name of each item")?;
            Step::ForEach { list, name, steps: self.r#do.take().ok_or("`for_each` needs `do`, the steps to repeat")? }
        } else if let Some(values) = self.set.take() {
            Step::Set(values)
        } else if let Some(routine) = self.run.take() {
            Step::Run { routine, steps: Vec::new() }
        } else if let Some(check) = self.verify.take() {
            Step::Verify { check, fix: self.fix.take().unwrap_or_default() }
        } else if let Some(to) = self.hand_off.take() {
            Step::HandOff { to, message: self.message.take().ok_or("`hand_off` needs `message`")? }
        } else if let Some(status) = self.finish.take() {
            Step::Finish(Box::new(Ending {
                status,
                reply: self.reply.take(),
                summary: self.summary.take(),
                finding: self.finding.take().map(|text| (self.severity.take().unwrap_or_default(), text)),
                remaining_work: self.remaining_work.take(),
            }))
        } else {
            let verbs = "a step needs one of ask, choose, confirm, call, consult, if, for_each, set, run, verify, \
                         reply, hand_off or finish";
            Step::Reply(self.reply.take().ok_or(verbs)?)
        })
    }

    fn take_choosing(&mut self, question: Translated<Template>) -> Result<Choosing, &'static str> {
        let many = self.many.take().unwrap_or_default();
        if many && self.instead_of.is_some() {
            return Err("`instead_of` does not go with `many`");
        }
        Ok(Choosing {
            question,
            from: self.from.take().ok_or("`choose` needs `from`, the list of options")?,
            name: self.r#as.take().ok_or("`choose` needs `as`, the name of what is chosen")?,
            many,
            label: self.label.take().ok_or("`choose` needs `label`, such as \"{{ option.name }}\"")?,
            id: self.id.take(),
            named_by: self.named_by.take(),
            also_called: self.also_called.take(),
            described_by: self.described_by.take(),
            price: self.price.take(),
            instead_of: self.instead_of.take(),
            or_for: self.or_for.take(),
            rejection: self.take_rejection()?,
            if_none: self.if_none.take(),
            if_no: self.if_no.take(),
        })
    }

    fn take_rejection(&mut self) -> Result<Option<Rejection>, &'static str> {
        let Some(when) = self.reject_when.take() else { return Ok(None) };
        let reason = self.because.take().ok_or("`reject_when` needs `because`, what the customer is told")?;
        Ok(Some(Rejection { when, reason }))
    }
}

/// A fault that is found inside the visitor gets the step's own line, and not that of the list around it.
struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a step, such as { reply = \"Hello\" }")
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Step, A::Error> {
        let mut written = WrittenStep::deserialize(MapAccessDeserializer::new(keys))?;
        let step = written.take_step().map_err(Error::custom)?;
        match written.unused_key() {
            Some(key) => Err(Error::custom(format!("`{key}` does not belong in this step"))),
            None => Ok(step),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }
}
