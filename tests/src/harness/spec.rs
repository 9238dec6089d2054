//! `openapi.yaml`, against which every answer in every test is checked.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::Answer;

pub static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("../../../openapi.yaml")).unwrap());

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str, &'static Value)> {
    let paths = DOCUMENT["paths"].as_object().unwrap().iter();
    paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, operation)| (&**method, &**path, operation))
    })
}

pub fn check(method: &str, path: &str, answer: &Answer) {
    let segments: Vec<&str> = path.split('?').next().unwrap().split('/').collect();
    let fits = |template: &str| {
        template.split('/').count() == segments.len()
            && template
                .split('/')
                .zip(&segments)
                .all(|(part, segment)| part.starts_with('{') || part == *segment)
    };
    if answer.status >= 400 {
        assert_eq!(answer.headers["content-type"], "application/problem+json", "{method} {path}");
        return check_value(&json!({"$ref": "#/components/schemas/Problem"}), &answer.body);
    }
    let Some((.., operation)) =
        operations().find(|(known, template, _)| known.eq_ignore_ascii_case(method) && fits(template))
    else {
        return;
    };
    let response = operation["responses"].get(answer.status.to_string());
    let response = response
        .unwrap_or_else(|| panic!("{method} {path} answered {}, which openapi.yaml lacks", answer.status));
    if let Some(schema) =
        response.pointer("/content/application~1json/schema").filter(|_| !answer.body.is_string())
    {
        check_value(schema, &answer.body);
    }
}

pub fn check_value(schema: &Value, value: &Value) {
    static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);
    let compile = || {
        Arc::new(
            jsonschema::validator_for(&json!({"allOf": [schema], "components": DOCUMENT["components"]}))
                .unwrap(),
        )
    };
    let validator = VALIDATORS.lock().unwrap().entry(schema.to_string()).or_insert_with(compile).clone();
    if let Err(fault) = validator.validate(value) {
        panic!("an answer departs from openapi.yaml at {}: {fault}", fault.instance_path());
    }
}
