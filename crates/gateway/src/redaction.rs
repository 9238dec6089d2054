//! Takes known secrets out of text, in the spellings that programs commonly print them in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use domain::Board;
use domain::ids::TenantId;
use domain::tenant::{Definition, DefinitionName, Secret};

use crate::vault::secret_context;
use crate::{Gateway, lock};

const MARK: &str = "[redacted]";
/// Anything shorter is too often an ordinary word or number.
const LEAST_BYTES: usize = 6;
/// For one line of a longer secret, such as a PEM key.
const LEAST_LINE_BYTES: usize = 32;

pub struct Redactor {
    spellings: Vec<String>,
    finder: AhoCorasick,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        Self::of(secrets.into_iter().flat_map(spellings).collect())
    }

    fn of(mut spellings: Vec<String>) -> Result<Self, BuildError> {
        spellings.sort();
        spellings.dedup();
        // A DFA would take a kilobyte for each byte of each secret.
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&spellings)?;
        Ok(Self { spellings, finder })
    }

    fn and(&self, secrets: &[String]) -> Result<Self, BuildError> {
        Self::of(secrets.iter().flat_map(|secret| spellings(secret)).chain(self.spellings.clone()).collect())
    }

    /// Secrets that overlap become one mark, so that no end of either shows.
    pub fn redact(&self, text: &str) -> String {
        let mut spans: Vec<std::ops::Range<usize>> = Vec::new();
        // Matches come in the order of their ends.
        for mut span in self.finder.find_overlapping_iter(text).map(|found| found.range()) {
            while let Some(earlier) = spans.pop_if(|earlier| earlier.end > span.start) {
                span.start = span.start.min(earlier.start);
            }
            spans.push(span);
        }
        let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
        for span in spans {
            clean.extend([&text[copied..span.start], MARK]);
            copied = span.end;
        }
        clean + &text[copied..]
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    // `Bearer abc` is also printed as `abc`.
    let token = secret
        .split_once(' ')
        .map(|(_, token)| token.trim())
        .filter(|token| !token.contains(char::is_whitespace));
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= LEAST_LINE_BYTES);
    let plain = [secret].into_iter().chain(token).filter(|text| text.len() >= LEAST_BYTES);
    let encoded = |text: &str| {
        let json = serde_json::Value::from(text).to_string();
        let form: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
        // What follows a secret changes its last few characters in base64.
        let whole_groups = &text.as_bytes()[..text.len() / 3 * 3];
        let base64 = [text.as_bytes(), whole_groups].map(|bytes| BASE64_STANDARD_NO_PAD.encode(bytes));
        [text.to_owned(), json[1..json.len() - 1].to_owned(), form.replace('+', "%20"), form]
            .into_iter()
            .chain(base64)
    };
    plain.flat_map(encoded).chain(lines.map(str::to_owned)).collect()
}

/// One for each tenant, with the secrets that it was made from.
#[derive(Default)]
pub struct Redactors(Mutex<HashMap<TenantId, (Sources, Arc<Redactor>)>>);

type Sources = Vec<Arc<Secret>>;

impl Redactors {
    pub fn retain(&self, exists: impl Fn(TenantId) -> bool) {
        lock(&self.0).retain(|tenant, _| exists(*tenant));
    }
}

impl Gateway {
    /// Knows the tenant's secrets and the operator's.
    pub(crate) fn redactor_for(&self, board: &Board) -> Result<Arc<Redactor>, BuildError> {
        let tenant = board.tenant.id;
        let secrets = || {
            board.definitions.iter().filter_map(|(name, defined)| match (name, &defined.body) {
                (DefinitionName::Secret(name), Definition::Secret(secret)) => Some((name, secret)),
                _ => None,
            })
        };
        let sources: Sources = secrets().map(|(_, secret)| Arc::clone(secret)).collect();
        if sources.is_empty() {
            return Ok(Arc::clone(&self.redactor));
        }
        if let Some((_, known)) = lock(&self.redactors.0).get(&tenant).filter(|(of, _)| *of == sources) {
            return Ok(Arc::clone(known));
        }
        let values: Vec<String> = secrets()
            .filter_map(|(name, secret)| self.vault.open(&secret_context(tenant, name), &secret.sealed))
            .collect();
        let redactor = Arc::new(self.redactor.and(&values)?);
        lock(&self.redactors.0).insert(tenant, (sources, Arc::clone(&redactor)));
        Ok(redactor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_as_programs_print_it() {
        let pem = "-----BEGIN-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj\n-----END-----";
        let redactor = Redactor::new(["Bearer tok\"en/é1", "abcdefg", "efghijk", "short", pem]).unwrap();
        for (text, clean) in [
            ("authorization: Bearer tok\"en/é1.", "authorization: [redacted]."),
            ("{\"token\": \"tok\\\"en/é1\"}", "{\"token\": \"[redacted]\"}"),
            ("?key=tok%22en%2F%C3%A91&x", "?key=[redacted]&x"),
            ("YWJjZGVmZwo=", "[redacted]o="),
            ("1 abcdefghijk 2 abcdefg", "1 [redacted] 2 [redacted]"),
            ("2: MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj\r\n", "2: [redacted]\r\n"),
            ("a short Bearer", "a short Bearer"),
        ] {
            assert_eq!(redactor.redact(text), clean);
        }
    }
}
