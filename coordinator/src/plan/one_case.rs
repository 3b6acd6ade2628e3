//! `--case`, which keeps one case of a sweep.

use super::Bench;

/// Named as reports name it.
pub struct OneCase {
    pub bench: String,
    pub variant: String,
    pub shape: String,
}

impl OneCase {
    pub fn narrow(&self, bench: &mut Bench) {
        let wanted =
            bench.variants.iter().find(|variant| variant.name == self.variant && bench.name.bench == self.bench);
        // The vendor's library only runs beside a variant.
        let companion = bench.variants.first().filter(|_| wanted.is_some_and(|variant| variant.is_yardstick));
        bench.variants = companion.into_iter().chain(wanted).cloned().collect();
        bench.is_base = false;

        // A run can report several cases, whose shapes have more keys than the one that was planned.
        let given = format!(",{},", self.shape);
        let fitting = bench.shapes.iter().filter(|tagged| {
            tagged.shape.canonical().iter().all(|(key, value)| given.contains(&format!(",{key}={value},")))
        });
        bench.shapes = fitting.max_by_key(|tagged| tagged.shape.0.len()).cloned().into_iter().collect();
    }
}
