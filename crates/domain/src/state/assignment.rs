//! Choosing an agent for a task: one filter, and a sort key for each strategy.

use std::cell::LazyCell;
use std::fmt;
use std::sync::Arc;

use crate::base::limits::MAX_DEFINITIONS;
use crate::base::money::Microcents;
use crate::base::names::Name;
use crate::model::agent::Agent;
use crate::model::team::Level;
use crate::model::team::assignment::{Opening, Strategy};
use crate::model::tenant::settings::ModelRef;
use crate::state::draft::Draft;
use crate::state::tenant::TenantState;

type PriceOf = dyn Fn(&TenantState, &ModelRef) -> Option<Microcents> + Send + Sync;

/// Looks up what a typical call to a model costs. The price tables are not this crate's to know.
#[derive(Clone, Default)]
pub struct Tariff {
    /// The server's own choice of model.
    pub preset: Option<ModelRef>,
    pub price_of: Option<Arc<PriceOf>>,
}

impl Tariff {
    pub(crate) fn price(&self, tenant_state: &TenantState, model: &ModelRef) -> Option<Microcents> {
        self.price_of.as_ref()?(tenant_state, model)
    }
}

impl fmt::Debug for Tariff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tariff")
    }
}

impl Draft {
    pub fn fill(&self, opening: &Opening, barred: &[&Name]) -> Option<Name> {
        let agents = self.tenant_state.sizes.of_kind("agent").count;
        // Each agent's chain of managers may have all the others in it.
        let chain = if opening.strategy == Strategy::Hierarchical { agents / 2 } else { 1 };
        self.glance_at(agents * chain).ok()?;
        self.tenant_state.fill(opening, barred, &self.tariff)
    }
}

impl TenantState {
    /// Ties go to the agent with fewer tasks, and then by name.
    fn fill(&self, opening: &Opening, barred: &[&Name], tariff: &Tariff) -> Option<Name> {
        let eligible =
            self.agents().filter(|(name, agent)| opening.requires.is_met_by(agent) && !barred.contains(name));
        let tenant = LazyCell::new(|| self.with_ranked_aliases(tariff));
        let price = |agent: &Agent| {
            let model = agent.choose_model(&tenant.settings.value, tariff.preset.as_ref())?;
            u128::try_from(tariff.price(self, &model)?.0).ok()
        };
        let ranked = eligible.filter_map(|(name, agent)| {
            Some((self.rank(opening, name, agent, || price(agent))?, self.load_of(name), name))
        });
        ranked.min().map(|(.., name)| name.clone())
    }

    /// The lowest wins. `None` for an agent that the strategy cannot place.
    fn rank(
        &self,
        opening: &Opening,
        name: &Name,
        agent: &Agent,
        price: impl Fn() -> Option<u128>,
    ) -> Option<u128> {
        const LEVELS: u128 = Level::Lead as u128 + 1;

        match opening.strategy {
            Strategy::Manual => None,
            Strategy::RoleBased => Some(agent.skills.len() as u128 * LEVELS + agent.level as u128),
            Strategy::LoadBalanced => Some(0),
            Strategy::CostOptimized => price(),
            Strategy::Hierarchical => match &opening.under {
                Some(under) => {
                    self.managers_of(name).position(|above| above == under).map(|steps| steps as u128)
                }
                None => Some(self.managers_of(name).count() as u128),
            },
            Strategy::Auction => {
                // One success and one failure are imputed, so that a newcomer can win. A free model still has a queue.
                let tally = self.record_of(name).ever;
                let (tries, successes) = (u128::from(tally.total()) + 2, u128::from(tally.completed) + 1);
                Some(price()?.max(1000) * (u128::from(self.load_of(name)) + 1) * tries / successes)
            }
        }
    }

    /// From its own manager upwards.
    pub(crate) fn managers_of(&self, agent: &Name) -> impl Iterator<Item = &Name> {
        let manager = |name: &Name| self.agent_named(name)?.manager.as_ref();
        std::iter::successors(manager(agent), move |name| manager(name)).take(MAX_DEFINITIONS)
    }
}
