//! What a model takes: known from its name, and learned from its refusals.

use domain::base::limits::LEAST_REPLY_TOKENS;
use domain::model::agent::image::Image;

/// Room to think and then to write a large file.
const LONG_REPLY_TOKENS: u32 = 64_000;
/// For a model that we do not know. Most take it, and one that does not says so.
const SHORT_REPLY_TOKENS: u32 = 16_384;
/// Qwen's, which is the highest that we know.
const MAX_IMAGE_PATCHES: usize = 16_384;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Abilities {
    pub reasoning: Reasoning,
    /// It refuses to be told not to reason.
    pub must_reason: bool,
    pub is_blind: bool,
    /// The most that an image of up to four megapixels counts for.
    image_tokens: u64,
    pub context_tokens: Option<u32>,
    max_reply_tokens: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Reasoning {
    /// Or nothing is known of it.
    #[default]
    ByEffort,
    /// By effort too, but not at all unless it is asked.
    OnRequest,
    /// It takes no effort. Anthropic's then take a number of tokens to think in.
    WithoutEffort,
}

/// What a refusal says of the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lesson {
    TakesNoEffort,
    MustReason,
    ReplyTooLong,
    /// This prompt and its reply together do not fit a window of so many tokens.
    Window(u32),
}

impl Abilities {
    pub fn of(model: &str, context_tokens: Option<u32>) -> Self {
        use Reasoning::*;

        // Gateways put the vendor in front, and some write versions with dots.
        let name = model.rsplit('/').next().unwrap_or(model);
        // Bedrock does so with a dot, and Vertex puts `@` before the date.
        let name = name.split_once("openai.").map_or(name, |(_, name)| name).replace(['.', '@'], "-");
        let is = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let (reasoning, max_reply_tokens) = match () {
            () if is(&["gpt-4-1"]) => (WithoutEffort, Some(32_768)),
            () if is(&["gpt-4o"]) || is(&["gpt-5"]) && has(&["-chat"]) => (WithoutEffort, Some(16_384)),
            () if is(&["gpt-3", "gpt-4"]) => (WithoutEffort, None),
            () if is(&["gpt-5-1", "gpt-5-2", "gpt-5-3", "gpt-5-4"]) => (OnRequest, Some(128_000)),
            () if is(&["gpt-5", "gpt-6"]) => (ByEffort, Some(128_000)),
            () if is(&["o1", "o3", "o4"]) => (ByEffort, Some(100_000)),
            () if !has(&["claude-"]) => (ByEffort, None),
            () if has(&["claude-3"]) => (WithoutEffort, None),
            () if has(&["-4-0", "-4-1", "-4-2025"]) || name.ends_with("-4") => (WithoutEffort, Some(32_000)),
            () if has(&["-4-5"]) => (WithoutEffort, Some(64_000)),
            () => (ByEffort, Some(128_000)),
        };
        // It is billed by the token like the others, so its images count for many more.
        let image_tokens = if is(&["gpt-4o-mini"]) { 48_169 } else { 4784 };
        Self {
            reasoning,
            must_reason: false,
            is_blind: false,
            image_tokens,
            context_tokens,
            max_reply_tokens,
        }
    }

    /// Anthropic and OpenAI scale an image down. Open models may take a token for every 28 by 28 pixels.
    pub fn most_tokens_for(&self, image: &Image) -> u64 {
        let patches = image.width.div_ceil(28) * image.height.div_ceil(28);
        self.image_tokens.max(patches.min(MAX_IMAGE_PATCHES) as u64)
    }

    /// The limit on a reply, for an agent that has `chosen` one or not.
    pub fn reply_tokens(&self, chosen: Option<u32>) -> u32 {
        let usual = if self.max_reply_tokens.is_some() { LONG_REPLY_TOKENS } else { SHORT_REPLY_TOKENS };
        // Some servers count the limit against the window, used or not.
        let usual = self.context_tokens.map_or(usual, |window| usual.min(window / 3));
        chosen.unwrap_or(usual).min(self.max_reply_tokens.unwrap_or(u32::MAX))
    }

    /// `reply_tokens` is the limit of the request that was refused.
    pub fn learn(&mut self, lesson: Lesson, reply_tokens: u32) {
        match lesson {
            Lesson::TakesNoEffort => self.reasoning = Reasoning::WithoutEffort,
            Lesson::MustReason => self.must_reason = true,
            Lesson::ReplyTooLong if reply_tokens > LEAST_REPLY_TOKENS => {
                self.max_reply_tokens =
                    Some(self.reply_tokens(Some(reply_tokens / 2)).max(LEAST_REPLY_TOKENS));
            }
            Lesson::ReplyTooLong => {}
            Lesson::Window(tokens) => self.context_tokens = Some(tokens),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_as_long_as_the_model_is_known_to_allow() {
        for (model, window, chosen, tokens) in [
            ("claude-sonnet-5", Some(200_000), None, 64_000),
            ("anthropic/claude-haiku-4.5", None, None, 64_000),
            ("claude-opus-4-1", None, None, 32_000),
            ("us.anthropic.claude-opus-4-1-20250805-v1:0", None, None, 32_000),
            ("claude-opus-4@20250514", None, None, 32_000),
            ("openai.gpt-5.4", None, None, 64_000),
            ("gpt-5.4", None, None, 64_000),
            ("gpt-5.4", None, Some(2048), 2048),
            ("gpt-4o-mini", None, Some(64_000), 16_384),
            ("qwen3", None, None, 16_384),
            ("qwen3", Some(12_000), None, 4000),
        ] {
            assert_eq!(Abilities::of(model, window).reply_tokens(chosen), tokens, "{model}");
        }
    }
}
