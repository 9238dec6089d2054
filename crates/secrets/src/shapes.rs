//! Credentials that can be told by their look. Each shape has a fixed mark, so that hashes and ids pass.

use std::sync::LazyLock;

use regex::Regex;

const SHAPES: [(&str, &str); 17] = [
    ("a private key", r"-----BEGIN (?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----(?:\s*$|\\n[A-Za-z0-9+/]{20})"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b"),
    ("a GitHub token", r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{82})"),
    ("a GitLab token", r"\bgl(?:pat|dt|rt|ptt)-[\w-]{20,}"),
    ("a Slack token", r"\b(?:xox[abeprs]|xapp)-[0-9]+-[A-Za-z0-9-]{20,}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T\w+/B\w+/\w{24}"),
    ("an Anthropic key", r"\bsk-ant-[a-z]+[0-9]{2}-[\w-]{80,}"),
    ("an OpenAI key", r"\bsk-[\w-]{20,}T3BlbkFJ[\w-]{20,}"),
    ("an OpenRouter key", r"\bsk-or-v1-[0-9a-f]{64}"),
    ("a Google API key", r"\bAIza[\w-]{35}"),
    ("a Stripe key", r"\b[sr]k_live_[A-Za-z0-9]{24,}"),
    ("a SendGrid key", r"\bSG\.[\w-]{22}\.[\w-]{43}"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", r"\bpypi-AgE[\w-]{50,}"),
    ("a Hugging Face token", r"\bhf_[A-Za-z]{34}\b"),
    ("a Linear key", r"\blin_api_[A-Za-z0-9]{40}\b"),
    ("an Azure storage key", r"\bAccountKey=[A-Za-z0-9+/]{86}=="),
];

#[expect(clippy::expect_used, reason = "the patterns are constants")]
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    let ascii = |shape: &str| shape.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[A-Za-z0-9_]");
    Regex::new(&SHAPES.map(|(_, shape)| format!("({})", ascii(shape))).join("|"))
        .expect("the patterns are valid")
});

/// What kind of credential the line seems to hold.
pub fn credential_in(line: &str) -> Option<&'static str> {
    // AWS ends the keys in its manuals so.
    let found = ANY.captures_iter(line).find(|found| !found[0].ends_with("EXAMPLE"))?;
    SHAPES.iter().zip(found.iter().skip(1)).find_map(|((name, _), group)| group.map(|_| *name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_is_known_and_look_alikes_pass() {
        // In pieces, or scanners would take this file for a leak.
        let of = |start: &str, rest: usize| format!("key = \"{start}{}\"", "A".repeat(rest));
        let samples = [
            ["-----BEGIN OPENSSH", "PRIVATE KEY-----\r"].join(" "),
            of("AKIA", 16),
            of("ghp_", 36),
            of("glpat-", 20),
            of("xoxb-12-", 24),
            of("https://hooks.slack.com/services/T1/B1/", 24),
            of("sk-ant-api03-", 95),
            of(&format!("sk-proj-{}T3BlbkFJ", "a".repeat(20)), 20),
            format!("sk-or-v1-{}", "0".repeat(64)),
            of("AIza", 35),
            of("sk_live_", 24),
            of(&format!("SG.{}.", "a".repeat(22)), 43),
            of("npm_", 36),
            of("pypi-AgE", 50),
            of("hf_", 34),
            of("lin_api_", 40),
            format!("AccountKey={}==", "a".repeat(86)),
        ];
        assert_eq!(samples.map(|line| credential_in(&line)), SHAPES.map(|(name, _)| Some(name)));

        let parser = ["if text.starts_with(\"-----BEGIN", "PRIVATE KEY-----\") {"].join(" ");
        for line in [of("AKIA", 17), of("ghp_", 8), of("sha512-", 86), parser, "AKIAIOSFODNN7EXAMPLE".into()]
        {
            assert_eq!(credential_in(&line), None, "{line}");
        }
    }
}
