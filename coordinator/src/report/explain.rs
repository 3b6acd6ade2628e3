//! `coordinator explain`: one case beside its shape's winner, and what the figures say of the difference.

use hipsweep_kernels::model::instruction_mix::InstructionMix;
use hipsweep_kernels::model::resources::OccupancyLimit;
use hipsweep_kernels::model::settings::Cache;
use itertools::{Itertools, chain};

use super::full_name;
use super::table::{TextTable, fitted_lines, heading};
use super::usage::{self, limit_name, percent, roofline_shares};
use super::words::{figure, time};
use crate::record::{Case, JoinedDevice, counted, word};

/// A figure is named as a cause only if the slower case's is worse by this factor.
const TELLING: f64 = 1.25;
const NEAR_THE_ROOF: f64 = 0.8;

pub struct Compared<'a> {
    /// What the sentences call the case.
    pub title: &'static str,
    pub case: &'a Case,
    pub device: Option<&'a JoinedDevice>,
    pub mix: Option<InstructionMix>,
}

impl Compared<'_> {
    fn figures(&self) -> Vec<(String, Option<String>)> {
        let Self { case, device, mix, .. } = self;
        let round = case.latest().filter(|_| case.device().is_some()).map(|latest| word(latest.round));
        let result = [
            ("status", Some(word(case.status()) + case.unchecked_reason().map_or("", |_| ", NOT CHECKED"))),
            ("time", case.estimate().map(|estimate| time(estimate.median))),
            ("round", round.zip(case.device()).map(|(round, device)| format!("{round} on {device}"))),
            ("GB/s", case.gbps().map(figure)),
            ("TFLOP/s", case.tflops().map(figure)),
        ];
        let launch = usage::of_launch(case, device.map(|joined| joined.ceilings).unwrap_or_default());
        let total = mix.as_ref().map(usage::instruction_total);
        let kinds = mix
            .unwrap_or_default()
            .by_kind()
            .map(|(kind, count)| (format!("  {kind}"), mix.map(|_| count.to_string())));
        let named = chain!(result, usage::of_build(&case.resources()), launch, [("instructions", total)]);
        named.map(|(title, figure)| (title.into(), figure)).chain(kinds).collect()
    }

    fn idle_units(&self) -> Option<u64> {
        Some(u64::from(self.device?.device.compute_units).saturating_sub(self.case.resources().blocks?))
    }

    /// The main loop's other instructions for each matrix instruction.
    fn overhead(&self) -> Option<f64> {
        let mix = self.mix.filter(|mix| mix.has_loop && mix.matrix > 0)?;
        Some(mix.total() as f64 / f64::from(mix.matrix) - 1.0)
    }

    fn bounds(&self) -> impl Iterator<Item = String> {
        let (ceilings, title) =
            (self.device.map(|joined| joined.ceilings).unwrap_or_default(), capitalised(self.title));
        let is_cold = self.case.measurement().and_then(|timed| timed.known_cache()) == Some(Cache::Cold);
        let of_copy = roofline_shares(self.case, ceilings)[0].filter(|share| is_cold && *share >= NEAR_THE_ROOF);
        let gap = ceilings
            .launch_gap_us
            .filter(|gap| self.case.estimate().is_some_and(|own| (*gap..3.0 * gap).contains(&own.median)));
        chain!(
            of_copy.map(|share| format!(
                "{title} moves data at {} of a copy's rate, so only moving less would gain much.",
                percent(share)
            )),
            gap.map(|gap| format!(
                "{title} is so short that the {} between two launches is a large part of its time.",
                time(gap)
            )),
        )
    }
}

fn capitalised(title: &str) -> String {
    title[..1].to_uppercase() + &title[1..]
}

