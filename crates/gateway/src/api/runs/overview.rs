//! What became of the tickets, for a team's lead.

use axum::extract::State;
use chrono::{Days, Utc, Weekday};
use serde::{Deserialize, Serialize};
use store::Week;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::Query;
use crate::http::problem::{Problem, Result};
use crate::http::submit::Rendered;

const MAX_WEEKS: u64 = 53;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_overview))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OverviewQuery {
    /// How many, this one included. 12 by default.
    #[param(minimum = 1, maximum = 53)]
    weeks: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct Overview {
    /// The latest first.
    items: Vec<Week>,
}

/// Count what became of the tickets, by the week in which they came and by repository.
#[utoipa::path(
    get, path = "/v1/overview", tag = "loop runs", security(("bearer" = ["viewer"])),
    params(OverviewQuery), responses((status = OK, body = Overview))
)]
async fn get_overview(
    State(app): State<App>,
    caller: Caller,
    Query(OverviewQuery { weeks }): Query<OverviewQuery>,
) -> Result<Rendered> {
    let weeks = weeks.unwrap_or(12);
    if !(1..=MAX_WEEKS).contains(&weeks) {
        return Err(Problem::invalid("weeks", format!("must be from 1 to {MAX_WEEKS}")));
    }
    let monday = Utc::now().date_naive().week(Weekday::Mon).first_day() - Days::new(7 * (weeks - 1));
    Ok(Rendered::ok(Overview { items: caller.reads(&app).weeks_since(monday).await? }))
}
