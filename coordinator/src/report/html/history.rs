//! A case as the dashboard lists it among its other runs.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::record::{Case, Sweep, word};
use crate::report::digest::Marks;

pub fn entry(sweep: &Sweep, case: &Case) -> Json {
    json!({
        "sweep": sweep,
        "model": case.model,
        "device": case.device(),
        "round": case.latest().map(|latest| latest.round),
        "status": case.status(),
        "median": case.median_us(),
        "timing": case.measurement().map(|timed| timed.known_cache().map(word).into_iter().chain([word(timed.method)]).join(", ")),
        "marks": Marks::of(case).doubts().collect_vec(),
    })
}
