//! Against a server made with the official MCP SDK. tests/interop runs this, and says how to reach the server.

use super::*;

#[tokio::test]
#[ignore = "run by tests/interop"]
async fn a_real_server_is_listed_and_called() {
    let server = std::env::var("INTEROP_MCP_SERVER").unwrap();
    let declared = ["lookup_order", "cancel_order", "crash"].map(|name| format!("[tools.{name}]\nmcp = 'shop'\n"));
    let desk = format!("[mcp.shop]\n{server}\n{}", declared.join("bind = { customer_id = 'customer.id' }\n"));
    let tools = start(&desk).await.unwrap();
    assert_eq!(tools.probe().await, [("shop".to_owned(), Ok(()))]);
    let call = async |name: &str, arguments: Value| {
        let tool = tools.get(name).unwrap();
        let mut arguments = tool.validate(object(arguments)).unwrap();
        arguments.extend(tool.settings.bind.keys().map(|name| (name.clone(), json!("cus_1"))));
        tool.call(&arguments, Some("k-1")).await
    };
    let order = json!({ "order_id": "ORD-1" });
    assert!(tools.get("lookup_order").unwrap().validate(Map::new()).is_err());
    assert_eq!(call("lookup_order", order.clone()).await.unwrap()["status"], "open");
    assert_eq!(call("cancel_order", json!({ "order_id": "ORD-1", "reason": null })).await.unwrap()["cancellations"], 1);
    let foreign = call("cancel_order", json!({ "order_id": "ORD-2", "customer_id": "cus_2" })).await;
    assert!(verdict(&foreign) == "failed" && foreign.unwrap_err().to_string().contains("no such order"));

    assert_eq!(verdict(&call("crash", json!({})).await), "unknown");
    let afterwards = call("lookup_order", order).await;
    // Baton restarts a program of its own, and finds that another's is gone.
    assert_eq!(verdict(&afterwards), if server.starts_with("command") { "done" } else { "transient" });
    tools.stop().await;
}