/// The figures in which the slower case is clearly the worse.
fn causes(slow: &Compared<'_>, fast: &Compared<'_>) -> Vec<String> {
    let (own, theirs, other) = (slow.case.resources(), fast.case.resources(), fast.title);
    let spills = own.spills.zip(theirs.spills).filter(|(own, theirs)| f64::from(*own) > TELLING * f64::from(*theirs));
    let idle = slow.idle_units().zip(fast.idle_units()).filter(|(own, theirs)| *own as f64 > TELLING * *theirs as f64);
    let places = own
        .resident_blocks
        .zip(slow.device)
        .map(|(blocks, joined)| u64::from(blocks) * u64::from(joined.device.compute_units));
    // A grid that fits the device at once is held back by neither its occupancy nor a last round.
    let needs_rounds = places.is_some() && own.blocks > places;
    let lower = |own: Option<f64>, theirs: Option<f64>| {
        own.zip(theirs).filter(|(own, theirs)| needs_rounds && TELLING * own < *theirs)
    };
    let limit = own.occupancy_limit.filter(|limit| *limit != OccupancyLimit::Waves).map_or("block size", limit_name);
    let overhead = slow.overhead().zip(fast.overhead()).filter(|(own, theirs)| *own > TELLING * theirs);
    let has_matrix = |side: &Compared<'_>| side.mix.map(|mix| mix.matrix > 0);
    chain!(
        spills.map(|(own, theirs)| format!(
            "It spills {}, against {theirs} in {other}.",
            counted(own as usize, "register")
        )),
        idle.map(|(own, theirs)| format!(
            "Its grid leaves {} idle, against {theirs} for {other}.",
            counted(own as usize, "compute unit")
        )),
        lower(own.occupancy, theirs.occupancy).map(|(own, theirs)| format!(
            "Its occupancy is {}, limited by its {limit}, against {}, so it has fewer waves to hide latency with.",
            percent(own),
            percent(theirs)
        )),
        lower(own.grid_fill, theirs.grid_fill).map(|(own, theirs)| format!(
            "Its last round of blocks is part empty, so its grid fills {} of the device, against {}.",
            percent(own),
            percent(theirs)
        )),
        overhead.map(|(own, theirs)| format!(
            "Its main loop has {own:.1} other instructions for each matrix instruction, against {theirs:.1}."
        )),
        ((has_matrix(slow), has_matrix(fast)) == (Some(false), Some(true)))
            .then(|| format!("Its main loop has no matrix instructions, unlike that of {other}.")),
    )
    .collect()
}

fn difference(one: &Compared<'_>, other: &Compared<'_>) -> Vec<String> {
    let (slow, fast) = if one.case.is_best() { (other, one) } else { (one, other) };
    let Some((slower, faster)) = slow.case.estimate().zip(fast.case.estimate()) else { return Vec::new() };
    let (title, ratio) = (capitalised(slow.title), slower.median / faster.median);
    if slow.case.device() != fast.case.device() && ratio < TELLING {
        return vec!["The two ran on different devices, and their times are too close to be compared.".into()];
    } else if slow.case.is_tied || (slower.low <= faster.high && faster.low <= slower.high) {
        return vec![format!("{title} cannot be told apart from {}.", fast.title)];
    }
    let (mut sentences, causes) =
        (vec![format!("{title} takes {ratio:.2} times as long as {}.", fast.title)], causes(slow, fast));
    if ratio > 1.0 {
        sentences.extend(
            causes
                .is_empty()
                .then(|| "These figures do not show why; `coordinator replay` runs it under a profiler.".into()),
        );
        sentences.extend(causes);
    }
    sentences
}

/// `sides` has the case, and then its rival if it has one.
pub fn write(sides: &[Compared<'_>], width: usize) -> String {
    let Some(first) = sides.first() else { return String::new() };
    let all_params = sides.iter().flat_map(|side| side.case.variant.params.keys()).unique();
    let params = all_params.map(|key| {
        (
            key.to_owned(),
            sides.iter().map(|side| side.case.variant.params.get(key).map(ToString::to_string)).collect_vec(),
        )
    });
    let params = params.filter(|(_, values)| !values.iter().all_equal());
    let figures = sides.iter().map(Compared::figures).collect_vec();
    let figures = figures[0]
        .iter()
        .enumerate()
        .map(|(row, (title, _))| (title.clone(), figures.iter().map(|side| side[row].1.clone()).collect_vec()));
    let says_something = |(title, values): &(String, Vec<Option<String>>)| {
        values.iter().flatten().any(|value| value != "0" || !title.starts_with(' '))
    };
    let rows = params
        .chain(figures)
        .filter(says_something)
        .map(|(title, values)| chain!([title], values.into_iter().map(Option::unwrap_or_default)).collect());
    let titles = chain!([String::new()], sides.iter().map(|side| format!(">{}", side.title)));
    let names = sides.iter().map(|side| format!("{}: {}", side.title, full_name(side.case).replace('\n', " ")));
    let failure =
        first.case.failure().map(|failure| format!("{} has no time: {}", capitalised(first.title), failure.reason));
    let sentences =
        chain!(failure, sides.get(1).map(|other| difference(first, other)).unwrap_or_default(), first.bounds());
    let parts = [
        chain!([heading(first.case)], names).join("\n"),
        TextTable::from_rows(titles, rows).within(width),
        { sentences }.join("\n"),
    ];
    fitted_lines(&parts.into_iter().filter(|part| !part.is_empty()).join("\n\n"), width)
}
