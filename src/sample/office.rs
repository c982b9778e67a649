//! The sample back office's HTTP API. It stands where a company's own systems would.

use std::{collections::VecDeque, sync::Arc};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::{
    books::{Books, Changes, Refusal},
    shop::Shop,
};
use crate::{
    domain::{ActionId, Map},
    runtime::{Desk, StoreError},
};

/// How many writes are remembered by their `Idempotency-Key`.
const RECEIPTS_KEPT: usize = 256;
const STORED_AS: &str = "sample_office";

/// Where the office keeps its state between requests and restarts.
pub trait Shelf: Clone + Send + Sync + 'static {
    fn load(&self) -> impl Future<Output = anyhow::Result<Option<String>>> + Send;
    fn save(&self, state: String) -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// It keeps its books in Baton's database, so that they and the ledger always agree.
impl Shelf for Arc<Desk> {
    async fn load(&self) -> anyhow::Result<Option<String>> {
        Ok(self.named_value(STORED_AS).await?)
    }

    async fn save(&self, state: String) -> anyhow::Result<()> {
        Ok(self.set_named_value(STORED_AS, state).await?)
    }
}

/// Puts the books back as they were at first, and frees the `once_per` keys of the office's own writes. No other key is
/// touched: the database may have served a real desk.
pub async fn reset_books(desk: &Desk) -> Result<(), StoreError> {
    let stored: Option<Stored> =
        desk.named_value(STORED_AS).await?.map(|text| serde_json::from_str(&text)).transpose()?;
    let keys: Vec<String> = stored.unwrap_or_default().receipts.into_iter().map(|receipt| receipt.key).collect();
    // A write's `Idempotency-Key` is its action's id, in quotes.
    let is_own = |action: &ActionId| keys.contains(&digest(format!("\"{action}\"")));
    desk.forget_once_keys(is_own).await?;
    desk.set_named_value(STORED_AS, serde_json::to_string(&Stored::default())?).await
}

pub fn router(shelf: impl Shelf) -> Router {
    Router::new()
        .route("/invoices", get(invoices))
        .route("/refunds", post(refund))
        .route("/account", get(account).patch(update_account))
        .route("/services/{service}", get(status))
        .route("/services/{service}/restart", post(restart))
        .route("/shop/tools/{tool}", get(read_shop).post(call_shop))
        .route("/shop/writes", get(shop_writes))
        .route("/shop/reset", post(reset_shop))
        .layer(DefaultBodyLimit::max(16 << 10))
        .with_state(Office(Arc::new(Mutex::new(shelf))))
}

/// The lock lets one request in at a time.
#[derive(Clone)]
struct Office<S>(Arc<Mutex<S>>);

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    books: Books,
    /// `None` until its first write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shop: Option<Shop>,
    /// Oldest first.
    receipts: VecDeque<Receipt>,
}

