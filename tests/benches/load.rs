//! Closed-loop load, and its statistics.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

pub struct Timings {
    pub per_second: f64,
    pub ms: Vec<f64>,
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

pub fn median(values: Vec<f64>) -> f64 {
    percentile(values, 50)
}

/// Each caller starts its next operation when its last has ended. The last ones' time counts too.
pub async fn repeat(callers: usize, seconds: u64, operation: impl AsyncFn()) -> Timings {
    let began = Instant::now();
    let caller = async |_| {
        let mut times = Vec::new();
        while began.elapsed().as_secs() < seconds {
            let started = Instant::now();
            operation().await;
            times.push(ms(started.elapsed()));
        }
        times
    };
    let ms = join_all((0..callers).map(caller)).await.concat();
    Timings { per_second: ms.len() as f64 / began.elapsed().as_secs_f64(), ms }
}
