//! The ledger's sums, as JSON and as CSV.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use domain::base::money::Microcents;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::{Dimension, Paging, SpendRow};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::ledger::{CallQuery, DayQuery};
use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Query, each_of};
use crate::http::problem::{Problem, Result};
use crate::http::submit::Rendered;
use crate::views::{Page, SpendView};

/// A file is built in memory.
const MAX_CSV_ROWS: u32 = 100_000;
const SUMS: [&str; 6] = [
    "calls",
    "input_tokens",
    "cached_input_tokens",
    "output_tokens",
    "spent_microcents",
    "unconfirmed_microcents",
];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_spend)).routes(routes!(get_pull_request_spend))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SpendQuery {
    /// Comma-separated: `day` (the default), `agent`, `model`, `task`.
    group_by: Option<String>,
    /// By default as `Accept` says. A CSV file has every row, and takes no `limit` or `cursor`.
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Csv,
}

/// Sum what has been spent, in the order of the groups.
#[utoipa::path(
    get, path = "/v1/spend", tag = "money", security(("bearer" = ["viewer"])),
    params(SpendQuery, DayQuery, CallQuery, PageQuery),
    responses((status = OK, content((Page<SpendView> = "application/json"), (String = "text/csv"))))
)]
async fn get_spend(
    State(app): State<App>,
    caller: Caller,
    Query(SpendQuery { group_by, format }): Query<SpendQuery>,
    Query(days): Query<DayQuery>,
    Query(query): Query<CallQuery>,
    Query(page): Query<PageQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let by: Vec<Dimension> = each_of("group_by", Some(group_by.as_deref().unwrap_or("day")))?;
    if (1..by.len()).any(|n| by[..n].contains(&by[n])) {
        return Err(Problem::invalid("group_by", "names a group twice"));
    }
    let accepts_csv = headers.get(ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/csv"));
    if !format.map_or(accepts_csv, |format| format == Format::Csv) {
        let paging = page.paging::<u32, _>()?;
        let found = caller.reads(&app).spend(&by, query.filter(days)?, paging).await?;
        let next = paging.after.unwrap_or(0).saturating_add(paging.limit);
        return Ok(Rendered::ok(Page::of(found, |_| next.to_string(), SpendView::new)).into_response());
    }
    if page.is_given() {
        return Err(Problem::invalid("limit", "a CSV file has every row; leave out `limit` and `cursor`"));
    }
    let found = caller
        .reads(&app)
        .spend(&by, query.filter(days)?, Paging { after: None, limit: MAX_CSV_ROWS })
        .await?;
    if found.has_more {
        return Err(Problem::invalid(
            "from",
            format!("a file may have {MAX_CSV_ROWS} rows; ask for fewer days"),
        ));
    }
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"spend.csv\""),
    ];
    Ok((headers, csv(&by, &found.items).map_err(Problem::internal)?).into_response())
}

#[derive(Serialize, ToSchema)]
struct PullRequestSpend {
    /// The runs whose pull request was merged.
    merged: u64,
    merged_microcents: Microcents,
    /// The runs that ended as `blocked` or `wont_do`.
    stopped: u64,
    stopped_microcents: Microcents,
}

/// Sum the whole cost of the loop runs that ended on these days, merged or stopped.
#[utoipa::path(
    get, path = "/v1/spend/pull-requests", tag = "money", security(("bearer" = ["viewer"])),
    params(DayQuery), responses((status = OK, body = PullRequestSpend))
)]
async fn get_pull_request_spend(
    State(app): State<App>,
    caller: Caller,
    Query(days): Query<DayQuery>,
) -> Result<Rendered> {
    let (from, to) = days.range()?;
    let costs = caller.reads(&app).run_costs(from, to).await?;
    let [(merged, merged_microcents), (stopped, stopped_microcents)] = [true, false].map(|were_merged| {
        costs
            .iter()
            .find(|it| it.were_merged == were_merged)
            .map(|it| (it.runs, it.spent))
            .unwrap_or_default()
    });
    Ok(Rendered::ok(PullRequestSpend { merged, merged_microcents, stopped, stopped_microcents }))
}

fn csv(by: &[Dimension], rows: &[SpendRow]) -> csv::Result<Vec<u8>> {
    let columns: Vec<&str> = by.iter().flat_map(|by| by.fields()).copied().chain(SUMS).collect();
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(columns.iter().chain(&["spent_usd", "unconfirmed_usd"]))?;
    for row in rows {
        let view = json!(SpendView::new(row));
        let dollars = [row.spent, row.unconfirmed]
            .map(|Microcents(n)| format!("{}.{:08}", n / 100_000_000, n % 100_000_000));
        file.write_record(columns.iter().map(|column| cell(&view[column])).chain(dollars))?;
    }
    file.into_inner().map_err(|error| error.into_error().into())
}

/// A spreadsheet runs text that starts like a formula, also after a separator of its own locale.
fn cell(value: &Value) -> String {
    let Value::String(text) = value else {
        return value.as_number().map(ToString::to_string).unwrap_or_default();
    };
    let is_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let inert = |part: &str| if is_formula(part) { format!("'{part}") } else { part.to_owned() };
    text.split_inclusive([';', '\t', '\r', '\n']).map(inert).collect()
}
