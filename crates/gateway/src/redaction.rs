//! Takes known secrets out of text, in the spellings that programs commonly print them in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use domain::Board;
use domain::defined::Secret;
use domain::ids::TenantId;
use memchr::memmem::Finder;
use parking_lot::Mutex;
use tokio::task::JoinError;

use crate::Gateway;
use crate::vault::secret_context;

const MARK: &str = "[redacted]";
/// Anything shorter is too often an ordinary word or number.
const LEAST_BYTES: usize = 6;
/// For one line of a longer secret, such as a PEM key.
const LEAST_LINE_BYTES: usize = 32;

/// An automaton over all spellings would search faster, but takes a hundred times their size to build.
pub struct Redactor(Vec<Finder<'static>>);

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let spellings: BTreeSet<String> = secrets.into_iter().flat_map(spellings).collect();
        Self(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
    }

    /// Secrets that overlap become one mark, so that no end of either shows.
    pub fn redact(&self, text: &str) -> String {
        // By where each match starts, which keeps this no larger than the text.
        let mut ends = BTreeMap::<usize, usize>::new();
        for finder in &self.0 {
            for start in finder.find_iter(text.as_bytes()) {
                let end = ends.entry(start).or_default();
                *end = (start + finder.needle().len()).max(*end);
            }
        }
        let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
        for (start, end) in ends {
            if start >= copied {
                clean.extend([&text[copied..start], MARK]);
            }
            copied = copied.max(end);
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
        self.0.lock().retain(|tenant, _| exists(*tenant));
    }
}

impl Gateway {
    /// Of the tenant's secrets and the operator's.
    pub(crate) async fn redact_for(&self, board: &Board, text: &str) -> Result<String, JoinError> {
        let Some(redactor) = self.redactor_of(board) else { return Ok(self.redactor.redact(text)) };
        // A tenant may have a thousand secrets, and must hold up nobody with them.
        let text = text.to_owned();
        tokio::task::spawn_blocking(move || redactor.redact(&text)).await
    }

    fn redactor_of(&self, board: &Board) -> Option<Arc<Redactor>> {
        let tenant = board.tenant.id;
        let secrets = || board.secrets().filter(|(_, secret)| !secret.is_plain);
        let sources: Sources = secrets().map(|(_, secret)| Arc::clone(secret)).collect();
        if sources.is_empty() {
            return None;
        }
        if let Some((_, known)) = self.redactors.0.lock().get(&tenant).filter(|(of, _)| *of == sources) {
            return Some(Arc::clone(known));
        }
        let open = |(name, secret): (_, &Arc<Secret>)| {
            self.vault.open(&secret_context(tenant, name), &secret.sealed)
        };
        let values: Vec<String> = secrets().filter_map(open).collect();
        let Redactor(own) = Redactor::new(values.iter().map(String::as_str));
        let redactor = Arc::new(Redactor([own, self.redactor.0.clone()].concat()));
        self.redactors.0.lock().insert(tenant, (sources, Arc::clone(&redactor)));
        Some(redactor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_as_programs_print_it() {
        let pem = "-----BEGIN-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj\n-----END-----";
        let redactor = Redactor::new(["Bearer tok\"en/é1", "abcdefg", "efghijk", "short", pem]);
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
