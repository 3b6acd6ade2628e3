//! Reads back what is needed to resume a sweep.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::outcome::{Failure, Outcome};
use hipsweep_kernels::model::settings::Settings;

use itertools::Itertools;
use rusqlite::{Row, params};

use super::columns::WordColumn;
use super::rows::{self, BENCHES, StoredRow, from_json, from_word};
use super::trials::TrialRow;
use super::{Store, SweepKey};
use crate::plan::{
    ContestPlan, EncodedMessage, Entries, Lane, OneCase, Plan, PlanEntry, PlannedBench, Shipment, Submission,
    decode_space,
};
use crate::record::{DeviceId, JoinedDevice, Opinion, RecoveredCase, RecoveredResult};
use crate::stats::Heat;

pub struct Recovered {
    pub submission: Submission,
    /// The lanes, or `None` if the sweep never started.
    pub lanes: Option<Vec<Lane>>,
    pub devices: Vec<JoinedDevice>,
    pub elapsed: Duration,
}

impl Store {
    pub fn recover(&self, key: &SweepKey) -> Result<Recovered> {
        self.require_whole(key)?;
        let (benches, devices) = (self.rows(BENCHES, [key.number], |row| self.bench(row))?, self.devices(key)?);
        let lanes: Option<Vec<Lane>> = self.sweep_row(key, |row| from_json(row, "lanes"))?;

        let seconds = |row: &Row<'_>, column| {
            Ok::<_, anyhow::Error>(
                row.get::<_, Option<f64>>(column)?
                    .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
            )
        };
        let (name, settings, label, placement, origin, elapsed) = self.sweep_row(key, |row| {
            let cache = row.get::<_, Option<String>>("cache")?.map(|_| from_word(row, "cache")).transpose()?;
            let (timeout, samples, gated) = (seconds(row, "timeout_seconds")?, row.get("samples")?, row.get("gated")?);
            let placement = from_json::<Option<_>>(row, "placement")?.unwrap_or_default();
            let settings = Settings {
                timeout,
                samples,
                cache,
                gated,
                stops_early: row.get("stops_early")?,
                audit: from_word(row, "audit")?,
                audit_seed: row.get("audit_seed")?,
                is_decisive: false,
            };
            let elapsed = seconds(row, "elapsed_seconds")?;
            Ok((row.get("name")?, settings, row.get("label")?, placement, rows::origin(row)?, elapsed))
        })?;
        let search = self.search(key.number)?.map(|stored| stored.terms);
        let plan = if search.is_some() {
            Plan::new(name, benches)?
        } else {
            let (entries, contests) =
                self.layout(key, &benches, lanes.as_ref().map_or(1, Vec::len)).with_context(|| self.cannot_read())?;
            Plan { name, benches, entries: Entries::Listed(entries), contests: contests.into() }
        };
        let submission = Submission {
            plan,
            settings,
            label,
            placement,
            origin,
            terms: Default::default(),
            build_only: false,
            search,
        };
        Ok(Recovered { submission, lanes, devices, elapsed: elapsed.unwrap_or_default() })
    }

    /// Reads all that it takes to run one case elsewhere.
    pub fn stored_case(&self, sweep: Option<&str>, case: &OneCase) -> Result<EncodedMessage> {
        let key = self.find(sweep)?;
        self.require_whole(&key)?;
        let found = self.rows(BENCHES, [key.number], |row| {
            let rows::StoredBench { name, shapes, variants } = self.stored_bench(row)?;
            case.find(&name, &variants, &shapes)
                .map(|(variant, shape)| Ok(self.bench(row)?.stored_case(variant, shape)))
                .transpose()
        })?;
        Ok(found
            .into_iter()
            .flatten()
            .next()
            .ok_or_else(|| Place::whole("--case").error("the sweep has no such case"))?)
    }

    fn bench(&self, row: &Row<'_>) -> Result<PlannedBench> {
        let (rows::StoredBench { name, shapes, variants }, sources) = (self.stored_bench(row)?, rows::sources(row)?);
        let files = sources.files.into_iter().map(|(path, hash)| Ok((path, self.blob(&hash)?)));
        let StoredRow(reference_params) = from_json(row, "reference_params")?;
        let shipment = Shipment {
            manifest: sources.manifest,
            files: files.collect::<Result<_>>()?,
            reference_params,
            library: sources.library,
        };
        let place = Place::whole(sources.name);
        let space = row.get_ref("space")?.as_str_or_null()?.map(|json| decode_space(json, &place)).transpose()?;
        Ok(PlannedBench { place, space, is_base: row.get("is_base")?, name, shipment, shapes, variants })
    }

    /// Rebuilds the plan's layout from the first lane's stored cases, since another release might arrange the same
    /// benches in another order.
    fn layout(
        &self,
        key: &SweepKey,
        benches: &[PlannedBench],
        lanes: usize,
    ) -> Result<(Vec<PlanEntry>, Vec<ContestPlan>)> {
        let mut query = self.connection.prepare(
            "SELECT number, contest, bench, shape, variant, base FROM cases
             WHERE sweep = ?1 AND number * ?2 <= (SELECT max(number) FROM cases WHERE sweep = ?1) ORDER BY number",
        )?;
        let (mut rows, mut entries, mut contests) = (query.query(params![key.number, lanes])?, Vec::new(), Vec::new());
        while let Some(row) = rows.next()? {
            let (number, contest, bench, shape, variant, base): (usize, usize, usize, usize, usize, Option<usize>) =
                row.try_into()?;
            let found = benches.get(bench).filter(|found| shape < found.shapes.len());
            let is_yardstick =
                found.and_then(|found| found.variants.get(variant)).context("a case has no bench")?.is_yardstick;
            ensure!(number == entries.len(), "a case is missing");
            entries.push(PlanEntry { bench, shape, variant });
            if contest == contests.len() {
                contests.push(ContestPlan { singles: number..number, pairs: Vec::new(), yardstick: None });
            }
            let ContestPlan { singles, pairs, yardstick } = contests.last_mut().context("a case has no contest")?;
            match (base, pairs.last_mut()) {
                _ if is_yardstick => *yardstick = Some(number),
                (Some(base), Some(pair)) if pair.start == base => pair.end = number + 1,
                (Some(base), _) => {
                    ensure!(base + 1 == number && base >= singles.start, "a case is parted from its base");
                    singles.end = singles.end.min(base);
                    pairs.push(base..number + 1);
                }
                (None, None) => singles.end = number + 1,
                // This case is the base of the next pair.
                (None, Some(_)) => {}
            }
        }
        Ok((entries, contests))
    }

    /// Calls `each` with the stored cases of every contest that has a result or a strike, or with all of a search's.
    pub fn replay(
        &self,
        key: &SweepKey,
        devices: &HashMap<String, DeviceId>,
        mut each: impl FnMut(&mut [RecoveredCase]),
    ) -> Result<()> {
        let mut replay = || {
            let mut query = self.connection.prepare(&format!(
                "SELECT contest, cases.number, best, opinion, race, stage, strikes, device, base, {}
                 FROM cases LEFT JOIN results USING (sweep, number) LEFT JOIN racers USING (sweep, number)
                 LEFT JOIN strikes USING (sweep, number)
                 LEFT JOIN trials ON id = iif((SELECT status FROM trials WHERE id = trial) = 'pass', heat, trial)
                 WHERE cases.sweep = ?1 AND (coalesce(trial, strikes) IS NOT NULL OR ?1 IN (SELECT sweep FROM searches)) ORDER BY cases.number",
                TrialRow::selected()
            ))?;
            let rows = query
                .query_and_then([key.number], |row| anyhow::Ok((row.get::<_, usize>(0)?, recovered(row, devices)?)))?;
            rows.process_results(|rows| {
                for (_, contest) in &rows.chunk_by(|(contest, _)| *contest) {
                    each(&mut contest.map(|(_, recovered)| recovered).collect_vec());
                }
            })
        };
        replay().with_context(|| self.cannot_read())
    }
}

