//! The shop's records, as its API gives them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::Map;

#[derive(Serialize, Deserialize)]
pub struct Product {
    pub name: String,
    pub product_id: String,
    pub variants: BTreeMap<String, Variant>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Variant {
    pub item_id: String,
    pub options: Map,
    pub available: bool,
    pub price: f64,
}

#[derive(Serialize, Deserialize)]
pub struct User {
    pub user_id: String,
    pub name: Name,
    pub address: Address,
    pub email: String,
    pub payment_methods: BTreeMap<String, PaymentMethod>,
    pub orders: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Name {
    pub first_name: String,
    pub last_name: String,
}

#[derive(Serialize, Deserialize)]
pub struct Address {
    pub address1: String,
    pub address2: String,
    pub city: String,
    pub country: String,
    pub state: String,
    pub zip: String,
}

#[derive(Serialize, Deserialize)]
pub struct PaymentMethod {
    /// Only a gift card has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balance: Option<f64>,
    #[serde(flatten)]
    pub rest: Map,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub user_id: String,
    pub address: Address,
    pub items: Vec<Item>,
    pub status: String,
    pub payment_history: Vec<Payment>,
    /// Its id, its parcels, and what a cancellation, a return or an exchange has noted.
    #[serde(flatten)]
    pub rest: Map,
}

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    pub product_id: String,
    pub item_id: String,
    pub price: f64,
    pub options: Map,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Payment {
    pub transaction_type: String,
    pub amount: f64,
    pub payment_method_id: String,
}
