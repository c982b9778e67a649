//! The desk as it stands after the seed's edits.

use rand::prelude::*;

pub const QUEUES: [&str; 2] = ["vip", "premium"];
pub const WITH_THE_PROCEDURE: [&str; 2] = ["returns", "parcels"];
/// Starts the question whose yes sends a voucher.
pub const OFFER: &str = "Shall I send a voucher";

#[derive(Clone, Debug)]
pub struct Edition {
    /// What the procedure's voucher is worth.
    pub amount: u32,
    /// Otherwise an edit of the amount leaves the question as it was.
    shows_amount: bool,
    confirms_twice: bool,
    looks_up_first: bool,
    refund_binds_tenant: bool,
    refund_is_capped: bool,
    /// The names of `desk.toml` that are now their second ones.
    renamed: Vec<&'static str>,
    removed: Vec<&'static str>,
}

const SECOND_NAMES: [(&str, &str); 5] = [
    ("refund", "pay_back"),
    ("send_letter", "post_letter"),
    ("billing", "payments"),
    (WITH_THE_PROCEDURE[0], WITH_THE_PROCEDURE[1]),
    (QUEUES[0], QUEUES[1]),
];
/// So many of those, at the start, are tools.
const RENAMED_TOOLS: usize = 2;
const REMOVABLE: [(&str, &str); 3] = [("tools", "refund"), ("specialists", "bot"), ("specialists", QUEUES[0])];

impl Edition {
    pub fn first() -> Edition {
        Edition {
            amount: 10,
            shows_amount: true,
            confirms_twice: false,
            looks_up_first: false,
            refund_binds_tenant: false,
            refund_is_capped: false,
            renamed: Vec::new(),
            removed: Vec::new(),
        }
    }

    pub fn edit(&mut self, rng: &mut StdRng) {
        // What is removed comes back with the next edit, so that most rounds have the whole desk to work with.
        self.removed.clear();
        match rng.random_range(0..16) {
            0..4 => self.amount += 10,
            4 => self.shows_amount ^= true,
            5 | 6 => self.confirms_twice ^= true,
            7 => self.looks_up_first ^= true,
            8 => self.refund_binds_tenant ^= true,
            9 => self.refund_is_capped ^= true,
            10..14 => self.rename(SECOND_NAMES.choose(rng).unwrap().0),
            _ => self.removed.push(REMOVABLE.choose(rng).unwrap().1),
        }
    }

    /// The name that `desk.toml` has for it, if it has a second one.
    pub fn renamable(name: &str) -> Option<&'static str> {
        SECOND_NAMES.iter().find(|(first, second)| [*first, *second].contains(&name)).map(|(first, _)| *first)
    }

    /// Gives it whichever of its two names it does not have.
    pub fn rename(&mut self, first: &'static str) {
        match self.renamed.iter().position(|other| *other == first) {
            Some(at) => drop(self.renamed.remove(at)),
            None => self.renamed.push(first),
        }
    }

    /// What something that `desk.toml` names is called now.
    pub fn name(&self, first: &'static str) -> &'static str {
        let renamed = SECOND_NAMES.iter().find(|(name, _)| *name == first && self.renamed.contains(name));
        renamed.map_or(first, |(_, second)| second)
    }

    fn steps(&self) -> String {
        let if_no = r#"if_no = [{ finish = "complete", reply = "I have left it." }]"#;
        let (amount, ticket) = (self.amount, "{{ context.ticket }}");
        let worth = if self.shows_amount { format!(" worth {amount}") } else { String::new() };
        let steps = [
            self.looks_up_first
                .then(|| format!(r#"call = "lookup", with = {{ ticket = "{ticket}", asker = "none" }}"#)),
            self.confirms_twice.then(|| format!(r#"confirm = "Is it about {ticket}?", {if_no}"#)),
            Some(format!(r#"confirm = "{OFFER}{worth} for {ticket}?", {if_no}"#)),
            Some(format!(r#"call = "send_letter", with = {{ text = "A voucher worth {amount}" }}"#)),
            Some(r#"finish = "complete", reply = "It is in the post.""#.to_owned()),
        ];
        steps.into_iter().flatten().map(|step| format!("{{ {step} }},")).collect()
    }

    pub fn desk(&self) -> String {
        let mut desk: toml::Table = include_str!("desk.toml").replace("\"STEPS\"", &self.steps()).parse().unwrap();
        // Every start has other URLs, so Baton cannot recognise a renamed tool by itself.
        for (first, second) in &SECOND_NAMES[..RENAMED_TOOLS] {
            let former =
                if self.renamed.contains(first) { format!("FIRST_NAME_{first}") } else { (*second).to_owned() };
            desk["tools"][*first].as_table_mut().unwrap().insert("formerly".to_owned(), vec![former].into());
        }
        let refund = desk["tools"]["refund"].as_table_mut().unwrap();
        if self.refund_binds_tenant {
            refund["bind"].as_table_mut().unwrap().insert("tenant".to_owned(), "'acme'".into());
        }
        if self.refund_is_capped {
            refund.insert("allow_when".to_owned(), "args.amount <= 100".into());
        }
        for (table, name) in REMOVABLE.into_iter().filter(|(_, name)| self.removed.contains(name)) {
            desk[table].as_table_mut().unwrap().remove(name);
            for (_, specialist) in desk["specialists"].as_table_mut().unwrap() {
                for list in specialist.as_table_mut().unwrap().iter_mut().filter_map(|(_, value)| value.as_array_mut())
                {
                    list.retain(|listed| listed.as_str() != Some(name));
                }
            }
        }
        let mut text = desk.to_string();
        for first in &self.renamed {
            for form in ["\"NAME\"", ".NAME]", ".NAME."] {
                text = text.replace(&form.replace("NAME", first), &form.replace("NAME", self.name(first)));
            }
        }
        text.replace("FIRST_NAME_", "")
    }
}
