//! A request that is ready to be sent, and what it may cost at most.

use bytes::Bytes;
use domain::base::limits::LEAST_REPLY_TOKENS;
use domain::base::money::Microcents;
use serde_json::Value;

use crate::abilities::Abilities;
use crate::model::Model;
use crate::protocols;
use crate::relay::Passage;

/// For what a provider adds to a prompt, such as its instructions for using tools.
const PREAMBLE_TOKENS: u64 = 1024;

pub struct Request {
    pub(crate) body: Bytes,
    /// How much of the body is images.
    pub(crate) image_bytes: u64,
    /// For an outside agent, which gets the provider's answer as it is.
    pub(crate) passage: Option<Passage>,
    /// The model's, as it was written.
    pub(crate) abilities: Abilities,
    pub(crate) input_tokens: u32,
    pub(crate) reply_tokens: u32,
    /// A true upper bound on its price.
    pub ask: Microcents,
    /// What [`Model::shorten`] can bring that down to.
    pub least: Microcents,
}

impl Request {
    pub fn most_tokens(&self) -> u64 {
        u64::from(self.input_tokens) + u64::from(self.reply_tokens)
    }
}

impl Model {
    pub(crate) fn request(
        &self,
        body: Bytes,
        abilities: Abilities,
        most_input_tokens: u64,
        reply_tokens: u32,
    ) -> Request {
        let input_tokens = (most_input_tokens + PREAMBLE_TOKENS).try_into().unwrap_or(u32::MAX);
        let [ask, least] = [reply_tokens, reply_tokens.min(LEAST_REPLY_TOKENS)]
            .map(|reply| self.price.worst_case(input_tokens, reply));
        Request { body, image_bytes: 0, passage: None, abilities, input_tokens, reply_tokens, ask, least }
    }

    /// Limits the reply to as many tokens as `held` pays for.
    pub fn shorten(&self, request: Request, held: Microcents) -> serde_json::Result<Request> {
        let (mut fitting, mut too_many) = (1, request.reply_tokens);
        while too_many - fitting > 1 {
            let middle = u32::midpoint(fitting, too_many);
            *(if self.price.worst_case(request.input_tokens, middle) <= held {
                &mut fitting
            } else {
                &mut too_many
            }) = middle;
        }
        let mut body: Value = serde_json::from_slice(&request.body)?;
        body[protocols::max_tokens_field(&self.provider.config)] = fitting.into();
        // Anthropic wants room to be left for the answer.
        if let Some(budget) =
            body.pointer_mut("/thinking/budget_tokens").filter(|it| it.as_u64() >= Some(fitting.into()))
        {
            *budget = (fitting / 2).into();
        }
        Ok(Request { body: body.to_string().into(), reply_tokens: fitting, ask: held, ..request })
    }
}
