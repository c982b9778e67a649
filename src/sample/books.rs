//! The invented company's customers, invoices and services, and what can be done to them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Stands for every service, wherever one is named.
const ALL: &str = "all";

struct Customer {
    id: &'static str,
    name: &'static str,
    email: &'static str,
    phone: &'static str,
    plan: &'static str,
}

const CUSTOMERS: [Customer; 2] = [
    Customer {
        id: "cus_1",
        name: "Sample Customer One",
        email: "one@example.com",
        phone: "+1 202 555 0101",
        plan: "Team",
    },
    Customer {
        id: "cus_2",
        name: "Sample Customer Two",
        email: "two@example.com",
        phone: "+1 202 555 0102",
        plan: "Solo",
    },
];

struct Invoice {
    id: &'static str,
    customer: &'static str,
    item: &'static str,
    amount: f64,
    times_charged: u32,
}

const INVOICES: [Invoice; 4] = [
    Invoice { id: "INV-1001", customer: "cus_1", item: "Team plan, last month", amount: 49.0, times_charged: 2 },
    Invoice { id: "INV-1002", customer: "cus_1", item: "Team plan, this month", amount: 49.0, times_charged: 1 },
    Invoice { id: "INV-1003", customer: "cus_1", item: "Extra storage, one year", amount: 480.0, times_charged: 2 },
    Invoice { id: "INV-2001", customer: "cus_2", item: "Solo plan, last month", amount: 19.0, times_charged: 2 },
];

