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
        "round": case.verdict().map(|verdict| verdict.round),
        "status": case.status(),
        "median": case.estimate().map(|estimate| estimate.median),
        "timing": case.measurement().map(|timed| timed.known_cache().map(word).into_iter().chain([word(timed.method)]).join(", ")),
        "marks": Marks::of(case).doubts().collect_vec(),
    })
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::error::Place;

    use super::*;

    #[test]
    fn a_program_is_given_no_cache_state() {
        let report = r#"{ "format": 1, "cases": [
            { "bench": "k", "variant": "a", "shape": {}, "status": "pass", "median_us": 1 },
            { "bench": "p", "variant": "a", "shape": {}, "status": "pass", "median_us": 1, "method": "program" }
        ] }"#;
        let report = crate::gate::files::json::read(report, &Place::whole("test")).unwrap();
        let timings = report.cases().map(|case| entry(&report.sweep, &case.unwrap())["timing"].take()).collect_vec();
        assert_eq!(timings, ["cold, graph", "program"]);
    }
}
