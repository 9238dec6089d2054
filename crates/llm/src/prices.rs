//! A model's price: as the operator wrote it, or else from the bundled table.

use domain::base::money::{Microcents, Usd};
use domain::model::tenant::ledger::{Rates, Usage};
use domain::model::tenant::provider::Cloud;
use genai_prices::{Calculator, PriceRequest, UsageKey};

use crate::{ModelConfig, ProviderConfig};

/// More than any model's window.
const LONGEST_PROMPT: u32 = 1 << 24;
const SHORT_PROMPT: u32 = 1000;

/// Some models charge more for every token of a long request.
#[derive(Debug, Clone, PartialEq)]
pub struct Price {
    /// Each with the prompt length from which it applies, shortest first.
    tiers: Vec<(u32, Rates)>,
}

impl Price {
    pub fn cost(&self, usage: Usage) -> Microcents {
        self.up_to(usage.input_tokens).last().map(|rates| rates.cost(usage)).unwrap_or_default()
    }

    pub fn worst_case(&self, input_tokens: u32, max_tokens: u32) -> Microcents {
        self.up_to(input_tokens)
            .map(|rates| rates.worst_case(input_tokens, max_tokens))
            .max()
            .unwrap_or_default()
    }

    fn up_to(&self, input_tokens: u32) -> impl Iterator<Item = &Rates> {
        self.tiers.iter().take_while(move |(from, _)| *from <= input_tokens).map(|(_, rates)| rates)
    }

    /// `Err` if only part of a price is written.
    pub fn configured(model: &ModelConfig) -> Result<Option<Self>, ()> {
        let (cached_input, cache_write) = (model.cached_input_usd_per_mtok, model.cache_write_usd_per_mtok);
        let (input, output) =
            match (model.input_usd_per_mtok, model.output_usd_per_mtok, cached_input.or(cache_write)) {
                (Some(input), Some(output), _) => (input, output),
                (None, None, None) => return Ok(None),
                _ => return Err(()),
            };
        let [input, cached_input, cache_write, output] =
            [input, cached_input.unwrap_or(input), cache_write.unwrap_or(input), output].map(Usd::microcents);
        Ok(Some(Self { tiers: vec![(0, Rates { input, cached_input, cache_write, output })] }))
    }
}

