//! Tool calls. Whoever proposes one, it passes the tool's rules, then the ledger, then approval, and only then is made.

pub mod approvals;
pub mod holding;
pub mod ledger;
pub mod outcomes;
pub mod permit;
mod scope;
pub mod starting;
