//! Groups a plan's entries into contests, and pairs variants with their base.

use std::collections::HashMap;

use hipsweep_kernels::model::error::Result;
use hipsweep_kernels::model::value::Row;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{ContestPlan, Entries, PlanEntry, PlannedBench};

/// Returns the entries, ordered contest by contest, and the contests that index into them.
pub fn arrange(benches: &[PlannedBench]) -> Result<(Entries, Vec<ContestPlan>)> {
    let mut by_contest: IndexMap<(&str, Row), Vec<(usize, usize)>> = IndexMap::new();
    for (index, bench) in
        benches.iter().enumerate().filter(|(_, bench)| !bench.variants.is_empty() || bench.space.is_some())
    {
        for (shape, tagged) in bench.shapes.iter().enumerate() {
            by_contest.entry((&bench.name.group, tagged.shape.identity())).or_default().push((index, shape));
        }
    }
    if benches.iter().any(|bench| bench.space.is_some()) {
        by_contest.values().try_for_each(|members| check_searched(benches, members))?;
        return Ok(Entries::reserve(benches, by_contest.values()));
    }
    let (mut entries, mut contests) = (Vec::new(), Vec::new());
    for members in by_contest.values() {
        let is_yardstick = |entry: &PlanEntry| benches[entry.bench].variants[entry.variant].is_yardstick;
        let (mut yardsticks, rivals): (Vec<_>, _) =
            distinct_entries(benches, members)?.into_iter().partition(is_yardstick);
        yardsticks.truncate(1);
        let (singles, pairs) = pair_up(benches, rivals)?;
        let mut append = |run: Vec<PlanEntry>| {
            let start = entries.len();
            entries.extend(run);
            start..entries.len()
        };
        let (singles, pairs) = (append(singles), pairs.into_iter().map(&mut append).collect());
        contests.push(ContestPlan { singles, pairs, yardstick: append(yardsticks).next() });
    }
    let paired =
        contests.iter().flat_map(|contest| &contest.pairs).map(|pair| &benches[entries[pair.start].bench].name.group);
    let paired = paired.dedup().collect_vec();
    if let Some(base) =
        benches.iter().find(|bench| bench.is_base && !bench.variants.is_empty() && !paired.contains(&&bench.name.group))
    {
        let needs =
            format!("no other bench of the group `{}` has one of its variants on one of its shapes", base.name.group);
        return Err(base.place.error(format!("the base `{}` pairs with nothing: {needs}", base.name.bench)));
    }
    Ok((Entries::Listed(entries), contests))
}

/// Each bench of a search chooses by itself, so two that share a name could run one case twice. A base chooses
/// nothing, and only follows its rivals.
fn check_searched(benches: &[PlannedBench], members: &[(usize, usize)]) -> Result<()> {
    let members = || members.iter().map(|(bench, shape)| (&benches[*bench], &benches[*bench].shapes[*shape].shape));
    if let Some((bench, shape)) = members().duplicates_by(|(bench, _)| &bench.name.bench).next() {
        let advice = "in a search, give each its own `name`, or put their params in one list";
        return Err(bench.place.error(format!("two benches named `{}` run on {shape}; {advice}", bench.name.bench)));
    }
    match members().filter(|(bench, _)| bench.is_base).collect_vec()[..] {
        [_, (second, _), ..] => {
            Err(second.place.error(format!("the group `{}` has a base already", second.name.group)))
        }
        [(base, shape)] if members().count() == 1 => {
            Err(base.place.error(format!("in a search, the base `{}` pairs with nothing on {shape}", base.name.bench)))
        }
        _ => Ok(()),
    }
}

/// A case that two benches both ask for runs once. Two different cases cannot share an identity.
fn distinct_entries(benches: &[PlannedBench], members: &[(usize, usize)]) -> Result<Vec<PlanEntry>> {
    let all = members.iter().flat_map(|&(bench, shape)| {
        (0..benches[bench].variants.len()).map(move |variant| PlanEntry { bench, shape, variant })
    });
    if members.len() == 1 {
        return Ok(all.collect());
    }
    let content = |entry: PlanEntry| {
        let bench = &benches[entry.bench];
        let files = bench.shipment.files.values().map(|blob| &blob.hash).collect_vec();
        (files, bench.is_base, &bench.shipment.library, bench.variants[entry.variant].params.identity())
    };
    let mut by_identity: IndexMap<(&str, &str), PlanEntry> = IndexMap::new();
    for entry in all {
        let bench = &benches[entry.bench];
        let first = *by_identity.entry((&bench.name.bench, &bench.variants[entry.variant].name)).or_insert(entry);
        if first != entry && content(first) != content(entry) {
            let (name, other) = (&bench.name.bench, &benches[first.bench].place);
            return Err(bench
                .place
                .error(format!("the bench at {other} is named `{name}` too; give one another `name`")));
        }
    }
    Ok(by_identity.into_values().collect())
}

/// Splits the entries into singles and pairs. A variant equals one of the base's if they agree on every param that both
/// have. If several of the base's match, the first is taken.
fn pair_up(benches: &[PlannedBench], entries: Vec<PlanEntry>) -> Result<(Vec<PlanEntry>, Vec<Vec<PlanEntry>>)> {
    let (bases, others): (Vec<PlanEntry>, Vec<PlanEntry>) =
        entries.into_iter().partition(|entry| benches[entry.bench].is_base);
    if let Some((_, second)) =
        bases.iter().map(|entry| &benches[entry.bench]).unique_by(|bench| &bench.name.bench).next_tuple()
    {
        return Err(second.place.error(format!("the group `{}` has a base already", second.name.group)));
    }
    let params = |entry: &PlanEntry| &benches[entry.bench].variants[entry.variant].params;
    let [mut base_keys, other_keys] =
        [&bases, &others].map(|side| side.iter().flat_map(|entry| params(entry).keys()).unique().collect_vec());
    base_keys.retain(|key| other_keys.contains(key));
    let as_base_sees = |entry: &PlanEntry| {
        Row(params(entry).0.iter().filter(|(key, _)| base_keys.contains(&key.as_str())).cloned().collect()).identity()
    };
    let positions: HashMap<Row, usize> =
        bases.iter().map(as_base_sees).enumerate().rev().map(|(position, row)| (row, position)).collect();
    let (mut singles, mut pairs) = (Vec::new(), bases.iter().map(|base| vec![*base]).collect_vec());
    for entry in others {
        match positions.get(&as_base_sees(&entry)) {
            Some(&position) => pairs[position].push(entry),
            None => singles.push(entry),
        }
    }
    singles.extend(pairs.extract_if(.., |pair| pair.len() == 1).flatten());
    Ok((singles, pairs))
}
