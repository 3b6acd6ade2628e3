//! The arguments by which `explain` and `replay` choose one case of a stored sweep.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use hipsweep_kernels::model::terminal::print_stderr;
use itertools::Itertools;

use crate::record::{Case, Report, counted};

#[derive(clap::Args)]
pub struct CaseChoice {
    /// A sweep's id or label [default: the latest sweep]
    pub id: Option<String>,
    /// The case, as BENCH VARIANT SHAPE or as any of its names and values, such as tile_m=64,M=512 [default: the first winner]
    #[arg(long, num_args = 1..=3, value_name = "NAME", action = clap::ArgAction::Set)]
    case: Vec<String>,
    /// Choose among the cases on the models whose names contain this [default: any model]
    #[arg(long, value_name = "MODEL")]
    on: Option<String>,
}

impl CaseChoice {
    /// Returns how many of the words are whole names of the case, or `None` if one of them does not fit it.
    fn fit(&self, case: &Case) -> Option<usize> {
        let model = case.model.as_deref().unwrap_or_default().to_lowercase();
        if self.on.as_ref().is_some_and(|wanted| !model.contains(&wanted.to_lowercase()))
            || (self.case.is_empty() && !case.is_best())
        {
            return None;
        }
        let (shape, params) = (case.shape.shape.canonical(), case.variant.params.canonical());
        let names = [&case.name.bench, &case.variant.name, &shape.to_string()];
        let has_pair = |pair: &str| {
            let (key, value) = pair.split_once('=').unwrap_or_default();
            shape.get(key.trim()).or(params.get(key.trim())).is_some_and(|own| own.to_string() == value.trim())
        };
        self.case
            .iter()
            .map(|word| if names.contains(&word) { Some(1) } else { word.split(',').all(has_pair).then_some(0) })
            .sum()
    }

    /// Returns the case, and all the cases of its contest.
    pub fn find(&self, report: &Report) -> Result<(Case, Vec<Case>)> {
        let (mut best, mut equals) = (None::<(usize, Case, Vec<Case>)>, 0);
        for contest in report.contests() {
            let contest = contest?;
            let fits = contest.iter().filter_map(|case| Some((self.fit(case)?, case))).max_set_by_key(|(fit, _)| *fit);
            let Some(&(fit, case)) = fits.iter().min_by_key(|(_, case)| !case.is_best()) else { continue };
            match &best {
                Some((known, ..)) if *known >= fit => equals += if *known == fit { fits.len() } else { 0 },
                _ => (equals, best) = (fits.len(), Some((fit, case.clone(), contest.clone()))),
            }
            if self.case.is_empty() {
                break;
            }
        }
        let why = if self.case.is_empty() {
            "the sweep has no winner to take by default"
        } else {
            "the sweep has no such case"
        };
        let (_, case, contest) =
            best.ok_or_else(|| Place::whole("--case").error(format!("{why}; `coordinator report` lists its cases")))?;
        if equals > 1 {
            print_stderr(&format!(
                "{} fit --case, and this is one of the first shape that has any",
                counted(equals, "case")
            ));
        }
        Ok((case, contest))
    }
}