/// A case that has passed every round so far is restored with its heat, since its rivals may have run only heats.
fn recovered(row: &Row<'_>, devices: &HashMap<String, DeviceId>) -> Result<RecoveredCase> {
    let result = row.get_ref(7)?.as_str_or_null()?.map(|device| {
        let opinion = row.get::<_, Option<WordColumn<Opinion>>>(3)?;
        let is_triaged = opinion.is_some_and(|opinion| opinion.0 != Opinion::PassedElsewhere);
        let result = match TrialRow::result(row, 9)?.outcome {
            Outcome::Pass(timed) => RecoveredResult::Passed { heat: Heat::of(&timed), is_best: row.get(2)? },
            Outcome::Failed(Failure { kind, never_ran, .. }) => RecoveredResult::Failed { kind, never_ran, is_triaged },
            Outcome::Built => bail!("a pass has no times"),
        };
        Ok((*devices.get(device).context("a result has no device")?, result))
    });
    let racer = row.get::<_, Option<usize>>(4)?.map(|race| anyhow::Ok((race, from_word(row, "stage")?)));
    let strikes = row.get::<_, Option<u32>>(6)?.unwrap_or(0);
    Ok(RecoveredCase {
        case: row.get(1)?,
        base: row.get(8)?,
        result: result.transpose()?,
        racer: racer.transpose()?,
        strikes,
    })
}
