//! The real engine and rules, on a journal that fails, stalls and loses its answers, under kills and
//! takeovers. Time is virtual and all chance comes from one seed, so a failure can be run again.
//!
//! `TASKYARD_SEEDS=0..100000 cargo test --release -p taskyard-engine --test simulation`
//!
//! With `--nocapture` it prints a digest of all feeds, which a change that only moves code must leave as it is.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "all of this is test code")]

mod clients;
mod disk;
mod journal;
mod promises;
mod server;
mod worker;
mod world;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::catch_unwind;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::server::Cluster;
use crate::world::{Tally, World};

const QUICK_SEEDS: &str = "0..30";

/// Returns what happened, and the whole feed.
fn simulate(seed: u64) -> (Tally, Vec<String>) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let world = World::new(seed);
        let cluster = Cluster::start(&world);
        let story = async {
            let tenants = clients::set_up(&world, &cluster).await;
            world.lock().faults_in_1000 = world.pick(&[5, 30, 100]);
            tokio::select! {
                biased;
                () = clients::use_hard(&world, &cluster, &tenants) => {}
                never = cluster.kill_now_and_then() => match never {},
            }
            world.lock().faults_in_1000 = 0;
            clients::see_everything_through(&world, &cluster, &tenants).await;
            // For the last workers to leave.
            sleep(Duration::from_secs(30)).await;
        };
        let outcome = timeout(Duration::from_secs(600), story).await;
        let stranded = world.lock().disk.live().tasks.into_iter().map(|it| (it.id, it.status, it.waiting_on));
        assert!(
            outcome.is_ok(),
            "work was stranded: {:?}\n{:?}",
            stranded.collect::<Vec<_>>(),
            world.lock().tally
        );
        let world = world.lock();
        promises::at_the_end(&world);
        (world.tally.clone(), world.disk.events.values().flatten().map(|event| event.json.clone()).collect())
    })
}

#[test]
fn the_promises_hold_on_a_faulty_journal() {
    let range = std::env::var("TASKYARD_SEEDS").unwrap_or(QUICK_SEEDS.to_owned());
    let [from, to]: [u64; 2] =
        <[&str; 2]>::from(range.split_once("..").unwrap()).map(|seed| seed.parse().unwrap());
    let (mut total, mut feeds) = (Tally::new(), DefaultHasher::new());
    for seed in from..to {
        let (tally, feed) = catch_unwind(|| simulate(seed)).unwrap_or_else(|_| {
            panic!("seed {seed} failed; run it alone with TASKYARD_SEEDS={seed}..{}", seed + 1)
        });
        feed.hash(&mut feeds);
        tally.into_iter().for_each(|(what, times)| *total.entry(what).or_default() += times);
    }
    println!("seeds {range}: {total:#?}\ndigest of their feeds: {:x}", feeds.finish());
    if range == QUICK_SEEDS {
        for wanted in [
            "kills",
            "takeovers",
            "lost answers",
            "late commits",
            "repeats",
            "unknown outcomes",
            "budget.paused",
            "pushes",
            "run.completed",
            "delegations",
            "reads ahead",
            "commits apart",
        ] {
            assert!(total.contains_key(wanted), "no seed led to {wanted}");
        }
    }
}

#[test]
fn a_seed_always_tells_the_same_story() {
    for seed in 0..3 {
        assert_eq!(simulate(seed), simulate(seed), "seed {seed}");
    }
}
