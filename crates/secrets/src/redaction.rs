//! Takes known secrets out of text, in the spellings that programs commonly print them in.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use memchr::memmem::Finder;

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

    /// One that knows the secrets of both.
    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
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
