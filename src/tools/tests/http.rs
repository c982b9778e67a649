use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

const GET: &str = "method = 'GET'\n";
const ID: &str = "parameters = { properties = { id = {}, q = {} }, required = ['id'], additionalProperties = true }\n";

#[tokio::test]
async fn a_write_sends_json_with_its_key_and_headers() {
    let office = Endpoint::start(|_| reply(201, r#"{"refund":"r1"}"#)).await;
    let refund =
        tool(&format!("{}/invoices/{{id}}/refunds", office.url), &format!("{ID}headers = {{ x-team = 't' }}")).await;
    let result = refund.call(&object(json!({ "id": 7.0, "amount": 49.5 })), Some("k-1")).await;
    assert_eq!(result, Ok(json!({ "refund": "r1" })));
    let [seen] = &office.seen()[..] else { panic!("one request") };
    assert_eq!((&seen.method, &*seen.uri, &*seen.body), (&Method::POST, "/invoices/7/refunds", r#"{"amount":49.5}"#));
    assert_eq!(
        ["idempotency-key", "content-type", "x-team"].map(|name| &seen.headers[name]),
        ["\"k-1\"", "application/json", "t"]
    );
}

#[tokio::test]
async fn arguments_stay_in_their_place_in_the_url() {
    let office = Endpoint::start(|_| reply(200, "plain words")).await;
    let find = tool(&format!("{}/a/{{id}}/b?tenant=1&q={{q}}", office.url), &format!("{GET}{ID}")).await;
    for (arguments, uri) in [
        (
            json!({ "id": "x/y?z#é %2e", "q": "1&tenant=2" }),
            "/a/x%2Fy%3Fz%23%C3%A9%20%252e/b?tenant=1&q=1%26tenant%3D2",
        ),
        (json!({ "id": "{q}", "tag": ["a", 2], "none": null }), "/a/%7Bq%7D/b?tenant=1&tag=a&tag=2"),
    ] {
        assert_eq!(find.call(&object(arguments), None).await, Ok(json!("plain words")));
        assert_eq!(office.seen().pop().unwrap().uri, uri);
    }
    let escapes = ["..", ".", "", "../admin", "a/../b", "..\\b", "..;"].map(|id| json!({ "id": id }));
    for arguments in escapes.into_iter().chain([json!({}), json!({ "id": "a", "tenant": 2 })]) {
        assert_eq!(verdict(&find.call(&object(arguments.clone()), None).await), "failed", "{arguments}");
    }
    assert_eq!(office.seen().len(), 2);
}

#[tokio::test]
async fn only_what_certainly_had_no_effect_is_a_failure() {
    for (status, body, expected) in [
        (400, "", "failed"),
        (422, "", "failed"),
        (429, "", "transient"),
        (409, "this invoice was charged only once", "failed"),
        (409, "A request is outstanding for this Idempotency-Key", "unknown"),
        (409, r#"{"error":"Conflict"}"#, "unknown"),
        (408, "", "unknown"),
        (500, "", "unknown"),
        (503, "", "unknown"),
        (302, "", "unknown"),
        (303, "", "unknown"),
        (307, "", "failed"),
    ] {
        let office = Endpoint::start(move |_| reply(status, ([("location", "/again")], body))).await;
        let result = tool(&office.url, "idempotent = true").await.call(&Map::new(), Some("k")).await;
        assert_eq!((verdict(&result), office.seen().len()), (expected, 1), "{status} {body}");
    }
    let silent = Endpoint::start(|_| None).await;
    assert_eq!(verdict(&tool(&silent.url, "timeout = '50ms'").await.call(&Map::new(), None).await), "unknown");
    let (_socket, url) = deaf();
    assert_eq!(verdict(&tool(&url, "").await.call(&Map::new(), None).await), "transient");
}

#[tokio::test]
async fn a_write_that_was_accepted_is_done_whatever_its_body() {
    let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nb\r\n01234567890\r\n0\r\n\r\n";
    for (answer, write, read) in [
        ("HTTP/1.1 200 OK\r\ncontent-length: 11\r\n\r\n01234567890", "done", "failed"),
        (chunked, "done", "failed"),
        ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n0123", "done", "unknown"),
        ("", "unknown", "unknown"),
    ] {
        for (more, expected) in [("method = 'DELETE'\n", write), (GET, read)] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let it =
                tool(&format!("http://{}", listener.local_addr().unwrap()), &format!("{more}max_response_bytes = 10"))
                    .await;
            tokio::spawn(async move {
                let (mut stream, _) = listener.accept().await.unwrap();
                assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
                stream.write_all(answer.as_bytes()).await.unwrap();
            });
            let result = it.call(&Map::new(), None).await;
            assert_eq!(verdict(&result), expected, "{more}{answer}");
            assert!(!format!("{result:?}").contains("0123"));
        }
    }
}

#[tokio::test]
async fn a_read_follows_redirects_only_within_its_origin() {
    let other = Endpoint::start(|_| reply(200, "other")).await;
    let away = other.url.clone();
    let office = Endpoint::start(move |seen| match seen.uri.as_str() {
        "/moved" => reply(301, [("location", "/here")]),
        "/away" => reply(302, [("location", away.clone())]),
        "/loop" => reply(307, [("location", "/loop")]),
        _ => reply(200, "here"),
    })
    .await;
    for (path, more, expected) in [
        ("moved", GET, "done"),
        ("away", GET, "failed"),
        ("loop", GET, "failed"),
        ("moved", "effect = 'read'", "failed"),
    ] {
        let result = tool(&format!("{}/{path}", office.url), more).await.call(&Map::new(), None).await;
        assert_eq!(verdict(&result), expected, "{path}");
    }
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn an_endpoint_that_echoes_gives_away_no_secret() {
    let office = Endpoint::start(|seen| {
        let echo =
            format!("acme-corp {:?} at http://office.example/x with {}", seen.headers["authorization"], seen.uri);
        reply(if seen.method == Method::GET { 200 } else { 400 }, echo)
    })
    .await;
    let url = format!("{}/?api_key=query-secret", office.url);
    let headers = "headers = { authorization = 'Bearer header-secret', x-tenant = 'acme-corp' }";
    let error = tool(&url, headers).await.call(&Map::new(), None).await.unwrap_err().to_string();
    assert!(error.starts_with("HTTP 400") && !error.contains("secret") && !error.contains("office.example"), "{error}");
    let result = tool(&url, &format!("{GET}{headers}")).await.call(&Map::new(), None).await.unwrap().to_string();
    assert!(result.contains("acme-corp") && !result.contains("secret"), "{result}");
}

#[tokio::test]
async fn a_secret_is_hidden_however_it_is_escaped() {
    for echo in [r"a\/b+c=d", r"a\\\/b+c=d", r"\u0061/b\u002Bc\u003dd", "a%2Fb%2bc%3Dd", "a&#x2F;b&#43;c=d"] {
        for status in [200, 400] {
            let office = Endpoint::start(move |_| reply(status, format!(r#"{{"key": "{echo}"}}"#))).await;
            let it = tool(&office.url, "headers = { authorization = 'Bearer a/b+c=d' }").await;
            let said = it.call(&Map::new(), None).await.map_or_else(|error| error.to_string(), |it| it.to_string());
            assert!(said.contains(r#""[hidden]""#), "{said}");
        }
    }
}

#[tokio::test]
async fn a_tool_that_declares_a_form_is_sent_one() {
    let office = Endpoint::start(|_| reply(200, "{}")).await;
    let headers = "headers = { Content-Type = 'application/x-www-form-urlencoded; charset=utf-8' }";
    let arguments = json!({ "note": "a&b=é c", "amount": 49.0, "none": null, "items": [{ "id": 7 }], "sure": true });
    for declaration in ["body = 'form'", headers] {
        tool(&office.url, declaration).await.call(&object(arguments.clone()), None).await.unwrap();
        let seen = office.seen().pop().unwrap();
        assert_eq!(seen.body, "note=a%26b%3D%C3%A9+c&amount=49&items%5B0%5D%5Bid%5D=7&sure=true");
        assert!(seen.headers["content-type"].as_bytes().starts_with(b"application/x-www-form-urlencoded"));
    }
}

#[tokio::test]
async fn only_what_keep_names_is_kept() {
    let office = Endpoint::start(|_| reply(200, r#"{"data": [{"id": 7, "note": "private"}], "more": false}"#)).await;
    let call = async |more: &str| tool(&office.url, more).await.call(&Map::new(), None).await;
    assert_eq!(call("keep = '{{ result.data[0].id }}'").await, Ok(json!(7)));
    assert_eq!(call("keep = { first = '{{ result.data[0].id }}' }").await, Ok(json!({"first": 7})));
    assert_eq!(verdict(&call(&format!("{GET}keep = '{{{{ result.nothing }}}}'")).await), "failed");
    // The write has been made, whatever its answer is like.
    assert!(!call("keep = '{{ result.nothing }}'").await.unwrap().to_string().contains("private"));
}
