//! Reads a sweep's cases back, a page at a time.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use hipsweep_kernels::model::outcome::{CaseResult, Check, Conditions, Facts, Measurement, Outcome, Transcript};
use hipsweep_kernels::model::samples::Estimate;
use hipsweep_proto::convert::decode_parts;
use itertools::Itertools;
use rusqlite::types::FromSql;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use super::Store;
use super::rows::Bench;
use crate::record::rows::parse_row;
use crate::record::{Case, ContestList, Contests, Progress, Status, TaggedShape, Verdict, split_into_parts};

const CASES: &str = "
    SELECT number, base, contest, bench, variant, shape, model, device,
        status, reason, samples_us, launches_per_sample, method, cache, noisy, stopped_early, probe_us, max_error,
        clock_mhz, memory_clock_mhz, temperature_c, power_w, throttled, shared,
        flops, bytes, resources, fingerprint, command, output, tags, parts,
        round, best, speedup, share, second_opinion
    FROM cases LEFT JOIN results USING (sweep, number) WHERE sweep = ?";

/// Where in `CASES` the columns of a result's facts begin.
const FACTS: usize = 24;

pub(super) struct StoredCases {
    pub store: Store,
    pub sweep: i64,
    pub benches: Vec<Bench>,
    /// Each lane's only device, and how many cases a lane has.
    pub lanes: (Vec<Option<Arc<str>>>, usize),
}

/// A row's columns, taken in order. Finding each by its name would take longer than all else that a report does.
struct Columns<'a> {
    row: &'a rusqlite::Row<'a>,
    taken: usize,
}

impl<'a> Columns<'a> {
    fn get<T: FromSql>(&mut self) -> Result<T> {
        self.taken += 1;
        Ok(self.row.get(self.taken - 1)?)
    }

    fn text(&mut self) -> Result<Option<&'a str>> {
        self.taken += 1;
        Ok(self.row.get_ref(self.taken - 1)?.as_str_or_null()?)
    }

    fn word<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(T::deserialize(StrDeserializer::<serde_json::Error>::new(self.text()?.unwrap_or_default()))?)
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_str(self.text()?.unwrap_or("null"))?)
    }
}

/// A case with its number and its base's.
type Numbered = (usize, Option<usize>, Case);

impl ContestList for StoredCases {
    fn read(&self) -> Contests<'_> {
        let (mut next, mut names) = (Some(0), HashSet::new());
        let query = format!("{CASES} AND number >= ? ORDER BY number LIMIT 4096");
        let pages = std::iter::from_fn(move || {
            let page =
                self.store.rows(&query, (self.sweep, next?), |row| self.case(Columns { row, taken: 0 }, &mut names));
            next = page.as_ref().ok().and_then(|page| page.last()).map(|(number, ..)| number + 1);
            Some(page.map_err(|why| io::Error::other(format!("{why:#}"))))
        });
        let contests = pages.flatten_ok().peekable().batching(|cases| {
            Some(cases.next()?.map(|first: Numbered| {
                let contest = first.2.contest;
                let rest = cases.peeking_take_while(|case| case.as_ref().is_ok_and(|case| case.2.contest == contest));
                split_into_parts(paired(std::iter::once(first).chain(rest.flatten()).collect()))
            }))
        });
        Box::new(contests.flatten_ok())
    }
}

fn paired(contest: Vec<Numbered>) -> Vec<Case> {
    let bases: HashSet<usize> = contest.iter().filter_map(|(_, base, _)| *base).collect();
    let passed = contest.iter().filter(|(number, _, case)| bases.contains(number) && case.measurement().is_some());
    let names: HashMap<_, _> = passed.map(|(number, _, case)| (*number, case.name.clone())).collect();
    contest
        .into_iter()
        .map(|(_, base, case)| Case { base: base.and_then(|base| names.get(&base).cloned()), ..case })
        .collect()
}

