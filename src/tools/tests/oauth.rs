use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

/// Grants `token-1`, `token-2` and so on.
async fn authority(expires_in: Value) -> Endpoint {
    let count = AtomicUsize::new(1);
    Endpoint::start(move |_| {
        let token = format!("token-{}", count.fetch_add(1, Ordering::Relaxed));
        reply(200, json!({"access_token": token, "expires_in": expires_in}).to_string())
    })
    .await
}

async fn guarded_tool(office: &Endpoint, authority: &Endpoint, more: &str) -> Tool {
    let client = format!("token_url = '{}'\nclient_id = 'desk'\nclient_secret = 'p&ss word'", authority.url);
    tool(&office.url, &format!("oauth = 'shop'\n[oauth.shop]\n{client}\n{more}")).await
}

fn bearers(endpoint: &Endpoint) -> Vec<String> {
    endpoint.seen().iter().map(|seen| seen.headers["authorization"].to_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn calls_share_a_token_until_it_is_near_its_end() {
    for (expires_in, second) in [(json!(3600), 1), (json!("3600"), 1), (json!(null), 1), (json!(0), 2)] {
        let (office, authority) = (Endpoint::start(|_| reply(200, "{}")).await, authority(expires_in).await);
        let (tool, arguments) = (guarded_tool(&office, &authority, "").await, Map::new());
        tokio::try_join!(tool.call(&arguments, None), tool.call(&arguments, None)).unwrap();
        let mut sent = bearers(&office);
        sent.sort();
        assert_eq!(sent, ["Bearer token-1".to_owned(), format!("Bearer token-{second}")]);
    }
}

#[tokio::test]
async fn the_credentials_go_in_the_header_or_the_body() {
    let (office, authority) = (Endpoint::start(|_| reply(200, "{}")).await, authority(json!(60)).await);
    for more in ["with.scope = 'orders:write'", "credentials_in = 'body'"] {
        guarded_tool(&office, &authority, more).await.call(&Map::new(), None).await.unwrap();
    }
    let [in_header, in_body] = &authority.seen()[..] else { panic!("two requests") };
    assert_eq!(in_header.headers["authorization"], "Basic ZGVzazpwJTI2c3Mrd29yZA==");
    assert_eq!(in_header.body, "grant_type=client_credentials&scope=orders%3Awrite");
    assert_eq!(in_body.body, "grant_type=client_credentials&client_id=desk&client_secret=p%26ss+word");
    assert!(!in_body.headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_refused_token_is_replaced_once() {
    let office =
        Endpoint::start(|seen| reply(if seen.headers["authorization"] == "Bearer token-2" { 200 } else { 401 }, "{}"))
            .await;
    let authority = authority(json!(3600)).await;
    assert_eq!(verdict(&guarded_tool(&office, &authority, "").await.call(&Map::new(), None).await), "done");
    assert_eq!(verdict(&guarded_tool(&office, &authority, "").await.call(&Map::new(), None).await), "failed");
    assert_eq!(bearers(&office), [1, 2, 3, 4].map(|number| format!("Bearer token-{number}")));
}

#[tokio::test]
async fn no_secret_or_token_reaches_the_caller() {
    let office = Endpoint::start(|seen| reply(200, format!("you sent {:?}", seen.headers["authorization"]))).await;
    let echoed = guarded_tool(&office, &authority(json!(60)).await, "").await.call(&Map::new(), None).await.unwrap();
    assert!(echoed.to_string().contains("you sent") && !echoed.to_string().contains("token-1"), "{echoed}");

    let refusing = Endpoint::start(|_| reply(400, r#"{"error": "invalid_client", "hint": "p&ss word"}"#)).await;
    let refused = guarded_tool(&office, &refusing, "").await.call(&Map::new(), None).await;
    let told = format!("{refused:?}");
    assert!(told.contains("invalid_client") && !told.contains("p&ss"), "{told}");
    assert_eq!((verdict(&refused), office.seen().len()), ("transient", 1));
}