enum Health {
    Sound,
    UntilRestart(&'static str),
    Broken(&'static str),
}

struct Service {
    name: &'static str,
    label: &'static str,
    health: Health,
}

/// The most important first.
const SERVICES: [Service; 7] = [
    Service { name: "login", label: "sign-in", health: Health::Sound },
    Service { name: "website", label: "the website", health: Health::Sound },
    Service { name: "mobile_app", label: "the app service", health: Health::Sound },
    Service { name: "file_sync", label: "file sync", health: Health::UntilRestart("stalled, with changes waiting") },
    Service { name: "api", label: "the API", health: Health::Sound },
    Service { name: "notifications", label: "the notification service", health: Health::Sound },
    Service { name: "exports", label: "the export service", health: Health::Broken("failing with timeouts") },
];

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such {0}")]
    Unknown(&'static str),
    #[error("{0}")]
    Conflict(&'static str),
    #[error("{0}")]
    Invalid(&'static str),
}

/// The details of an account that differ from how it began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    name: Option<String>,
    email: Option<String>,
    phone: Option<String>,
}

/// Everything that has changed since the sample began.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Books {
    refunded_invoices: BTreeSet<String>,
    accounts: BTreeMap<String, Changes>,
    /// By customer.
    restarted_services: BTreeMap<String, BTreeSet<String>>,
}

impl Books {
    pub fn invoices(&self, customer: &str) -> Value {
        let own = INVOICES.iter().filter(|invoice| invoice.customer == customer);
        json!({ "invoices": own.map(|invoice| self.describe(invoice)).collect::<Vec<_>>() })
    }

    pub fn invoice(&self, customer: &str, id: &str) -> Result<Value, Refusal> {
        Ok(self.describe(find_invoice(customer, id)?))
    }

    fn describe(&self, invoice: &Invoice) -> Value {
        let refunded = self.refunded_invoices.contains(invoice.id);
        json!({
            "id": invoice.id,
            "item": invoice.item,
            "amount": invoice.amount,
            "currency": "USD",
            "times_charged": invoice.times_charged,
            "refunded": refunded,
            "duplicate": invoice.times_charged > 1 && !refunded,
        })
    }

    pub fn refund(&mut self, customer: &str, id: &str, amount: f64) -> Result<Value, Refusal> {
        let invoice = find_invoice(customer, id)?;
        if invoice.times_charged < 2 {
            return Err(Refusal::Conflict("this invoice was charged only once"));
        }
        if amount != invoice.amount {
            return Err(Refusal::Invalid("the amount must be that of the duplicate charge"));
        }
        if !self.refunded_invoices.insert(invoice.id.to_owned()) {
            return Err(Refusal::Conflict("the duplicate charge has already been refunded"));
        }
        Ok(json!({ "refund_id": invoice.id.replace("INV", "REF"), "invoice_id": invoice.id, "amount": amount }))
    }

    pub fn account(&self, customer: &str) -> Result<Value, Refusal> {
        let original = find_customer(customer)?;
        let changes = self.accounts.get(customer).cloned().unwrap_or_default();
        Ok(json!({
            "name": changes.name.as_deref().unwrap_or(original.name),
            "email": changes.email.as_deref().unwrap_or(original.email),
            "phone": changes.phone.as_deref().unwrap_or(original.phone),
            "plan": original.plan,
        }))
    }

    pub fn update_account(&mut self, customer: &str, new: Changes) -> Result<Value, Refusal> {
        find_customer(customer)?;
        if new == Changes::default() {
            return Err(Refusal::Invalid("give a name, an email or a phone"));
        }
        let unfit = |text: &String| text.trim().is_empty() || text.chars().count() > 254;
        if [&new.name, &new.email, &new.phone].into_iter().flatten().any(unfit) {
            return Err(Refusal::Invalid("a value must have 1 to 254 characters"));
        }
        if new.email.as_ref().is_some_and(|email| !email.contains('@')) {
            return Err(Refusal::Invalid("the email is not an address"));
        }
        let old = self.accounts.remove(customer).unwrap_or_default();
        let merged =
            Changes { name: new.name.or(old.name), email: new.email.or(old.email), phone: new.phone.or(old.phone) };
        self.accounts.insert(customer.to_owned(), merged);
        self.account(customer)
    }

    /// Anyone may ask; a customer also sees what their own restarts have fixed.
    pub fn status(&self, customer: &str, name: &str) -> Result<Value, Refusal> {
        let restarted = self.restarted_services.get(customer);
        let describe = |service: &Service| {
            let trouble = match service.health {
                Health::Sound => None,
                Health::UntilRestart(_) if restarted.is_some_and(|names| names.contains(service.name)) => None,
                Health::UntilRestart(trouble) | Health::Broken(trouble) => Some(trouble),
            };
            let state = trouble.unwrap_or("running normally");
            json!({ "name": service.name, "label": service.label, "healthy": trouble.is_none(), "state": state })
        };
        let services: Vec<Value> = find_services(name)?.into_iter().map(describe).collect();
        let troubled = services.iter().find(|service| service["healthy"] == false);
        Ok(json!({ "healthy": troubled.is_none(), "worst": troubled.or(services.first()), "services": services }))
    }

    /// It succeeds whether or not it helps: only the status tells.
    pub fn restart(&mut self, customer: &str, name: &str) -> Result<Value, Refusal> {
        find_customer(customer)?;
        let names: Vec<String> = find_services(name)?.iter().map(|service| service.name.to_owned()).collect();
        self.restarted_services.entry(customer.to_owned()).or_default().extend(names.clone());
        Ok(json!({ "restarted": names }))
    }
}

fn find_customer(id: &str) -> Result<&'static Customer, Refusal> {
    CUSTOMERS.iter().find(|customer| customer.id == id).ok_or(Refusal::Unknown("account"))
}

/// Someone else's invoice cannot be told from one that does not exist.
fn find_invoice(customer: &str, id: &str) -> Result<&'static Invoice, Refusal> {
    INVOICES.iter().find(|invoice| invoice.id == id && invoice.customer == customer).ok_or(Refusal::Unknown("invoice"))
}

fn find_services(name: &str) -> Result<Vec<&'static Service>, Refusal> {
    let found: Vec<_> = SERVICES.iter().filter(|service| name == ALL || service.name == name).collect();
    if found.is_empty() { Err(Refusal::Unknown("service")) } else { Ok(found) }
}
