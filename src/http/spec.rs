//! The OpenAPI document. utoipa writes the paths and schemars the schemas, as it does for models.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};
use utoipa::openapi::{
    ComponentsBuilder, HttpMethod, InfoBuilder, License, OpenApiBuilder, Paths, ResponseBuilder,
    path::{Operation, OperationBuilder},
    security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
};

use super::{
    auth::Audience,
    endpoint::{Access, Api, Endpoint},
    extract::Id,
    problem::Problem,
};
use crate::domain::Map;

const ABOUT: &str = "Baton triages a customer's conversation, hands it to a specialist, remembers who owns it and \
    records what came back.\n\nErrors are RFC 9457 problem details with a stable `code`. Enums in responses, event \
    types among them, may gain values, and objects may gain fields: ignore what you do not know. `x-roles` lists who \
    may call each operation. Until a key exists, every caller on the same machine is an admin. A query \
    parameter that an operation does not have is ignored, and named in the header `Baton-Ignored-Parameters`.";

/// Each is written once, under its name, and operations refer to it.
const PROBLEMS: [(u16, &str, &str); 11] = [
    (400, "BadBody", "The body is not a JSON object, or is nested too deeply."),
    (401, "Unauthorized", "The key or token is missing, unknown, revoked or expired."),
    (403, "Forbidden", "The caller may not do this."),
    (404, "NotFound", "There is no such thing, or it is not the caller's."),
    (408, "SlowBody", "The body did not arrive in time."),
    (409, "Conflict", "It conflicts with the conversation as it now is. Nothing was changed."),
    (413, "LargeBody", "The body is too large, or the case has no room for it."),
    (422, "InvalidField", "A field is not valid. Nothing was stored."),
    (429, "Overloaded", "Overloaded or rate-limited. See `Retry-After`."),
    (500, "Unreadable", "A stored record cannot be read. Sending the request again will not help."),
    (503, "Unavailable", "The database is unavailable. Nothing is acknowledged."),
];

/// Answers of the sample desk, by the name of their schema.
const EXAMPLES: &str = include_str!("examples.json");

const JSON_OBJECT: &str = "JsonObject";

struct Generators {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

pub fn document(api: &Api) -> String {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generators = Generators {
        requests: settings.clone().into_generator(),
        responses: settings.for_serialize().into_generator(),
    };
    let mut paths = Paths::new();
    for endpoint in &api.endpoints {
        paths.add_path_operation(endpoint.path, vec![endpoint.method.clone()], operation(endpoint));
    }
    let info = InfoBuilder::new()
        .title("Baton")
        .version(env!("CARGO_PKG_VERSION"))
        .description(Some(ABOUT))
        .license(Some(License::new("MIT")));
    let components =
        ComponentsBuilder::new().security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let mut document =
        json!(OpenApiBuilder::new().info(info).paths(paths).components(Some(components.build())).build());
    document["openapi"] = "3.1.0".into();
    // The reference shows its sections in this order, and without the list, in that of the paths.
    let mut tags: Vec<_> = api.endpoints.iter().map(|endpoint| json!({"name": endpoint.tag})).collect();
    tags.dedup();
    document["tags"] = tags.into();
    for endpoint in &api.endpoints {
        let method = json!(endpoint.method).as_str().unwrap_or_default().to_lowercase();
        add_schemas(&mut document["paths"][endpoint.path][method], endpoint, &mut generators);
    }
    let problem = json!({"application/problem+json": {"schema": generators.responses.subschema_for::<Problem>()}});
    for (_, name, text) in PROBLEMS {
        document["components"]["responses"][name] = json!({"description": text, "content": problem});
    }
    let mut schemas = generators.requests.take_definitions(true);
    schemas.extend(generators.responses.take_definitions(true));
    name_event_types(&mut schemas);
    for (name, example) in serde_json::from_str::<Map>(EXAMPLES).expect("a constant") {
        schemas.entry(name).and_modify(|schema| schema["examples"] = json!([example]));
    }
    // A schema that has a name already keeps it.
    schemas.values_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut).for_each(suit_generators);
    suit_generators(&mut document["paths"]);
    let free_form = json!({"description": "Any keys and values.", "type": "object", "additionalProperties": true});
    schemas.insert(JSON_OBJECT.to_owned(), free_form);
    schemas.sort_keys();
    document["components"]["schemas"] = schemas.into();
    document["webhooks"]["event"]["post"] = webhook();
    format!("{document:#}\n")
}