/// A write that happened. Key and request are digests, so that a receipt stays small.
#[derive(Serialize, Deserialize)]
struct Receipt {
    key: String,
    request: String,
    answer: Value,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the back office cannot reach its records")]
    Shelf(#[from] anyhow::Error),
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match &self {
            Failure::Refused(Refusal::Unknown(_)) => StatusCode::NOT_FOUND,
            Failure::Refused(Refusal::Conflict(_)) => StatusCode::CONFLICT,
            Failure::Refused(Refusal::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Failure::Shelf(cause) => {
                tracing::error!(%cause, "{self}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        (status, Json(json!({ "error": self.to_string() }))).into_response()
    }
}

async fn fetch(shelf: &impl Shelf) -> anyhow::Result<Stored> {
    Ok(shelf.load().await?.map(|text| serde_json::from_str(&text)).transpose()?.unwrap_or_default())
}

async fn store(shelf: &impl Shelf, stored: &Stored) -> anyhow::Result<()> {
    shelf.save(serde_json::to_string(stored)?).await
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl<S: Shelf> Office<S> {
    async fn read(&self, look: impl FnOnce(&Books) -> Result<Value, Refusal>) -> Result<Json<Value>, Failure> {
        let stored = fetch(&*self.0.lock().await).await?;
        Ok(Json(look(&stored.books)?))
    }

    /// `request` says what is asked, so that a key cannot be used again for something else.
    async fn write(
        &self,
        headers: &HeaderMap,
        request: Value,
        act: impl FnOnce(&mut Stored) -> Result<Value, Refusal>,
    ) -> Result<Json<Value>, Failure> {
        let key = headers.get("idempotency-key").map(digest);
        let request = digest(request.to_string());
        let shelf = self.0.lock().await;
        let mut stored = fetch(&*shelf).await?;
        if let Some(receipt) = stored.receipts.iter().find(|receipt| Some(&receipt.key) == key.as_ref()) {
            if receipt.request != request {
                return Err(Refusal::Invalid("this Idempotency-Key was used for another request").into());
            }
            return Ok(Json(receipt.answer.clone()));
        }
        let answer = act(&mut stored)?;
        stored.receipts.extend(key.map(|key| Receipt { key, request, answer: answer.clone() }));
        if stored.receipts.len() > RECEIPTS_KEPT {
            stored.receipts.pop_front();
        }
        store(&*shelf, &stored).await?;
        Ok(Json(answer))
    }
}

#[derive(Deserialize)]
struct Caller {
    #[serde(default)]
    customer_id: String,
}

#[derive(Deserialize)]
struct Lookup {
    customer_id: String,
    invoice_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Refund {
    customer_id: String,
    invoice_id: String,
    amount: f64,
}

#[derive(Serialize, Deserialize)]
struct Restart {
    customer_id: String,
    #[serde(default)]
    clear_cache: bool,
}

async fn invoices<S: Shelf>(
    State(office): State<Office<S>>,
    Query(lookup): Query<Lookup>,
) -> Result<Json<Value>, Failure> {
    let look = |books: &Books| match &lookup.invoice_id {
        Some(id) => books.invoice(&lookup.customer_id, id),
        None => Ok(books.invoices(&lookup.customer_id)),
    };
    office.read(look).await
}

async fn refund<S: Shelf>(
    State(office): State<Office<S>>,
    headers: HeaderMap,
    Json(asked): Json<Refund>,
) -> Result<Json<Value>, Failure> {
    let act = |stored: &mut Stored| stored.books.refund(&asked.customer_id, &asked.invoice_id, asked.amount);
    office.write(&headers, json!(["refund", asked]), act).await
}

async fn account<S: Shelf>(
    State(office): State<Office<S>>,
    Query(caller): Query<Caller>,
) -> Result<Json<Value>, Failure> {
    office.read(|books| books.account(&caller.customer_id)).await
}

async fn update_account<S: Shelf>(
    State(office): State<Office<S>>,
    Query(caller): Query<Caller>,
    headers: HeaderMap,
    Json(changes): Json<Changes>,
) -> Result<Json<Value>, Failure> {
    let request = json!(["update", caller.customer_id, changes]);
    office.write(&headers, request, |stored| stored.books.update_account(&caller.customer_id, changes)).await
}

async fn status<S: Shelf>(
    State(office): State<Office<S>>,
    Path(service): Path<String>,
    Query(caller): Query<Caller>,
) -> Result<Json<Value>, Failure> {
    office.read(|books| books.status(&caller.customer_id, &service)).await
}

async fn restart<S: Shelf>(
    State(office): State<Office<S>>,
    Path(service): Path<String>,
    headers: HeaderMap,
    Json(asked): Json<Restart>,
) -> Result<Json<Value>, Failure> {
    office
        .write(&headers, json!(["restart", service, asked]), |stored| {
            stored.books.restart(&asked.customer_id, &service)
        })
        .await
}

async fn read_shop<S: Shelf>(
    State(office): State<Office<S>>,
    Path(tool): Path<String>,
    Query(arguments): Query<Map>,
) -> Result<Json<Value>, Failure> {
    let shop = fetch(&*office.0.lock().await).await?.shop;
    Ok(Json(shop.unwrap_or_default().read(&tool, arguments)?))
}

async fn call_shop<S: Shelf>(
    State(office): State<Office<S>>,
    Path(tool): Path<String>,
    headers: HeaderMap,
    Json(arguments): Json<Map>,
) -> Result<Json<Value>, Failure> {
    let request = json!([tool, arguments]);
    office.write(&headers, request, |stored| stored.shop.get_or_insert_default().call(&tool, arguments)).await
}

async fn shop_writes<S: Shelf>(State(office): State<Office<S>>) -> Result<Json<Value>, Failure> {
    Ok(Json(json!(fetch(&*office.0.lock().await).await?.shop.unwrap_or_default().writes)))
}

async fn reset_shop<S: Shelf>(State(office): State<Office<S>>) -> Result<Json<Value>, Failure> {
    let shelf = office.0.lock().await;
    store(&*shelf, &Stored { shop: None, ..fetch(&*shelf).await? }).await?;
    Ok(Json(json!({})))
}

#[cfg(test)]
mod tests {
    use reqwest::Method;

    use super::*;

    #[derive(Clone, Default)]
    struct Memory(Arc<Mutex<Option<String>>>);

    impl Shelf for Memory {
        async fn load(&self) -> anyhow::Result<Option<String>> {
            let state = self.0.lock().await.clone();
            // Gives another request the chance to slip in between a load and its save.
            tokio::task::yield_now().await;
            Ok(state)
        }

        async fn save(&self, state: String) -> anyhow::Result<()> {
            *self.0.lock().await = Some(state);
            Ok(())
        }
    }

    struct Client(reqwest::Client, String);

    async fn open(shelf: &Memory) -> Client {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router(shelf.clone())).into_future());
        let client = crate::net::client_builder_for([base.parse().unwrap()].iter()).build().unwrap();
        Client(client, base)
    }

    impl Client {
        async fn get(&self, path: &str) -> (u16, Value) {
            let response = self.0.get(format!("{}{path}", self.1)).send().await.unwrap();
            (response.status().as_u16(), response.json().await.unwrap())
        }

        async fn send(&self, method: Method, path: &str, key: &str, body: Value) -> (u16, Value) {
            let request = self.0.request(method, format!("{}{path}", self.1)).header("Idempotency-Key", key);
            let response = request.json(&body).send().await.unwrap();
            (response.status().as_u16(), response.json().await.unwrap())
        }

        async fn refund(&self, key: &str, invoice: &str, amount: f64) -> (u16, Value) {
            let body = json!({"customer_id": "cus_1", "invoice_id": invoice, "amount": amount});
            self.send(Method::POST, "/refunds", key, body).await
        }

        async fn restart(&self, key: &str, service: &str) -> u16 {
            let path = format!("/services/{service}/restart");
            self.send(Method::POST, &path, key, json!({"customer_id": "cus_1"})).await.0
        }
    }

    #[tokio::test]
    async fn a_refund_and_its_key_outlive_the_office() {
        let shelf = Memory::default();
        let first = open(&shelf).await.refund("a", "INV-1001", 49.0).await;
        assert_eq!(first.0, 200);

        let office = open(&shelf).await;
        let (_, invoice) = office.get("/invoices?customer_id=cus_1&invoice_id=INV-1001").await;
        assert_eq!((&invoice["refunded"], &invoice["duplicate"]), (&json!(true), &json!(false)));
        assert_eq!(office.refund("a", "INV-1001", 49.0).await, first);
        assert_eq!(office.refund("b", "INV-1001", 49.0).await.0, 409);
        assert_eq!(office.refund("a", "INV-1003", 480.0).await.0, 422);
    }

    #[tokio::test]
    async fn of_refunds_that_race_one_is_paid() {
        let office = open(&Memory::default()).await;
        let refunds = ["a", "b", "c", "d", "e", "f"].map(|key| office.refund(key, "INV-1001", 49.0));
        let answers = futures_util::future::join_all(refunds).await;
        assert_eq!(answers.iter().filter(|(status, _)| *status == 200).count(), 1);
    }

    #[tokio::test]
    async fn a_refused_refund_changes_nothing() {
        let shelf = Memory::default();
        let office = open(&shelf).await;
        for (invoice, amount, status) in [("INV-1002", 49.0, 409), ("INV-1001", 98.0, 422), ("INV-2001", 19.0, 404)] {
            assert_eq!(office.refund("a", invoice, amount).await.0, status, "{invoice}");
        }
        assert_eq!(shelf.load().await.unwrap(), None);
    }

    #[tokio::test]
    async fn customers_see_only_their_own() {
        let office = open(&Memory::default()).await;
        let missing = office.get("/invoices?customer_id=cus_1&invoice_id=INV-9999").await;
        assert_eq!(missing.0, 404);
        assert_eq!(office.get("/invoices?customer_id=cus_1&invoice_id=INV-2001").await, missing);
        assert_eq!(office.get("/invoices?customer_id=cus_2").await.1["invoices"][0]["id"], "INV-2001");
        assert_eq!(office.get("/invoices?customer_id=cus_9").await.1, json!({"invoices": []}));
        assert_eq!(office.get("/account?customer_id=cus_9").await.0, 404);
    }

    #[tokio::test]
    async fn an_update_keeps_the_other_details() {
        let office = open(&Memory::default()).await;
        let update = |key, body| office.send(Method::PATCH, "/account?customer_id=cus_1", key, body);
        assert_eq!(update("a", json!({"name": "New Name"})).await.0, 200);
        assert_eq!(update("b", json!({"email": "new@example.com"})).await.0, 200);
        for bad in [json!({}), json!({"name": " "}), json!({"email": "nowhere"})] {
            assert_eq!(update("c", bad).await.0, 422);
        }
        let expected =
            json!({"name": "New Name", "email": "new@example.com", "phone": "+1 202 555 0101", "plan": "Team"});
        assert_eq!(office.get("/account?customer_id=cus_1").await.1, expected);
        assert_eq!(office.get("/account?customer_id=cus_2").await.1["name"], "Sample Customer Two");
    }

    #[tokio::test]
    async fn a_restart_fixes_one_service_for_one_customer() {
        let office = open(&Memory::default()).await;
        assert_eq!(office.get("/services/all?customer_id=cus_1").await.1["worst"]["name"], "file_sync");
        assert_eq!((office.restart("a", "all").await, office.restart("b", "toaster").await), (200, 404));
        for (path, healthy) in [
            ("file_sync?customer_id=cus_1", true),
            ("file_sync?customer_id=cus_2", false),
            ("exports?customer_id=cus_1", false),
            ("website", true),
        ] {
            assert_eq!(office.get(&format!("/services/{path}")).await.1["healthy"], healthy, "{path}");
        }
    }

    #[tokio::test]
    async fn old_keys_are_forgotten() {
        let shelf = Memory::default();
        let office = open(&shelf).await;
        for key in 0..=RECEIPTS_KEPT {
            office.restart(&key.to_string(), "api").await;
        }
        let receipts = fetch(&shelf).await.unwrap().receipts;
        assert_eq!((receipts.len(), &receipts[0].key), (RECEIPTS_KEPT, &digest("1")));
    }
}
