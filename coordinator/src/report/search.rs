//! What every view says of a search, so that no reader takes it for a sweep of the whole space.

use crate::record::{SearchBudget, SearchSummary, State, Status, Sweep, Tally, counted, large_count, word};

/// The sentences hold no text from a user.
pub fn sentences(sweep: &Sweep, tally: &Tally) -> Vec<String> {
    let Some(search @ SearchSummary { budget, spaces, .. }) = &sweep.search else { return Vec::new() };
    let allowed: f64 = spaces.iter().map(|space| space.allowed).sum();
    let size =
        format!("{}{}", if spaces.iter().all(|space| space.exact) { "" } else { "about " }, large_count(allowed));
    let each =
        if spaces.len() > 1 && matches!(budget, SearchBudget::Variants(_)) { " for each bench and model" } else { "" };
    let Some((strategy, seed)) = search.strategy.zip(search.seed) else {
        return vec![format!(
            "This is a search of {size} variants, with a budget of {budget}{each}. Only the first variant is listed."
        )];
    };
    let (tried, strategy) = (search.tried(), word(strategy));
    let share = 100.0 * tried as f64 / allowed.max(1.0);
    let share = if share < 0.01 {
        "under 0.01".into()
    } else {
        format!("{:.*}", if share < 10.0 { 2 } else { 0 }, share.min(99.0))
    };
    let seen = match tried as f64 >= allowed {
        true => format!("It tried all {size} variants that the rules allow."),
        false => {
            format!("It tried {} of {size} variants ({share}%), so a faster one may exist.", large_count(tried as f64))
        }
    };
    let is_cut_short = sweep.state == State::Done && tally.counts.contains_key(&Status::Pending);
    let unreached = is_cut_short.then(|| {
        format!("The time ran out before every shape was tried, which leaves {} with no winner; `coordinator resume --budget` goes on.", counted(tally.winnerless, "shape"))
    });
    let partial =
        if matches!(budget, SearchBudget::Seconds(_)) { " A variant may have run on only some shapes." } else { "" };
    [format!("This was a {strategy} search, with a budget of {budget}{each} and seed {seed}. {seen}{partial}")]
        .into_iter()
        .chain(unreached)
        .collect()
}
