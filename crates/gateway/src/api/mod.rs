//! One registration gives a route, its entry in the OpenAPI document and its access rule.

pub mod access;
pub mod apply;
pub mod configuration;
pub mod evolve;
pub mod feed;
pub mod images;
pub mod mcp_server;
pub mod memory;
pub mod money;
pub mod runs;
pub mod server;
pub mod sessions;
pub mod squads;
pub mod tasks;
pub mod workflows;

use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::http::app::App;

type Routes = OpenApiRouter<App>;

/// Types that appear only in parameters and frames, where no route names them.
#[derive(OpenApi)]
#[openapi(components(schemas(
    crate::views::TokenFrame,
    crate::views::OutputFrame,
    store::BoardColumn,
    domain::model::agent::consolidation::Archived,
    domain::model::run::verification::RepoReport,
    formats::FileFault,
    domain::model::evolve::bank::Candidate
)))]
struct Extras;

pub fn routes() -> Routes {
    let groups = [
        server::health::routes,
        server::tenants::routes,
        access::keys::routes,
        access::sign_in::routes,
        configuration::settings::routes,
        apply::routes,
        configuration::secrets::routes,
        configuration::providers::routes,
        configuration::agents::routes,
        configuration::repos::routes,
        tasks::routes,
        tasks::board::routes,
        tasks::steering::routes,
        tasks::files::routes,
        tasks::approvals::routes,
        images::routes,
        runs::loop_runs::routes,
        runs::handovers::routes,
        runs::overview::routes,
        runs::receipts::routes,
        runs::sources::routes,
        workflows::storing::routes,
        workflows::runs::routes,
        sessions::routes,
        squads::routes,
        workflows::schedules::routes,
        memory::routes,
        configuration::policies::routes,
        configuration::mcp_servers::routes,
        mcp_server::routes,
        feed::events::routes,
        feed::webhooks::routes,
        money::ledger::routes,
        money::spend::routes,
        server::stop::routes,
        server::workers::routes,
        server::executors::routes,
        evolve::forks::routes,
        evolve::goals::routes,
        evolve::goal_runs::routes,
        evolve::cases::routes,
        evolve::bank::routes,
        evolve::backtests::routes,
    ];
    groups.iter().fold(Routes::with_openapi(Extras::openapi()), |all, group| all.merge(group()))
}