/// The table's price and context window. It answers only in totals of `f64` dollars, so its rates
/// are read off once here, and every sum after that is exact.
pub fn bundled(provider: &ProviderConfig, model: &str) -> Option<(Price, Option<u32>)> {
    let table = Calculator::bundled();
    let nothing = genai_prices::Usage::new();
    // Vertex puts the publisher before the name on its OpenAI routes.
    let model = match provider.cloud {
        Some(Cloud::Vertex { .. }) => model.strip_prefix("google/").unwrap_or(model),
        _ => model,
    };
    let asked = || PriceRequest::new(model, &nothing);
    let sold_by = |seller| table.calculate(&asked().with_provider_id(seller));
    let entry = match provider.cloud {
        // A cloud has prices of its own, whatever address leads to it.
        Some(Cloud::Bedrock { .. } | Cloud::BedrockMantle { .. }) => sold_by("aws"),
        Some(Cloud::Vertex { .. }) => sold_by("google"),
        Some(Cloud::Azure) => sold_by("azure"),
        // Behind a gateway, the name has to say whose model it is. `vendor/name` is OpenRouter's way.
        None => table
            .calculate(&asked().with_provider_api_url(provider.base_url.as_str()))
            .or_else(|_| table.calculate(&asked()))
            .or_else(|unknown| if model.contains('/') { sold_by("openrouter") } else { Err(unknown) }),
    }
    .ok()?;

    let rates_at = |tokens: u32| {
        let rate = |of: Option<UsageKey>| {
            let mut usage = genai_prices::Usage::from([(UsageKey::INPUT_TOKENS, f64::from(tokens))]);
            let is_output = of == Some(UsageKey::OUTPUT_TOKENS);
            of.into_iter().for_each(|key| _ = usage.insert(key, f64::from(tokens)));
            let total = table
                .calculate(&PriceRequest::new(model, &usage).with_provider_id(&entry.provider_id))
                .ok()?;
            let dollars = if is_output { total.output_price } else { total.input_price };
            Some(Microcents((dollars / f64::from(tokens) * 1e14).round() as i64))
        };
        Some(Rates {
            input: rate(None)?,
            cached_input: rate(Some(UsageKey::CACHE_READ_TOKENS))?,
            cache_write: rate(Some(UsageKey::CACHE_WRITE_TOKENS))?,
            output: rate(Some(UsageKey::OUTPUT_TOKENS))?,
        })
    };

    let (mut from, mut rates) = (SHORT_PROMPT, rates_at(SHORT_PROMPT)?);
    // An entry without token prices is unpriced, not free.
    if rates == Rates::default() && !model.ends_with(":free") {
        return None;
    }
    let mut tiers = vec![(0, rates)];
    while rates_at(LONGEST_PROMPT)? != rates {
        let mut beyond = LONGEST_PROMPT;
        while beyond - from > 1 {
            let middle = from.midpoint(beyond);
            *(if rates_at(middle)? == rates { &mut from } else { &mut beyond }) = middle;
        }
        (from, rates) = (beyond, rates_at(beyond)?);
        tiers.push((from, rates));
    }

    let window_at = |seller: &str| {
        let sellers = table.providers().filter(|provider| provider.id() == seller);
        let listed = sellers.flat_map(|provider| provider.models()).find(|it| it.id() == entry.model_id)?;
        listed.context_window()
    };
    // For many of a cloud's models, the table refers to their maker's entry.
    let window = [&entry.provider_id, "anthropic", "openai"].into_iter().find_map(window_at);
    Some((Price { tiers }, window.and_then(|tokens| tokens.try_into().ok())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::WELL_KNOWN;

    fn well_known() -> impl Iterator<Item = (domain::base::names::Name, ProviderConfig)> {
        WELL_KNOWN
            .iter()
            .map(|known| known.find(|name| name.ends_with("KEY").then(String::new)).unwrap().unwrap())
    }

    #[test]
    fn every_default_model_has_a_price_and_a_window() {
        let known: Vec<_> = well_known().collect();
        assert_eq!(known.len(), 3);
        for (name, provider) in known {
            let (price, window) = bundled(&provider, provider.default_model.as_ref().unwrap()).unwrap();
            assert!(price.worst_case(1, 1) > Microcents::ZERO && window > Some(100_000), "{name}");
        }
    }

    #[test]
    fn a_long_prompt_is_charged_at_its_own_tier() {
        let (_, anthropic) = well_known().next().unwrap();
        let (price, _) = bundled(&anthropic, "claude-sonnet-4-5").unwrap();
        let cost = |input_tokens| price.cost(Usage { input_tokens, ..Usage::default() });
        assert_eq!(cost(200_000), Microcents(200_000 * 300));
        assert_eq!(cost(200_001), Microcents(200_001 * 600));
        assert_eq!(price.worst_case(1000, 100), Microcents(1000 * 375 + 100 * 1500));
    }

    #[test]
    fn a_cloud_has_its_own_prices() {
        let bedrock = Cloud::Bedrock { region: String::new() };
        let vertex = Cloud::Vertex { region: String::new(), project: String::new() };
        for (cloud, model, input_rate, has_window) in [
            (&bedrock, "global.anthropic.claude-sonnet-4-5-20250929-v1:0", 300, true),
            (&bedrock, "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 330, true),
            (&vertex, "claude-haiku-4-5@20251001", 100, true),
            (&vertex, "claude-sonnet-5", 200, true),
            (&vertex, "google/gemini-2.5-pro", 125, false),
            (&Cloud::Azure, "gpt-5.4", 250, true),
        ] {
            let provider = ProviderConfig { cloud: Some(cloud.clone()), ..well_known().next().unwrap().1 };
            let (price, window) = bundled(&provider, model).unwrap();
            let cost = price.cost(Usage { input_tokens: 1, ..Usage::default() });
            assert_eq!((cost, window.is_some()), (Microcents(input_rate), has_window), "{model}");
        }
    }

    #[test]
    fn an_unknown_model_has_no_price() {
        assert_eq!(bundled(&well_known().next().unwrap().1, "no-such-model"), None);
    }
}
