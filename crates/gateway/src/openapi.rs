//! The OpenAPI document.
//!
//! A route's attribute says what is particular to it. What all routes share is added here.

use std::sync::LazyLock;

use serde_json::{Value, json};
use utoipa::PartialSchema;

use crate::api;
use crate::http::problem::Problem;

pub fn document() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let mut document = json!(api::routes().into_openapi());
        document["info"] = json!({
            "title": "Taskyard",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each operation's security requirement names the least role that may call it. \
                Unknown fields in a request are refused. Clients must tolerate new fields, reasons, codes and event types.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        });
        let components = &mut document["components"];
        components["securitySchemes"] =
            json!({"bearer": {"type": "http", "scheme": "bearer", "description": "An API key or a token."}});
        components["schemas"]["Problem"] = json!(Problem::schema());
        components["responses"] = json!({"Problem": {
            "description": "The request was refused, and changed nothing; or, with 503, it may be sent again.",
            "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
        }});

        let paths = document["paths"].as_object().cloned().unwrap_or_default();
        let paths = paths.into_iter().map(|(route, mut operations)| {
            let path = route.replace("{*", "{");
            operations
                .as_object_mut()
                .into_iter()
                .flatten()
                .for_each(|(method, operation)| complete(&path, method, operation));
            (path, operations)
        });
        document["paths"] = paths.collect();
        leave_open(&mut document);
        document
    });
    &DOCUMENT
}

/// The same types go in and come out, and what comes out may gain fields.
fn leave_open(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| name != "additionalProperties" || *value != false);
            fields.values_mut().for_each(leave_open);
        }
        Value::Array(items) => items.iter_mut().for_each(leave_open),
        _ => {}
    }
}

fn complete(path: &str, method: &str, operation: &mut Value) {
    let text = json!({"type": "string"});
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> =
        in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": text})).collect();
    parameters.extend(operation["parameters"].as_array().cloned().unwrap_or_default());
    match method {
        // A source's webhook has its sender's own delivery id, and a sign-in's code works once.
        "post" if operation["security"][0]["bearer"].is_null() => {}
        "post" => parameters.push(json!({"name": "Idempotency-Key", "in": "header", "schema": text})),
        "put" | "patch" => {
            parameters.push(json!({"name": "If-Match", "in": "header", "schema": text}));
            if method == "put" {
                let description = "With `*`, nothing that exists is replaced.";
                parameters.push(json!({"name": "If-None-Match", "in": "header", "schema": text, "description": description}));
            }
            let content = &mut operation["requestBody"]["content"];
            content["application/yaml"] = content["application/json"].clone();
        }
        _ => {}
    }
    operation["parameters"] = parameters.into();
    for statuses in ["4XX", "5XX"] {
        operation["responses"][statuses] = json!({"$ref": "#/components/responses/Problem"});
    }
}
