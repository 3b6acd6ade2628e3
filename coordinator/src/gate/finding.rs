//! Compares one case with its equal, before the noise of the whole sweep is taken into account.

use hipsweep_kernels::model::settings::{Blas, Method};

use super::rerun::Pooled;
use crate::record::baseline::{BaselineCase, BaselineTiming, DeviceIdentity};
use crate::record::{Basis, Case, Judgement, Rerun, Rules, word};
use crate::stats::{BETWEEN_DEVICES, Difference, SampleSummary};

/// A thread that shares its core with several others can take this many times as long.
const ON_A_SHARED_CPU: f64 = 10.0;

/// Noise that samples do not show, as standard deviations of a time's logarithm.
#[derive(Clone, Copy)]
pub struct Jitter {
    /// The noise of a figure that is a single sample.
    lone: f64,
    /// The noise between two interleaved loads of the same code.
    interleaved: f64,
    /// The most scatter between two runs that is put down to drift, and not to the change under test.
    pub most_drift: f64,
}

impl Jitter {
    /// A CPU is shared with everything else on its machine.
    fn of(method: Method) -> Self {
        match method {
            Method::Host => Self { lone: 0.15, interleaved: 0.015, most_drift: 0.15 },
            Method::Graph | Method::Gated | Method::Synchronized | Method::Program => {
                Self { lone: 0.015, interleaved: 0.005, most_drift: 0.04 }
            }
        }
    }
}

pub enum Evidence {
    /// A judgement that needs no statistics.
    Plain(Judgement),
    /// A difference between two separate runs, which does not yet include the drift between them. `apart` says why
    /// their devices may differ in speed.
    Stored {
        difference: Difference,
        jitter: Jitter,
        apart: Option<&'static str>,
    },
    Interleaved(Difference),
}

pub struct Finding {
    pub evidence: Evidence,
    pub basis: Basis,
    pub baseline_us: Option<f64>,
    pub rerun_us: Option<[f64; 2]>,
    pub note: Option<String>,
    /// How the two sides differ, other than in what is under test.
    pub unlike: Option<String>,
    /// Whether the case needs a rerun, or a further rerun, interleaved with its equal.
    pub is_suspect: bool,
    /// Whether the baseline's own source no longer takes its stored time.
    pub has_moved: bool,
    /// Whether either stored figure has few samples, because its case stopped early as a clear loser.
    pub is_brief: bool,
}

/// Turns the ratios of interleaved samples into a difference.
pub fn interleaved(ratios: SampleSummary, method: Method) -> Difference {
    let jitter = Jitter::of(method);
    Difference::of_median(ratios, jitter.lone * std::f64::consts::SQRT_2).with_noise(jitter.interleaved)
}

impl Finding {
    fn new(basis: Basis, evidence: Evidence) -> Self {
        Self {
            evidence,
            basis,
            baseline_us: None,
            rerun_us: None,
            note: None,
            unlike: None,
            is_suspect: false,
            has_moved: false,
            is_brief: false,
        }
    }

    pub fn added() -> Self {
        Self::new(Basis::Stored, Evidence::Plain(Judgement::Added))
    }

    /// Compares a case with its base. Returns `None` unless the case has a base that passed.
    pub fn against_base(case: &Case, rules: Rules) -> Option<Self> {
        let base = case.base.as_ref()?;
        if case.status().is_failure() {
            return Some(Self::new(Basis::Base, Evidence::Plain(Judgement::NewlyFailing)));
        }
        let (timed, (_, estimate)) = (case.measurement()?, case.pairing()?);
        let unlike = other_timing(base.timing, timed.into());
        if unlike.is_some() && !rules.allows_unlike {
            return Some(Self { unlike, ..Self::new(Basis::Base, Evidence::Plain(Judgement::Unsure)) });
        }
        let difference =
            interleaved(SampleSummary { estimate, count: timed.independent_samples().values().len() }, timed.method);
        let evidence = match case.took_turns_with_base() {
            true => Evidence::Interleaved(difference),
            // The two ran on one device, but nothing cancels the drift between them.
            false => Evidence::Stored { difference, jitter: Jitter::of(timed.method), apart: None },
        };
        Some(Self { unlike, ..Self::new(Basis::Base, evidence) })
    }

    /// Compares a case that has run with its baseline case. `identity` is the device that the case ran on.
    pub fn against_baseline_case(
        case: &Case,
        identity: Option<&DeviceIdentity>,
        baseline_case: &BaselineCase,
        rules: Rules,
    ) -> Self {
        let models = baseline_case.model.as_ref().zip(case.model.as_ref());
        let other_model = models.filter(|(old, new)| old != new).map(|(old, new)| format!("{old} against {new}"));
        if other_model.is_some() && !rules.allows_unlike {
            return Self { unlike: other_model, ..Self::added() };
        }
        let plain = |judgement| Self::new(Basis::Stored, Evidence::Plain(judgement));
        let baseline_us = baseline_case.timing.map(|timing| timing.summary.estimate.median);
        let (old, new) = match (baseline_case.timing, case.measurement().map(BaselineTiming::from)) {
            (Some(old), Some(new)) => (old, new),
            (Some(_), None) => return Self { baseline_us, unlike: other_model, ..plain(Judgement::NewlyFailing) },
            (None, Some(_)) => {
                return Self { note: Some(format!("was {}", word(baseline_case.status))), ..plain(Judgement::Mended) };
            }
            (None, None) => return Self { note: Some("fails in both".into()), ..plain(Judgement::Same) },
        };
        // Another tool's file names no model. The user chose it, so it is compared however it was timed.
        let unlike = other_model.or_else(|| models.and_then(|_| other_timing(old, new)));
        if unlike.is_some() && !rules.allows_unlike {
            return Self { unlike, ..plain(Judgement::Unsure) };
        }
        let apart = match baseline_case.ran_on(identity) {
            false if models.is_none() => Some("the device is not known"),
            false => Some("it ran on another device"),
            true => (old.is_disturbed || new.is_disturbed).then_some("the device was throttled or shared"),
        };
        let is_brief = old.stopped_early || new.stopped_early;
        Self { baseline_us, unlike, is_brief, ..Self::new(Basis::Stored, apart_in_time(old, new, apart)) }
    }

