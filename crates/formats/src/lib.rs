//! Reads the JSON, YAML and query strings that people write, and says what is wrong in their terms:
//! the field, the line, and the nearest name that would have been right.
//!
//! It checks a workflow file or a squad's bundle whole, and knows nothing of how either is run.

pub mod squad;
mod tree;
pub mod workflow;

use domain::base::input::{check_storable, head, suggestion};
use domain::base::limits::MAX_BODY_BYTES;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use tree::FileFault;

/// Many times what the largest permitted body can hold without aliases.
const MAX_YAML_NODES: usize = 250_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// It is not JSON or YAML at all.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Invalid(String),
}

pub fn json(bytes: &[u8]) -> Result<Value, Fault> {
    // Windows tools write a byte order mark, which RFC 8259 lets a reader ignore.
    let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
    storable(serde_json::from_slice(bytes).map_err(|fault| Fault::Unreadable(format!("not JSON: {fault}")))?)
}

pub fn yaml(bytes: &[u8]) -> Result<Value, Fault> {
    storable(typed_yaml(bytes).map_err(|fault| Fault::Unreadable(format!("not YAML: {fault}")))?)
}

/// Reads a file straight into its type, so that a fault has its line. An empty file is an empty mapping.
pub fn typed_yaml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let read = |bytes: &[u8]| {
        serde_saphyr::from_slice_with_options::<Option<T>>(bytes, yaml_options())
            .map_err(|fault| yaml_fault(&fault, bytes))
    };
    match read(bytes)? {
        Some(document) => Ok(document),
        None => decode(Value::Object(serde_json::Map::new())),
    }
}

fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        // What aliases stand for is counted, so one anchor may be used any number of times.
        budget: serde_saphyr::budget! {
            max_nodes: MAX_YAML_NODES,
            max_total_scalar_bytes: MAX_BODY_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(located)
}

pub fn query<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    if text.contains("%00") {
        return Err(Fault::Invalid("the query holds a NUL character; remove it".to_owned()));
    }
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(
        text.as_bytes(),
    )))
    .map_err(located)
}

fn storable(value: Value) -> Result<Value, Fault> {
    check_storable(&value).map_err(|refusal| Fault::Invalid(refusal.to_string()))?;
    Ok(value)
}

fn located<E: std::fmt::Display>(fault: serde_path_to_error::Error<E>) -> Fault {
    let problem = with_suggestion(&fault.inner().to_string());
    // A key that is not text has no name in the path.
    match fault.path().to_string().replace(".?", "").as_str() {
        "." => Fault::Invalid(problem),
        path => Fault::Invalid(format!("`{}`: {problem}", head(path, 200))),
    }
}

/// Serde offers the expected names only as text: "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> String {
    const MAX_MESSAGE_BYTES: usize = 400;

    let unknown = [("unknown field `", "field"), ("unknown variant `", "value")]
        .iter()
        .find_map(|(start, what)| Some((what, message.strip_prefix(start)?.rsplit_once("`, expected ")?)));
    match unknown {
        Some((what, (given, expected))) => unknown_name(what, given, expected.split('`').skip(1).step_by(2)),
        None => {
            let plain = [
                ("f64", "a number"),
                ("u8", "a whole number up to 255"),
                ("u16", "a whole number up to 65535"),
                ("u32", "a whole number"),
                ("u64", "a whole number"),
                ("i64", "a whole number"),
                ("usize", "a whole number"),
                ("a nonzero u32", "a whole number above 0"),
            ];
            let reworded = plain.iter().find_map(|(rust, words)| {
                Some(format!("{}expected {words}", message.strip_suffix(rust)?.strip_suffix("expected ")?))
            });
            domain::base::input::abridge(reworded.as_deref().unwrap_or(message), MAX_MESSAGE_BYTES)
        }
    }
}

fn unknown_name<'a>(what: &str, given: &str, expected: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown {what} `{}`; {}", head(given, 100), suggestion(given, expected))
}

fn yaml_fault(fault: &serde_saphyr::Error, source: &[u8]) -> Fault {
    use serde_saphyr::Error::{InvalidScalar, SerdeUnknownField, SerdeUnknownVariant};
    let (problem, at) = match fault.without_snippet() {
        SerdeUnknownField { field, expected, location } => {
            (unknown_name("key", field, expected.iter().copied()), location)
        }
        SerdeUnknownVariant { variant, expected, location } => {
            (unknown_name("value", variant, expected.iter().copied()), location)
        }
        InvalidScalar { ty, location } if ty.starts_with(['u', 'i', 'f']) => {
            let kind = if ty.starts_with('f') { "a number" } else { "a whole number within range" };
            (format!("expected {kind}, without quotes, commas or a unit"), location)
        }
        other => {
            // Quoted as Rust does it, the line shows a tab or a no-break space for what it is.
            let source = String::from_utf8_lossy(source);
            let line =
                other.location().and_then(|at| source.lines().nth((at.line() as usize).checked_sub(1)?));
            let is_template = line.is_some_and(|line| line.contains(": {{"));
            let said = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let advice = match said.contains("expected sequence start") {
                _ if is_template => "; put quotes around a value that starts with `{{`",
                true => "; write a list, as in `[one, two]`",
                false => "",
            };
            let line = line.map(|line| format!(": {:?}{advice}", head(line, 100))).unwrap_or_default();
            return Fault::Invalid(said + &line);
        }
    };
    Fault::Invalid(format!("line {}, column {}: {problem}", at.line(), at.column()))
}

#[cfg(test)]
mod tests {
    use domain::model::tenant::settings::Settings;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_slip_in_json_names_its_field_and_the_nearest_name() {
        for (given, said) in [
            (
                json!({"budget": {"total_montly": 1}}),
                "`budget.total_montly`: unknown field `total_montly`; did you mean `total_monthly`?",
            ),
            (
                json!({"autonomy": {"level": "supervized"}}),
                "`autonomy.level`: unknown value `supervized`; did you mean `supervised`?",
            ),
        ] {
            assert_eq!(decode::<Settings>(given).unwrap_err().to_string(), said);
        }
    }

    #[test]
    fn a_slip_in_a_file_has_its_line() {
        let fault = typed_yaml::<Settings>(b"autonomy: {level: semi}\nbudgit: {}\n").unwrap_err();
        assert_eq!(fault.to_string(), "line 2, column 1: unknown key `budgit`; did you mean `budget`?");
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for saved in ["a: no\nb: [1]\n", "\u{FEFF}a: no\r\nb:\r\n  - 1", "---\n# note\na: no\nb: [1]\n...\n"]
        {
            assert_eq!(yaml(saved.as_bytes()), Ok(json!({"a": "no", "b": [1]})), "{saved:?}");
        }
        assert_eq!(typed_yaml::<Settings>(b"# nothing yet\n"), Ok(Settings::default()));
    }

    #[test]
    fn what_cannot_be_seen_in_a_line_is_spelled_out() {
        let fault = typed_yaml::<Settings>("budget:\n  total_monthly:\u{a0}5\n".as_bytes()).unwrap_err();
        assert!(fault.to_string().ends_with(r#""  total_monthly:\u{a0}5""#), "{fault}");
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..12 {
            bomb += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "));
        }
        assert!(yaml(bomb.as_bytes()).is_err());
    }
}
