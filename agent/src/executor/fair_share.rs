//! Decides which sweep runs next on a device that several want. No I/O.

use std::collections::HashMap;
use std::time::Duration;

/// Changing sweep means making another shape's inputs, so a sweep keeps the device for this long at least.
const TURN: Duration = Duration::from_millis(500);

/// The owner and the sweep that an assignment's time is charged to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Account {
    pub owner: String,
    pub sweep: String,
}

/// Shares a device's time equally among owners, and an owner's among its sweeps.
#[derive(Default)]
pub struct FairShare {
    owners: HashMap<String, Duration>,
    sweeps: HashMap<Account, Duration>,
    current: Option<(Account, Duration)>,
}

impl FairShare {
    /// Starts a new account level with the least-used one, so that it neither waits long nor takes the device over.
    pub fn open(&mut self, account: &Account) {
        let least = self.owners.values().min().copied().unwrap_or_default();
        self.owners.entry(account.owner.clone()).or_insert(least);
        let siblings = self.sweeps.iter().filter(|(other, _)| other.owner == account.owner);
        let least = siblings.map(|(_, used)| *used).min().unwrap_or_default();
        self.sweeps.entry(account.clone()).or_insert(least);
    }

    /// Forgets all other accounts, so that a sweep with no work does not save up time.
    pub fn keep_only<'a>(&mut self, accounts: impl Iterator<Item = &'a Account> + Clone) {
        self.sweeps.retain(|known, _| accounts.clone().any(|account| account == known));
        self.owners.retain(|owner, _| accounts.clone().any(|account| account.owner == *owner));
    }

    pub fn charge(&mut self, account: &Account, time: Duration) {
        self.owners
            .get_mut(&account.owner)
            .into_iter()
            .chain(self.sweeps.get_mut(account))
            .for_each(|used| *used += time);
        let before = self.current.take().filter(|(current, _)| current == account).map(|(_, used)| used);
        self.current = Some((account.clone(), before.unwrap_or_default() + time));
    }

    /// The account with the lowest rank runs next.
    pub fn rank(&self, account: &Account) -> impl Ord + use<> {
        let is_mid_turn = self.current.as_ref().is_some_and(|(current, used)| current == account && *used < TURN);
        (!is_mid_turn, self.owners.get(&account.owner).copied(), self.sweeps.get(account).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owners_get_equal_time_whatever_their_sweeps_and_cases_and_a_latecomer_gets_no_more() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let account = |(owner, sweep): (&str, &str)| Account { owner: owner.into(), sweep: sweep.into() };
            let accounts = [("a", "1"), ("a", "2"), ("a", "3"), ("b", "4")].map(account);
            let case_times = [(); 4].map(|()| Duration::from_millis(random.u64(1..2000)));
            let (mut fair_share, mut used) = (FairShare::default(), [0.0; 4]);
            for present in [3, 4] {
                used = [0.0; 4];
                accounts[..present].iter().for_each(|account| fair_share.open(account));
                while used.iter().sum::<f64>() < 600.0 {
                    let next = (0..present).min_by_key(|&index| fair_share.rank(&accounts[index])).unwrap();
                    fair_share.charge(&accounts[next], case_times[next]);
                    used[next] += case_times[next].as_secs_f64();
                }
            }
            let fair = [100.0, 100.0, 100.0, 300.0];
            assert!(used.iter().zip(fair).all(|(used, fair)| (used - fair).abs() < 5.0), "seed {seed}: {used:?}");
        }
    }
}