    /// Updates the finding of a case that can be rerun with its reruns so far. `baseline_case` is `None` when the case
    /// is compared with its base.
    pub fn with_reruns(
        self,
        case: &Case,
        reruns: &[Rerun],
        baseline_case: Option<&BaselineCase>,
        rules: Rules,
    ) -> Self {
        let Some((first, timed)) = self.difference().zip(case.measurement()) else { return self };
        let basis = if baseline_case.is_some() { Basis::Rerun } else { Basis::Base };
        let pooled = match (reruns.last(), Pooled::of(reruns, timed.method)) {
            (Some(Rerun::Failed(why)), _) => {
                let note = Some(format!("it passed, but its rerun gave {why}"));
                return Self { evidence: Evidence::Plain(Judgement::NewlyFailing), basis, note, ..self };
            }
            (_, Some(pooled)) => pooled,
            (Some(Rerun::Impossible(why)), None) => return Self { note: Some(format!("no rerun, for {why}")), ..self },
            (_, None) => {
                // Another device can hide a slowdown as well as fake one.
                let is_apart = matches!(self.evidence, Evidence::Stored { apart: Some(_), .. });
                return Self { is_suspect: is_apart || first.logarithm.abs() > rules.suspicion(), ..self };
            }
        };
        let is_suspect = matches!(reruns.last(), Some(Rerun::Timed { .. })) && !pooled.is_settled(rules);
        let shift = self.baseline_us.map_or(0.0, |stored| stored.ln() - pooled.equal_us.ln());
        // The change persists if both versions now take the new version's time, and not the old version's.
        let persists =
            shift * first.logarithm.signum() > rules.limit() && pooled.difference.logarithm.abs() <= rules.limit();
        let is_all_stored = baseline_case.is_none_or(|baseline_case| baseline_case.is_all_stored);
        if let Evidence::Stored { difference, jitter, apart } = self.evidence
            && persists
            && (!is_all_stored || timed.method == Method::Program)
        {
            // A shipped program may call code on the node, or its machine may have drifted as much as devices differ.
            let may_drift = is_all_stored && apart.is_none();
            let difference = difference.biased(if may_drift { BETWEEN_DEVICES } else { 1.0 });
            let apart = apart.or(may_drift.then_some("the machine may have changed"));
            let note = Some("the old version has changed alike, so the cause is not in its stored files".into());
            return Self { evidence: Evidence::Stored { difference, jitter, apart }, note, ..self };
        }
        let is_on_its_device = matches!(self.evidence, Evidence::Stored { apart: None, .. });
        let has_moved =
            timed.method != Method::Host && (shift.abs() > BETWEEN_DEVICES.ln() || (persists && is_on_its_device));
        let note = has_moved.then(|| format!("the baseline's source now takes {:.2}× as long", (-shift).exp()));
        Self {
            evidence: Evidence::Interleaved(pooled.difference),
            basis,
            rerun_us: pooled.typical_us,
            note,
            is_suspect,
            has_moved,
            ..self
        }
    }

    pub fn difference(&self) -> Option<Difference> {
        match self.evidence {
            Evidence::Plain(_) => None,
            Evidence::Stored { difference, .. } | Evidence::Interleaved(difference) => Some(difference),
        }
    }
}

/// Compares two figures that were not interleaved. `apart` says why their devices may differ in speed.
fn apart_in_time(old: BaselineTiming, new: BaselineTiming, apart: Option<&'static str>) -> Evidence {
    let [before, now] = [old, new].map(|side| {
        let lone = Jitter::of(side.method).lone;
        let within = Difference::of_median(side.summary, lone);
        if side.is_one_process && side.summary.count > 1 { within.with_noise(lone) } else { within }
    });

    let bias = match apart {
        _ if [old, new].iter().any(|side| side.method == Method::Host && side.is_disturbed) => ON_A_SHARED_CPU,
        Some(_) => BETWEEN_DEVICES,
        None => 1.0,
    };
    let difference = before.over(now).biased(bias);
    Evidence::Stored { difference, jitter: Jitter::of(new.method), apart }
}

fn other_timing(old: BaselineTiming, new: BaselineTiming) -> Option<String> {
    if old.method != new.method {
        return Some(format!("{} timing against {}", word(old.method), word(new.method)));
    }
    // A yardstick that does not name its library comes from a release that had only one for each runtime.
    let [old_blas, new_blas] = [old, new].map(|side| side.library.unwrap_or(Blas::Rocblas));
    if (old_blas == Blas::Hipblaslt) != (new_blas == Blas::Hipblaslt) {
        return Some(format!("{} against {}", old_blas.name(), new_blas.name()));
    }
    // A program manages the caches itself, so its cache mode is not compared.
    let differs = old.cache != new.cache && new.method != Method::Program;
    differs.then(|| format!("{} cache against {}", word(old.cache), word(new.cache)))
}
