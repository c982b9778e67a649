//! Hashes under the database's secret.

use hmac::{Hmac, KeyInit, Mac, digest::InvalidLength};
use serde_json::Value;
use sha2::Sha256;

#[derive(Clone)]
pub struct Hasher(Hmac<Sha256>);

impl Hasher {
    pub fn new(secret: &str) -> Result<Hasher, InvalidLength> {
        Hmac::new_from_slice(secret.as_bytes()).map(Hasher)
    }

    /// `purpose` keeps hashes made for one use from serving another.
    pub fn keyed(&self, purpose: &str, content: &[u8]) -> Hmac<Sha256> {
        self.0.clone().chain_update(purpose).chain_update([0]).chain_update(content)
    }

    /// The same for values that differ only in the order of their keys, or as `49` differs from `49.0`.
    pub fn fingerprint(&self, purpose: &str, value: Value) -> String {
        hex::encode(&self.keyed(purpose, canonical(value).to_string().as_bytes()).finalize().into_bytes()[..16])
    }
}

/// With its keys in order, and `49.0` as `49`.
pub fn canonical(mut value: Value) -> Value {
    value.sort_all_objects();
    whole_numbers_as_integers(&mut value);
    value
}

fn whole_numbers_as_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(whole_numbers_as_integers),
        Value::Object(fields) => fields.values_mut().for_each(whole_numbers_as_integers),
        _ if value.is_f64() => {
            if let Some(number) = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 9e15) {
                *value = (number as i64).into();
            }
        }
        _ => {}
    }
}