fn webhook() -> Value {
    let headers = [
        ("webhook-id", "The event's id. A retry has the same one."),
        ("webhook-timestamp", "When this attempt was made, in Unix seconds."),
        ("webhook-signature", "`v1,` and the base64 HMAC-SHA256 of `{id}.{timestamp}.{body}`."),
    ];
    let headers = headers.map(|(name, text)| {
        json!({"name": name, "in": "header", "description": text, "required": true, "schema": {"type": "string"}})
    });
    json!({
        "summary": "Receive an event",
        "description": "Posted to each URL under `[webhooks]`, and signed as Standard Webhooks has it.",
        "parameters": headers,
        "requestBody": {"required": true, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Event"}}}},
        "responses": {"2XX": {"description": "It is delivered."}},
    })
}

/// The statuses that it can fail with, each with its response's name.
fn problems(endpoint: &Endpoint) -> impl Iterator<Item = (u16, &'static str)> {
    let (has_body, has_id) = (endpoint.body.is_some(), endpoint.path.contains('{'));
    let keyed = matches!(endpoint.access, Access::Keys(_));
    let has_input = has_body || has_id || !endpoint.queries.is_empty();
    let changes_something = endpoint.method != HttpMethod::Get;
    PROBLEMS.into_iter().map(|(status, name, _)| (status, name)).filter(move |(status, _)| match status {
        400 | 408 | 413 => has_body,
        401 | 429 | 500 => keyed || changes_something,
        404 => has_id || changes_something,
        409 => changes_something,
        422 => has_input,
        _ => true,
    })
}

fn roles(allowed: &[Audience]) -> impl Iterator<Item = &'static str> {
    ["admin"].into_iter().chain(allowed.iter().map(Into::into))
}

fn operation(endpoint: &Endpoint) -> Operation {
    let (summary, rest) = endpoint.description.split_once(". ").unwrap_or((endpoint.description, endpoint.description));
    let roles = match endpoint.access {
        Access::Keys(allowed) => roles(allowed).map(|role| format!("`{role}`")).collect::<Vec<_>>().join(", "),
        Access::Open => "anyone".to_owned(),
    };
    let mut operation = OperationBuilder::new()
        .tag(endpoint.tag)
        .operation_id(Some(endpoint.name))
        .summary(Some(summary.trim_end_matches('.')))
        .description(Some(format!("{rest}\n\nWho may call it: {roles}.")));
    if matches!(endpoint.access, Access::Keys(_)) {
        operation = operation.security(SecurityRequirement::new("key", Vec::<String>::new()));
    }
    let replies = endpoint.replies.iter().map(|reply| (reply.status, reply.description));
    replies
        .fold(operation, |operation, (status, text)| {
            operation.response(status.to_string(), ResponseBuilder::new().description(text))
        })
        .build()
}

