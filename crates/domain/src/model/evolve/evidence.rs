//! Whether one has beaten another beyond chance, and how sure a share is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The chance that a round promotes any edit that has no effect.
pub(crate) const ALPHA: f64 = 0.05;

/// Cases on which both ran, by who passed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pairs {
    /// Only the candidate, or the first contestant.
    pub wins: u32,
    /// Only the parent, or the second contestant.
    pub losses: u32,
    pub both_passed: u32,
    pub both_failed: u32,
}

impl Pairs {
    pub(crate) fn add(&mut self, parent_passed: bool, candidate_passed: bool) {
        *match (parent_passed, candidate_passed) {
            (false, true) => &mut self.wins,
            (true, false) => &mut self.losses,
            (true, true) => &mut self.both_passed,
            (false, false) => &mut self.both_failed,
        } += 1;
    }

    /// The exact one-sided sign test: how often a fair coin would win as many of the decided pairs, or more.
    fn p_value(self) -> f64 {
        let decided = self.wins + self.losses;
        let ways = (0..self.losses).scan(1.0, |ways, taken| {
            *ways = *ways * f64::from(decided - taken) / f64::from(taken + 1);
            Some(*ways)
        });
        (1.0 + ways.sum::<f64>()) / 2f64.powi(decided.cast_signed())
    }

    /// For when neither was expected to win.
    pub(crate) fn two_sided_p_value(self) -> f64 {
        let leaders = Self { wins: self.wins.max(self.losses), losses: self.wins.min(self.losses), ..self };
        (2.0 * leaders.p_value()).min(1.0)
    }

    fn passed(self) -> u32 {
        self.wins + self.both_passed
    }

    fn total(self) -> u32 {
        self.passed() + self.losses + self.both_failed
    }
}

/// From 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Wilson's at 95%, which holds for few cases, and for a share of none or all.
    pub(crate) fn of(passed: u32, total: u32) -> Option<Self> {
        const Z: f64 = 1.959_964;

        let (passed, total) = (f64::from(passed), f64::from(std::num::NonZeroU32::new(total)?.get()));
        let (middle, reach) =
            (passed + Z * Z / 2.0, Z * (passed * (total - passed) / total + Z * Z / 4.0).sqrt());
        let [low, high] = [middle - reach, middle + reach].map(|end| (end / (total + Z * Z)).clamp(0.0, 1.0));
        Some(Self { low, high })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scores {
    pub cases: Pairs,
    pub held_out: Pairs,
    /// Of the exact one-sided sign test on `cases`.
    pub p_value: f64,
    /// 0.05, shared among the round's candidates.
    pub threshold: f64,
    /// Whether a trial's transcript shows the edit at work.
    pub took_effect: bool,
}

impl Scores {
    pub(crate) fn new(cases: Pairs, held_out: Pairs, took_effect: bool, candidates: usize) -> Self {
        Self { cases, held_out, p_value: cases.p_value(), threshold: ALPHA / candidates as f64, took_effect }
    }

    /// Why the candidate does not win, if it does not.
    pub(crate) fn objection(&self) -> Option<String> {
        let Self { cases: Pairs { wins, losses, .. }, held_out, p_value, threshold, took_effect } = *self;
        if !took_effect {
            Some("no trial shows that it took effect".to_owned())
        } else if p_value > threshold {
            Some(format!(
                "{wins} wins to {losses} losses is within chance (p = {p_value:.4}, and {threshold:.4} is needed)"
            ))
        } else {
            (held_out.losses > 0).then(|| format!("it lost {} of the held-out cases", held_out.losses))
        }
    }

    /// Of all the cases that it ran on.
    pub(crate) fn pass_rate(&self) -> f64 {
        f64::from(self.cases.passed() + self.held_out.passed())
            / f64::from((self.cases.total() + self.held_out.total()).max(1))
    }

    /// The fewest cases on which one of so many candidates could win.
    pub(crate) fn least_cases(candidates: usize) -> usize {
        (candidates as f64 / ALPHA).log2().ceil() as usize
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::Rng;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    use super::*;

    #[test]
    fn the_sign_test_is_exact() {
        for (wins, losses, p) in
            [(0, 0, 1.0), (5, 0, 1.0 / 32.0), (8, 2, 56.0 / 1024.0), (0, 3, 1.0), (3, 3, 42.0 / 64.0)]
        {
            assert_eq!(Pairs { wins, losses, ..Pairs::default() }.p_value(), p, "{wins} to {losses}");
        }
        assert_eq!([1, 2, 3].map(Scores::least_cases), [5, 6, 6]);
    }

    #[test]
    fn intervals_and_the_two_sided_test_agree_with_published_values() {
        for (passed, total, ends) in
            [(0, 10, [0, 278]), (10, 10, [722, 1000]), (81, 263, [255, 366]), (1, 29, [6, 172])]
        {
            let Interval { low, high } = Interval::of(passed, total).unwrap();
            assert_eq!([low, high].map(|end| (end * 1000.0).round() as u32), ends);
        }
        for (wins, losses, p) in [(0, 0, 1.0), (0, 6, 1.0 / 32.0), (8, 2, 112.0 / 1024.0), (3, 3, 1.0)] {
            assert_eq!(Pairs { wins, losses, ..Pairs::default() }.two_sided_p_value(), p);
        }
    }

    /// Of 1,000 edits, each of which changes a case's chance of passing by `gain`.
    fn promotions(gain: f64) -> usize {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut draw = || f64::from(random.next_u32()) / f64::from(u32::MAX);
        let wins = (0..1000).filter(|_| {
            // No held-out case is there to help, and cases are as noisy as they can be.
            let mut cases = Pairs::default();
            (0..38).for_each(|_| cases.add(draw() < 0.5, draw() < 0.5 + gain));
            Scores::new(cases, Pairs::default(), true, 1).objection().is_none()
        });
        wins.count()
    }

    #[test]
    fn at_most_one_in_twenty_edits_without_effect_is_promoted_and_most_good_ones_are() {
        let (false_promotions, true_promotions) = (promotions(0.0), promotions(0.4));
        println!("promoted of 1000: {false_promotions} without effect, {true_promotions} with");
        assert!(false_promotions <= 50 && true_promotions >= 900, "{false_promotions}, {true_promotions}");
    }
}
