//! Finds a check that would pass a kernel which computes nothing.

use itertools::Itertools;

use super::check::Expected;
use super::problem::{InputDraw, Problem};
use crate::runtime::Result;
use crate::worker::launch::buffers::DeviceBuffer;
use crate::worker::protocol::WorkerCase;
use crate::worker::tools::Tools;

/// The inputs on which a constant is tried a second time. They are the same in every sweep, as a case's status must be.
const SECOND_INPUTS: InputDraw = InputDraw { seed: 1 << 40, scale: 1.0 };

/// Says why the problem's check proves nothing, if that is so.
pub fn reason(tools: &Tools, problem: &Problem, case: &WorkerCase) -> Result<Option<&'static str>> {
    let answers = || problem.answers().map(|(_, answer)| answer);
    Ok(Some(if case.reference.is_none() {
        "the kernel has no reference"
    } else if answers().all(|answer| answer.passes_zeros) {
        "an output of all zeros would pass"
    } else if answers().all(|answer| answer.passes_untouched) {
        "a kernel that does nothing would pass"
    } else if answers().all(|answer| answer.finite_count == 0) && problem.is_seen_whole() {
        "the reference has no finite value"
    } else if passes_constants(tools, &[problem])? && passes_on_second_inputs(tools, problem, case)? {
        "one constant would pass, whatever the inputs; widen their range or tighten the tolerance"
    } else {
        return Ok(None);
    }))
}

fn passes_on_second_inputs(tools: &Tools, problem: &Problem, case: &WorkerCase) -> Result<bool> {
    let mut second = problem.with_inputs(tools, case, SECOND_INPUTS)?;
    second.solve(tools, case)?;
    passes_constants(tools, &[problem, &second])
}

/// Whether each output has one value that would pass for all of its elements, in all of these problems.
fn passes_constants(tools: &Tools, problems: &[&Problem]) -> Result<bool> {
    for output in 0..problems[0].answers().count() {
        let answers = problems.iter().filter_map(|problem| problem.answers().nth(output)).collect_vec();
        if !answers.iter().all(|(_, answer)| answer.finite_count == 0 || answer.passes_untouched)
            && !passes_a_constant(tools, &answers)?
        {
            return Ok(false);
        }
    }
    Ok(problems[0].is_seen_whole())
}

fn passes_a_constant(tools: &Tools, answers: &[(&DeviceBuffer, &Expected)]) -> Result<bool> {
    let bounds: Vec<_> =
        answers.iter().map(|(buffer, answer)| answer.bounds_on_a_constant(tools, buffer)).try_collect()?;
    let [low, high] =
        bounds.into_iter().fold([f64::MIN, f64::MAX], |[low, high], [least, most]| [low.max(least), high.min(most)]);
    let mut values = Vec::from_iter((low <= high).then_some(low.midpoint(high)));
    // Where some elements may be wrong, a constant need only suit the commonest value.
    if let Some((buffer, answer)) = answers.first().filter(|(buffer, _)| buffer.spec.max_wrong > 0.0) {
        values.extend(answer.some_elements(buffer)?.into_iter().chain([0.0]));
    }
    for value in values {
        if answers
            .iter()
            .map(|(buffer, answer)| answer.passes_constant(tools, buffer, value))
            .process_results(|mut passes| passes.all(|passes| passes))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
