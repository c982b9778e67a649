use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use axum::Json;

use super::*;
use crate::net::Trace;

/// A server with the one tool `pay`, whose argument `mode` says how it answers.
async fn server(legacy: bool) -> Endpoint {
    let session = AtomicU32::new(0);
    Endpoint::start(move |seen| {
        let Ok(request) = serde_json::from_str::<Value>(&seen.body) else { return reply(405, "") };
        let answer = |key: &str, value: Value| Json(json!({ "jsonrpc": "2.0", "id": request["id"], key: value }));
        let done = |mut result: Value| {
            if !legacy {
                let current = json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "private" });
                result.as_object_mut().unwrap().extend(object(current));
            }
            reply(200, ([("mcp-session-id", session.load(Relaxed).to_string())], answer("result", result)))
        };
        let text = |text: &str| json!([{ "type": "text", "text": text }]);
        let in_session = seen.headers.get("mcp-session-id").is_some_and(|id| *id == session.load(Relaxed).to_string());
        let schema = json!({ "type": "object", "properties": { "mode": { "type": "string" }, "customer": {} }, "required": ["customer"] });
        match (request["method"].as_str().unwrap(), request["params"]["arguments"]["mode"].as_str()) {
            ("server/discover", _) if legacy => reply(400, "No session."),
            ("server/discover", _) => done(json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } })),
            ("initialize", _) if legacy => {
                done(json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": { "name": "old", "version": "1" } }))
            }
            _ if legacy && !in_session => reply(404, ""),
            ("tools/list", _) => done(json!({ "tools": [{ "name": "billing.pay", "description": "Pays.", "inputSchema": schema }] })),
            (_, Some("structured")) => done(json!({ "content": text("Paid."), "structuredContent": { "paid": 1 } })),
            (_, Some("text")) => done(json!({ "content": text(r#"{"paid":2}"#) })),
            (_, Some("large")) => done(json!({ "content": text(&"x".repeat(200)) })),
            (_, Some("declined")) => done(json!({ "content": text("No funds."), "isError": true })),
            (_, Some("invalid")) => reply(200, answer("error", json!({ "code": -32602, "message": "Bad." }))),
            (_, Some("crashed")) => reply(200, answer("error", json!({ "code": -32603, "message": "Oops." }))),
            (_, Some("forbidden")) => reply(403, "No."),
            (_, Some("gateway")) => reply(502, ""),
            (_, Some("broken")) => reply(200, ([("content-type", "text/event-stream")], ": working\n\n")),
            (_, Some("forget")) => (done(json!({ "content": [] })), session.fetch_add(1, Relaxed)).0,
            _ => reply(202, ""),
        }
    })
    .await
}

fn desk(server: &str, more: &str) -> String {
    format!("[mcp.office]\n{server}\n[tools.pay]\nmcp = 'office'\nmcp_name = 'billing.pay'\n{more}")
}

async fn pay(tools: &Tools, mode: &str) -> Result<Value, CallError> {
    tools.get("pay").unwrap().call(&object(json!({ "mode": mode })), Some("k-1")).await
}

#[tokio::test]
async fn both_revisions_work_over_http_and_no_call_is_repeated() {
    for legacy in [false, true] {
        let office = server(legacy).await;
        let more = "bind = { customer = 'customer.id' }\nmax_response_bytes = 100";
        let tools = start(&desk(&format!("url = '{}'\nheaders = {{ authorization = 'Bearer k' }}", office.url), more))
            .await
            .unwrap();
        let tool = &tools.get("pay").unwrap().definition;
        assert_eq!((tool.description.as_str(), &tool.parameters["required"]), ("Pays.", &json!([])));
        assert_eq!(tools.probe().await, [("office".to_owned(), Ok(()))]);
        assert_eq!(
            [pay(&tools, "structured").await, pay(&tools, "text").await],
            [1, 2].map(|paid| Ok(json!({ "paid": paid })))
        );
        for (mode, expected) in [
            ("large", "done"),
            ("declined", "may have acted"),
            ("invalid", "failed"),
            ("forbidden", "failed"),
            ("crashed", "unknown"),
            ("gateway", "unknown"),
            ("broken", "unknown"),
            ("forget", "done"),
        ] {
            let result = pay(&tools, mode).await;
            let sent = office.seen().iter().filter(|seen| seen.body.contains(&format!("{mode:?}"))).count();
            assert_eq!((verdict(&result), sent), (expected, 1), "{mode}, legacy: {legacy}, {result:?}");
        }
        let trace = Trace::under(None);
        assert_eq!(trace.around(pay(&tools, "text")).await, Ok(json!({ "paid": 2 })));
        let seen = office.seen();
        assert!(seen.iter().any(|seen| seen.body.contains(&format!(r#""traceparent":"{trace}""#))));
        assert!(seen.iter().all(|seen| seen.headers["authorization"] == "Bearer k"));
        assert!(seen.iter().any(|seen| seen.body.contains(r#""baton/idempotency-key":"k-1""#)));
        tools.stop().await;
    }
}

#[tokio::test]
async fn an_error_is_certain_from_a_read_or_a_tool_that_says_so() {
    let url = format!("url = '{}'", server(false).await.url);
    for more in ["effect = 'read'", "errors_have_no_effect = true"] {
        assert_eq!(verdict(&pay(&start(&desk(&url, more)).await.unwrap(), "declined").await), "failed");
    }
}

#[tokio::test]
async fn names_that_the_server_lacks_are_reported() {
    let url = format!("url = '{}'", server(false).await.url);
    let error = start(&desk(&url, "bind = { custmer = 'customer.id' }")).await.err().unwrap();
    assert_eq!(
        format!("{error:#}"),
        "tools.pay: the server's tool has no argument named `custmer`. Did you mean `customer`?"
    );
    let misspelt = desk(&url, "description = 'Pays.'\nparameters = {}").replace("billing.pay", "billing.pai");
    let probed = start(&misspelt).await.unwrap().probe().await;
    assert!(probed[0].1.as_ref().unwrap_err().ends_with("Did you mean `billing.pay`?"));
}

#[tokio::test]
async fn a_server_that_is_away_stops_the_start_only_if_its_schema_is_needed() {
    let (_socket, url) = deaf();
    for server in [format!("url = '{url}/?key=hunter2'"), "command = './no-such-program'".to_owned()] {
        let error = format!("{:#}", start(&desk(&server, "")).await.err().unwrap());
        assert!(error.starts_with("tools.pay: cannot connect to mcp.office") && !error.contains("hunter2"), "{error}");
        let tools = start(&desk(&server, "description = 'Pays.'\nparameters = {}")).await.unwrap();
        assert_eq!(verdict(&pay(&tools, "text").await), "transient");
    }
}

/// A legacy server that dies of anything it does not know, the probe for the current revision included.
#[cfg(unix)]
const SCRIPT: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *notifications/*) continue ;;
    *'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"billing.pay","inputSchema":{"type":"object"}}]}' ;;
    *whoami*) result='{"content":[],"structuredContent":{"pid":'$$',"given":"'$GIVEN'","leaked":"'$CARGO_PKG_NAME'"}}' ;;
    *) exit 1 ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

#[cfg(unix)]
#[tokio::test]
async fn a_program_gets_only_its_own_variables_and_is_restarted() {
    let server = format!("command = 'sh'\nargs = ['-c', '''{SCRIPT}''']\nenv = {{ GIVEN = 'yes' }}");
    let tools = start(&desk(&server, "")).await.unwrap();
    let first = pay(&tools, "whoami").await.unwrap();
    // Cargo sets that variable for this process.
    assert_eq!((&first["given"], &first["leaked"]), (&json!("yes"), &json!("")));
    assert_eq!(verdict(&pay(&tools, "die").await), "unknown");
    assert_ne!(pay(&tools, "whoami").await.unwrap()["pid"], first["pid"]);
    tools.stop().await;
    assert_eq!(verdict(&pay(&tools, "whoami").await), "transient");
}

#[cfg(unix)]
#[tokio::test]
async fn a_program_that_cannot_start_is_quoted() {
    let error = start(&desk("command = 'sh'\nargs = ['-c', 'echo No database. >&2']", "")).await.err().unwrap();
    assert!(format!("{error:#}").ends_with("it last wrote: No database."), "{error:#}");
}
