use super::*;

const REFUND: &str = r##"
bind = { customer_id = "customer.id" }
[tools.it.parameters]
type = "object"
required = ["amount", "customer_id"]
"$defs".line = { type = "object", properties = { sku = { type = "string" }, note = { type = "string" } } }
[tools.it.parameters.properties]
customer_id = { type = "string" }
amount = { type = "number", exclusiveMinimum = 0 }
email = { type = "string", format = "email" }
lines = { type = "array", items = { "$ref" = "#/$defs/line" } }
labels = { type = "object" }
"##;

#[tokio::test]
async fn bound_names_and_forced_nulls_are_dropped() {
    let refund = tool("http://127.0.0.1/", REFUND).await.definition;
    assert!(!refund.parameters.to_string().contains("customer_id"));
    let given = json!({ "amount": 5, "customer_id": "cus_2", "email": null, "lines": [{ "sku": "a", "note": null }], "labels": { "x": 1 } });
    assert_eq!(
        refund.validate(object(given)),
        Ok(object(json!({ "amount": 5, "lines": [{ "sku": "a" }], "labels": { "x": 1 } })))
    );
}

#[tokio::test]
async fn bad_arguments_are_named() {
    let refund = tool("http://127.0.0.1/", REFUND).await.definition;
    for (given, told) in [
        (json!({ "amount": "twelve" }), r#"`amount`: "twelve" is not of type "number""#),
        (json!({ "amount": null }), "`amount`: null"),
        (json!({ "amount": 0 }), "minimum"),
        (json!({ "amont": 1 }), "there is no argument `amont`. Did you mean `amount`?"),
        (json!({ "amount": 1, "email": "nobody" }), "`email`"),
        (json!({ "amount": 1, "lines": [{ "admin": true }] }), "no argument `admin`"),
    ] {
        let error = refund.validate(object(given)).unwrap_err();
        assert!(error.contains(told), "{error}");
    }
    assert!(tool("http://127.0.0.1/", "").await.definition.validate(object(json!({ "any": 1 }))).is_err());
    let open =
        tool("http://127.0.0.1/", "parameters = { additionalProperties = { type = 'integer' } }").await.definition;
    assert!(
        open.validate(object(json!({ "any": 1 }))).is_ok() && open.validate(object(json!({ "any": "1" }))).is_err()
    );
}

#[test]
fn faults_in_a_declaration_name_the_tool() {
    let id = "parameters = { properties = { id = {} } }";
    for (url, more, told) in [
        ("http://{id}.example/", id, "not in the scheme, host or port"),
        ("http://example:{id}/", id, "not in the scheme, host or port"),
        ("http://example{id}", id, "not in the scheme, host or port"),
        ("{id}", id, "not in the scheme, host or port"),
        ("http:///{id}", id, "not a URL"),
        ("file:///etc", "", "not a URL"),
        ("http://user:hunter2@example/", "", "credentials"),
        ("http://example/{idd}", id, "Did you mean `id`?"),
        ("http://example/{id}", id, "must be required or bound"),
        ("http://example/{id", id, "write an argument as {name}"),
        ("http://example/?{id}=1", id, "after `=`"),
        ("http://example/", "parameters = { type = 'string' }", "type = \"object\""),
        ("http://example/", "parameters = { required = ['id'] }", "`id` is required"),
        ("http://example/", "parameters = { properties = { id = { type = 'text' } } }", "not a valid JSON Schema"),
        ("http://example/", "parameters = { '$ref' = 'other.json' }", "not a valid JSON Schema"),
        ("http://example/", "headers = { key = \"hunter2\\nx\" }", "the header `key`"),
    ] {
        let settings = toml::from_str(&format!("[tools.it]\nurl = '{url}'\n{more}")).unwrap();
        let error = format!("{:#}", Tools::check_offline(&settings).unwrap_err());
        assert!(error.starts_with("tools.it") && error.contains(told) && !error.contains("hunter2"), "{error}");
    }
}
