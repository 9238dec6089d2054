//! The benchmarks behind `docs/performance.md`. `scripts/bench` builds the server and runs them.
//!
//! They use the public API with a key, on a Postgres that syncs to disk, and a model with a price.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot run has nothing to report")]

mod footprint;
mod history;
mod load;
mod neighbours;
mod past;
mod rig;
mod speed;
mod stub;
mod ticket;

use std::collections::BTreeMap;

/// Each figure's name and unit, and its value.
type Figures = Vec<(&'static str, f64)>;

const QUICK: [&str; 8] = ["ticket", "runs", "intake", "start", "memory", "sockets", "turns", "kill"];
const LONG: [&str; 4] = ["tickets", "history", "neighbours", "soak"];

async fn trial(name: &str) -> Figures {
    match name {
        "ticket" => ticket::one(100).await,
        "tickets" => ticket::growth().await,
        "runs" => speed::runs().await,
        "intake" => speed::intake().await,
        "start" => speed::start().await,
        "sockets" => speed::sockets().await,
        "kill" => speed::kill().await,
        "memory" => footprint::memory().await,
        "turns" => footprint::turns().await,
        "soak" => footprint::soak().await,
        "neighbours" => neighbours::compare().await,
        "history" => history::compare().await,
        _ => panic!("the benchmarks are {QUICK:?}, and the long ones {LONG:?}"),
    }
}

/// One thread, to leave the machine to the server and Postgres.
#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let trials = std::env::var("TRIALS").map_or(3, |trials| trials.parse().unwrap());
    for name in if named.is_empty() { QUICK.map(String::from).into() } else { named } {
        let mut values: BTreeMap<(usize, &str), Vec<f64>> = BTreeMap::new();
        for _ in 0..if LONG.contains(&name.as_str()) { 1 } else { trials } {
            for (place, (figure, value)) in trial(&name).await.into_iter().enumerate() {
                values.entry((place, figure)).or_default().push(value);
            }
        }
        for ((_, figure), values) in values {
            println!("{name:8} {figure:52} {:10.2}   {values:.2?}", load::median(values.clone()));
        }
    }
}