impl StoredCases {
    /// One variant on one shape, on every model.
    pub fn of_entry(&self, bench: usize, variant: usize, shape: usize) -> Result<Vec<Case>> {
        let (query, mut names) = (format!("{CASES} AND bench = ? AND variant = ? AND shape = ?"), HashSet::new());
        let read = |row: &rusqlite::Row<'_>| self.case(Columns { row, taken: 0 }, &mut names);
        let cases = self.store.rows(&query, (self.sweep, bench, variant, shape), read)?;
        Ok(cases.into_iter().flat_map(|(.., case)| split_into_parts(vec![case])).flatten().collect())
    }

    /// `names` lets all cases share one copy of each model's and device's name.
    fn case(&self, mut row: Columns<'_>, names: &mut HashSet<Arc<str>>) -> Result<Numbered> {
        let (number, base, contest) = (row.get()?, row.get()?, row.get()?);
        let bench = self.benches.get(row.get::<usize>()?).context("a case has no bench")?;
        let variant = bench.variants.get(row.get::<usize>()?).context("a case has no variant")?.clone();
        let mut shape = bench.shapes.get(row.get::<usize>()?).context("a case has no shape")?.clone();
        let [model, device] = [row.text()?, row.text()?].map(|name| {
            let name = name.filter(|name| !name.is_empty())?;
            Some(names.get(name).cloned().unwrap_or_else(|| {
                let new = Arc::<str>::from(name);
                names.insert(new.clone());
                new
            }))
        });
        let progress = match device {
            None => Progress::Pending,
            device => {
                let verdict = Box::new(verdict(row)?);
                for (key, value) in verdict.result.facts.tags.iter() {
                    Arc::<TaggedShape>::make_mut(&mut shape).tags.set(key, value.clone());
                }
                Progress::Decided { device, verdict }
            }
        };
        let case = Case::new(contest, bench.name.clone(), variant, shape, model, progress);
        let only_on = usize::checked_div(number, self.lanes.1).and_then(|lane| self.lanes.0.get(lane)?.clone());
        Ok((number, base, Case { number: Some(number), only_on, ..case }))
    }
}

fn outcome(row: &mut Columns<'_>) -> Result<Outcome> {
    let (status, reason) = (row.word::<Status>()?, row.text()?.unwrap_or_default());
    Ok(match status.failure_kind() {
        Some(kind) => Outcome::Failed(kind.because(reason)),
        None if status == Status::Built => Outcome::Built,
        None => Outcome::Pass(Measurement {
            samples: row.json()?,
            launches_per_sample: row.get()?,
            method: row.word()?,
            cache: row.word()?,
            noisy: row.get()?,
            stopped_early: row.get()?,
            probe_microseconds: row.get()?,
            check: match row.get()? {
                Some(max_error) => Check::Passed { max_error },
                None if reason.is_empty() => Check::Reported,
                None => Check::Unchecked { reason: reason.into() },
            },
            conditions: Conditions {
                clock_mhz: row.get()?,
                memory_clock_mhz: row.get()?,
                temperature_c: row.get()?,
                power_w: row.get()?,
                throttled: row.get()?,
                shared: row.get()?,
            },
        }),
    })
}

fn verdict(mut row: Columns<'_>) -> Result<Verdict> {
    let outcome = outcome(&mut row)?;
    row.taken = FACTS;
    let facts = Facts {
        flops: row.get()?,
        bytes: row.get()?,
        resources: row.json()?,
        fingerprint: row.get()?,
        transcript: Option::zip(row.get()?, row.get()?)
            .map(|(command, output)| Box::new(Transcript { command, output })),
        tags: parse_row(row.json()?).unwrap_or_default(),
        parts: decode_parts(&row.get::<Option<Vec<u8>>>()?.unwrap_or_default())?,
    };
    Ok(Verdict {
        result: CaseResult { outcome, facts },
        round: row.word()?,
        best: row.get()?,
        speedup: row.json::<Option<[f64; 3]>>()?.map(|[low, median, high]| Estimate { low, median, high }),
        share: row.get()?,
        second_opinion: row.get()?,
    })
}
