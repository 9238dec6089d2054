//! Servers, each the real engine with a pool of simulated workers.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use domain::protocol::host::{Attempt, Order};
use domain::protocol::remote::{Capacity, Offer};
use taskyard_engine::{Engine, MOST_VISITS, Options};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::journal::FaultyJournal;
use crate::worker::Worker;
use crate::world::World;

/// One server, or two of which one stands by.
pub struct Cluster {
    world: World,
    servers: Mutex<Vec<(Engine, AbortOnDropHandle<()>)>>,
}

impl Cluster {
    pub fn start(world: &World) -> Self {
        Self {
            world: world.clone(),
            servers: Mutex::new((0..=world.below(2)).map(|_| boot(world)).collect()),
        }
    }

    /// One that thinks it leads, if there is one.
    pub fn engine(&self) -> Engine {
        let mut engines: Vec<Engine> =
            self.servers.lock().unwrap().iter().map(|(engine, _)| engine.clone()).collect();
        if engines.iter().any(is_ready) {
            engines.retain(is_ready);
        }
        self.world.pick(&engines)
    }

    pub async fn kill_now_and_then(&self) -> Infallible {
        loop {
            self.world.dawdle(12_000).await;
            let count = self.servers.lock().unwrap().len();
            let victim = self.world.below(count as u64) as usize;
            if self.world.below(3) == 0 {
                self.servers.lock().unwrap()[victim].0.drain();
                self.world.dawdle(500).await;
            }
            self.servers.lock().unwrap()[victim] = boot(&self.world);
            self.world.lock().count("kills");
        }
    }

    /// A kill may have been called off between its drain and its end.
    pub fn replace_drained(&self) {
        let mut servers = self.servers.lock().unwrap();
        servers
            .iter_mut()
            .filter(|(engine, _)| engine.is_draining())
            .for_each(|server| *server = boot(&self.world));
    }
}

fn boot(world: &World) -> (Engine, AbortOnDropHandle<()>) {
    let journal =
        FaultyJournal { world: world.clone(), holder: world.below(u64::MAX), epoch: 0, is_second: false };
    let capacity = Capacity { agents: world.pick(&[1, 3, 8]), jobs: 1 };
    let options = Options {
        offer: Offer { capacity, ..Offer::default() },
        worker_grace: std::time::Duration::ZERO,
        resumes_by_hand: false,
        clock: Arc::new(world.clone()),
        tariff: Default::default(),
        executors: Default::default(),
        has_stop_file: Box::new(|| false),
        // So that every kind of decision is large in some story.
        most_visits: world.pick(&[0, 3, 10, MOST_VISITS]),
        apart: tokio::runtime::Handle::current(),
    };
    let (engine, mut orders, actor) = Engine::new(journal, options);
    // Tokio wakes those who wait for the lease in a random order, so only one waits at a time.
    let (pool_world, pool_engine, door) =
        (world.clone(), engine.clone(), Arc::new(tokio::sync::Mutex::new(())));
    let pool = async move {
        let (mut workers, mut stops) = (JoinSet::new(), BTreeMap::<Attempt, CancellationToken>::new());
        while let Some(order) = orders.recv().await {
            let job = match order {
                Order::Start(job) => job,
                Order::Tidy(..) | Order::Sweep(_) => continue,
                Order::Interrupt(attempt) => {
                    stops.get(&attempt).into_iter().for_each(CancellationToken::cancel);
                    continue;
                }
            };
            let attempt = job.attempt;
            let (stop, door) = (stops.entry(attempt).or_default().clone(), Arc::clone(&door));
            let (world, engine) = (pool_world.clone(), pool_engine.clone());
            workers.spawn(pool_world.watched(async move {
                let exit = Worker::new(world, engine.clone(), job, stop).work().await;
                let _turn = door.lock().await;
                engine.leave(attempt, exit).await;
            }));
        }
    };
    let process = world.watched(async { _ = tokio::join!(biased; actor, pool) });
    (engine, AbortOnDropHandle::new(tokio::spawn(process)))
}

fn is_ready(engine: &Engine) -> bool {
    engine.is_leading() && !engine.is_draining()
}