fn add_schemas(operation: &mut Value, endpoint: &Endpoint, Generators { requests, responses }: &mut Generators) {
    if let Access::Keys(allowed) = endpoint.access {
        operation["x-roles"] = roles(allowed).collect();
    }
    let mut parameters = Vec::new();
    if let Some((collection, _)) = endpoint.path.split_once("/{id}") {
        let text =
            format!("The id of one of the {}.", collection.rsplit('/').next().unwrap_or_default().replace('-', " "));
        let schema = requests.subschema_for::<Id>();
        parameters.push(json!({"name": "id", "in": "path", "description": text, "required": true, "schema": schema}));
    }
    for query in &endpoint.queries {
        let fields = query(requests).remove("properties").unwrap_or_default();
        parameters.extend(fields.as_object().into_iter().flatten().map(|(name, schema)| query_parameter(name, schema)));
    }
    let for_customers = matches!(endpoint.access, Access::Keys(allowed) if allowed.contains(&Audience::Customer));
    if for_customers && endpoint.path.ends_with("/stream") {
        let text =
            "A customer's token, from a browser's EventSource, which cannot set a header. Keys are not taken here.";
        parameters.push(json!({"name": "token", "in": "query", "description": text, "schema": {"type": "string"}}));
    }
    let headers = endpoint.headers.iter();
    parameters.extend(
        headers.map(
            |(name, text)| json!({"name": name, "in": "header", "description": text, "schema": {"type": "string"}}),
        ),
    );
    if !parameters.is_empty() {
        operation["parameters"] = parameters.into();
    }
    if let Some(body) = endpoint.body {
        let schema = body(requests);
        let name = schema.get("$ref").and_then(|path| path.as_str()?.rsplit('/').next()).unwrap_or_default();
        let required = requests.definitions().get(name).is_some_and(|schema| schema.get("required").is_some());
        operation["requestBody"] = json!({"required": required, "content": {"application/json": {"schema": schema}}});
    }
    for (status, (content_type, schema)) in
        endpoint.replies.iter().filter_map(|reply| Some((reply.status, reply.content?)))
    {
        operation["responses"][status.to_string()]["content"] = json!({content_type: {"schema": schema(responses)}});
    }
    for (status, name) in problems(endpoint) {
        operation["responses"][status.to_string()] = json!({"$ref": format!("#/components/responses/{name}")});
    }
}

/// In a query, an optional parameter is left out and never null.
fn query_parameter(name: &str, schema: &Value) -> Value {
    let mut plain = schema["anyOf"].get(0).unwrap_or(schema).clone();
    if let Some(first) = plain["type"].get(0).cloned() {
        plain["type"] = first;
    }
    plain
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|key, value| key != "description" && !value.is_null()));
    let text = schema["description"].as_str().map_or_else(|| format!("Only those with this {name}."), str::to_owned);
    json!({"name": name, "in": "query", "description": text, "schema": plain})
}

/// Generators know only signed integer formats, and make up a class for each free-form object that has no name.
fn suit_generators(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(suit_generators),
        Value::Object(fields) => {
            fields.iter_mut().filter(|(key, _)| *key != "examples").for_each(|(_, inner)| suit_generators(inner));
            if let Some(Value::String(format)) = fields.get_mut("format")
                && format.starts_with("uint")
            {
                *format = if format == "uint16" { "int32" } else { "int64" }.to_owned();
            }
            if fields.get("additionalProperties") == Some(&Value::Bool(true)) && !fields.contains_key("properties") {
                let (named, nullable) = (
                    json!(format!("#/components/schemas/{JSON_OBJECT}")),
                    fields.get("type").is_some_and(Value::is_array),
                );
                fields.retain(|key, _| key == "description");
                match nullable {
                    true => fields.insert("anyOf".to_owned(), json!([{"$ref": named}, {"type": "null"}])),
                    false => fields.insert("$ref".to_owned(), named),
                };
            }
        }
        _ => {}
    }
}

/// Makes `Event` a union of named, whole types, which is what client generators can work with.
fn name_event_types(schemas: &mut Map) {
    let Some(event) = schemas.remove("Event") else { return };
    let mut mapping = Map::new();
    for variant in event["oneOf"].as_array().into_iter().flatten() {
        let kind = variant["properties"]["type"]["const"].as_str().unwrap_or_default();
        let words = kind
            .split(['.', '_'])
            .flat_map(|word| word.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(word.chars().skip(1)));
        let name = format!("{}Event", words.collect::<String>());
        let mut properties = event["properties"].clone();
        properties["type"] = json!({"type": "string", "enum": [kind]});
        properties["data"] = variant["properties"]["data"].clone();
        let required = ["id", "conversation_id", "created_at", "type", "data"];
        mapping.insert(kind.to_owned(), format!("#/components/schemas/{name}").into());
        schemas.insert(name, json!({"description": variant["description"], "type": "object", "properties": properties, "required": required}));
    }
    let variants: Vec<_> = mapping.values().map(|path| json!({"$ref": path})).collect();
    let union = json!({"description": event["description"], "oneOf": variants, "discriminator": {"propertyName": "type", "mapping": mapping}});
    schemas.insert("Event".to_owned(), union);
}
