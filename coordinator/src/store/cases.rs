//! Reads a sweep's cases back, a page at a time.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use hipsweep_kernels::model::samples::Estimate;
use hipsweep_kernels::model::value::Shape;
use itertools::Itertools;
use rusqlite::types::ValueRef;

use super::Store;
use super::rows::StoredBench;
use super::{columns::JsonColumn, columns::WordColumn, trials::TrialRow};
use crate::record::{Base, interned};
use crate::record::{Case, ContestList, Contests, Progress, StoredResult, TaggedShape, split_into_parts};

/// Where the columns of a case's trial begin in the query of `cases_where`.
const FIRST_OF_TRIAL: usize = 14;

fn cases_where(condition: &str) -> String {
    format!(
        "SELECT cases.number, base, contest, bench, variant, shape, model, device, round, best, speedup, share,
             second_opinion, seconds, {}
         FROM cases LEFT JOIN results USING (sweep, number) LEFT JOIN trials ON id = trial
         WHERE cases.sweep = ? AND {condition}",
        TrialRow::selected()
    )
}

pub(super) struct StoredCases {
    pub store: Store,
    pub sweep: i64,
    pub benches: Vec<StoredBench>,
    /// Each lane's device under `--each-device`, and the number of cases in a lane.
    pub lanes: (Vec<Option<Arc<str>>>, usize),
}

/// A case's number, its base's number, and the case itself.
type Numbered = (usize, Option<usize>, Case);

impl ContestList for StoredCases {
    fn read(&self) -> Contests<'_> {
        let (mut next, mut names) = (Some(0), HashSet::new());
        let query = cases_where("cases.number >= ? ORDER BY cases.number LIMIT 4096");
        let pages = std::iter::from_fn(move || {
            let page = self.store.rows(&query, (self.sweep, next?), |row| self.case(row, &mut names));
            let page = page.and_then(|page| self.store.require_still_stored(self.sweep).map(|()| page));
            next = page.as_ref().ok().and_then(|page| page.last()).map(|(number, ..)| number + 1);
            Some(page.map_err(|why| io::Error::other(format!("{why:#}"))))
        });
        let contests = pages.flatten_ok().peekable().batching(|cases| {
            Some(cases.next()?.and_then(|first: Numbered| {
                let contest = first.2.contest;
                // An error is taken too, or half a contest would be shown before it.
                let rest =
                    cases.peeking_take_while(|case| case.as_ref().map_or(true, |case| case.2.contest == contest));
                Ok(split_into_parts(paired(std::iter::once(Ok(first)).chain(rest).try_collect()?)))
            }))
        });
        Box::new(contests.flatten_ok())
    }

    fn visit_shapes(&self, visit: &mut dyn FnMut(&str, &Shape)) -> io::Result<()> {
        self.benches.iter().for_each(|bench| bench.shapes.iter().for_each(|one| visit(&bench.name.group, &one.shape)));
        Ok(())
    }
}

fn paired(contest: Vec<Numbered>) -> Vec<Case> {
    let bases: HashSet<usize> = contest.iter().filter_map(|(_, base, _)| *base).collect();
    let base = |number, case: &Case| {
        Some(Arc::new(Base { number, name: case.name.clone(), timing: case.measurement()?.into(), is_part: false }))
    };
    let passed = contest.iter().filter(|(number, ..)| bases.contains(number));
    let passed: HashMap<_, _> = passed.filter_map(|(number, _, case)| Some((*number, base(*number, case)?))).collect();
    contest
        .into_iter()
        .map(|(_, base, case)| Case { base: base.and_then(|base| passed.get(&base).cloned()), ..case })
        .collect()
}

impl StoredCases {
    /// Reads the cases of one variant on one shape, on every model.
    pub fn of_entry(&self, bench: usize, variant: usize, shape: usize) -> Result<Vec<Case>> {
        let (query, mut names) = (cases_where("bench = ? AND variant = ? AND shape = ?"), HashSet::new());
        let read = |row: &rusqlite::Row<'_>| self.case(row, &mut names);
        let cases = self.store.rows(&query, (self.sweep, bench, variant, shape), read)?;
        Ok(cases.into_iter().flat_map(|(.., case)| split_into_parts(vec![case])).flatten().collect())
    }

    /// `names` lets all cases share one copy of each model's and device's name.
    fn case(&self, row: &rusqlite::Row<'_>, names: &mut HashSet<Arc<str>>) -> Result<Numbered> {
        let (number, base, contest, bench, variant, shape): (_, _, _, usize, usize, usize) = row.try_into()?;
        let bench = self.benches.get(bench).context("a case has no bench")?;
        let variant = bench.variants.get(variant).context("a case has no variant")?.clone();
        let mut shape = bench.shapes.get(shape).context("a case has no shape")?.clone();
        let [model, device] = [row.get_ref(6)?.as_str_or_null()?, row.get_ref(7)?.as_str_or_null()?]
            .map(|name| name.filter(|name| !name.is_empty()).map(|name| interned::<str>(names, name)));
        let progress = match device {
            None if row.get_ref(8)? == ValueRef::Null => Progress::Pending,
            None => bail!("a result is missing"),
            device => {
                let latest = Box::new(latest(row)?);
                for (key, value) in latest.result.facts.tags.iter() {
                    Arc::<TaggedShape>::make_mut(&mut shape).tags.set(key, value.clone());
                }
                Progress::Decided { device, latest }
            }
        };
        let case = Case::new(contest, bench.name.clone(), variant, shape, model, progress);
        let only_on = usize::checked_div(number, self.lanes.1).and_then(|lane| self.lanes.0.get(lane)?.clone());
        Ok((number, base, Case { number: Some(number), only_on, seconds_in: row.get(13)?, ..case }))
    }
}

fn latest(row: &rusqlite::Row<'_>) -> Result<StoredResult> {
    let speedup = row.get::<_, Option<JsonColumn<[f64; 3]>>>(10)?;
    Ok(StoredResult {
        round: row.get::<_, WordColumn<_>>(8)?.0,
        best: row.get(9)?,
        speedup: speedup.map(|JsonColumn([low, median, high])| Estimate { low, median, high }),
        share: row.get(11)?,
        second_opinion: row.get(12)?,
        result: TrialRow::result(row, FIRST_OF_TRIAL)?,
    })
}

#[cfg(test)]
impl Store {
    /// Returns the store too, since a report would keep the connection and a store in memory has only one.
    pub fn read_cases(self, key: &super::SweepKey) -> (Self, Vec<Case>) {
        let benches = self.rows(super::rows::BENCHES, [key.number], |row| self.stored_bench(row)).unwrap();
        let stored = StoredCases { store: self, sweep: key.number, benches, lanes: Default::default() };
        let cases = stored.read().flatten_ok().try_collect().unwrap();
        (stored.store, cases)
    }
}
