//! Seeded fuzzing of the readers of programs' output and tasks' reports.

use fastrand::Rng;
use itertools::Itertools;

use super::arena::{self, TestCase};
use super::filter::{FilteredOutput, OutputFilter};
use super::output::OutputFormat;
use crate::fuzzing::rounds;
use crate::input::document::Node;
use crate::model::value::Row;

const OUTPUT: &str = "Token: real_forward_len_8\n[SolToken]: 8_sp\nExecution gpu time: 0.5 2e-05 ms\nMax rank time: 3 ms\r\n\
    Perf: 6.1 us/launch | \x1b[32mPASS\x1b[0m\nPerf:  0.2 ms, 9 TFlops, inf GB/s, Gemm<1, 2>\nBest Perf for f16 : 1 ms, 2\n\
    Test case 0: 1.5 ms\nShape [4, 8]: 2 ms\nPerformance: 3 ms (perf1)\nGEAK_RESULT_LATENCY_MS=0.1\ntook 12.5 µs";

const REPORTS: [&str; 3] = [
    r#"{"status": "ok", "test_cases": [{"test_case_id": "a", "time": 1500, "params": {"B": 2, "d": [1, 2]}}, {"opt_time": 1}]}"#,
    r#"[{"timing_ms": {"mean": 1.5}, "shape": [1, 2]}, {"bytes_per_second_gs": 9, "shape": [1, 2]}, {"time_ms": NaN}]"#,
    r#"{"up_ms": 0.5, "down_ms": "2", "shapes": [[1], [2]], "error": null}"#,
];

const PIECES: [&str; 16] = [
    "\n",
    "\r",
    " ",
    ",",
    ".",
    "-",
    "0",
    "e999",
    "1e-320",
    "99999999999999999999",
    "nan",
    "µ",
    "\x1b[",
    "\"",
    "null",
    "FAIL",
];

fn mutated(random: &mut Rng, seed: &str) -> Vec<u8> {
    crate::fuzzing::mutated(random, seed, &PIECES)
}

/// Compiling the patterns is most of the cost, so each run starts from a copy.
fn run_filter(filter: &OutputFilter, bytes: &[u8], chunk: usize) -> FilteredOutput {
    let mut filter = filter.clone();
    bytes.chunks(chunk).for_each(|chunk| filter.feed(false, chunk));
    filter.finish()
}

fn filter_for(patterns: &[&str]) -> OutputFilter {
    OutputFilter::new(&patterns.iter().map(ToString::to_string).collect_vec()).unwrap()
}

fn assert_sound(cases: &[TestCase]) {
    assert!(cases.iter().map(|case| case.shape.identity()).all_unique(), "{cases:?}");
    assert!(cases.iter().flat_map(|case| &case.microseconds).all(|time| time.is_normal() && *time > 0.0), "{cases:?}");
}

#[test]
fn output_reads_the_same_however_it_arrives() {
    let mut random = Rng::with_seed(6);
    for output in ["'perf'", "'rocfft-bench'", r"{ time = '([\d.]+)? ?(µs|ms)', unit = 'us', pass = 'PASS' }"] {
        let root = Node::parse("test", format!("output = {output}").as_bytes()).unwrap();
        let format = OutputFormat::parse(Some(&root.entries().unwrap()[0].1), 2).unwrap();
        let (filter, mut passes) = (filter_for(&format.patterns()), 0);
        for _ in 0..rounds(100) {
            let bytes = mutated(&mut random, OUTPUT);
            let [whole, pieces] = [bytes.len(), random.usize(1..30)]
                .map(|chunk| format.read(&run_filter(&filter, &bytes, chunk), &mut Row::default()));
            assert_eq!(format!("{whole:?}"), format!("{pieces:?}"));
            passes += usize::from(whole.is_ok());
        }
        assert!((rounds(30)..rounds(100)).contains(&passes), "{output} passed {passes} times");
    }
}

#[test]
fn a_match_is_found_once_wherever_an_endless_line_is_cut() {
    let filter = filter_for(&[r"t=(\d+)"]);
    for offset in [-4100, -4098, -4096, -4, -2, 0] {
        let mut line = vec![b' '; (1usize << 20).saturating_add_signed(offset) + 1];
        line.extend(b"t=1234".iter().chain(&[b' '; 5000]));
        let found = run_filter(&filter, &line, (1 << 20) + 1)
            .matches(r"t=(\d+)")
            .iter()
            .map(|it| it.group(1).to_string())
            .collect_vec();
        assert_eq!(found, ["1234"], "at {offset}");
    }
}

#[test]
fn whatever_a_task_writes_its_times_are_usable_and_its_shapes_distinct() {
    let (mut random, filter, mut read) = (Rng::with_seed(7), filter_for(&arena::PERFORMANCE_PATTERNS), 0);
    for _ in 0..rounds(100) {
        assert_sound(&arena::read_printed(&run_filter(&filter, &mutated(&mut random, OUTPUT), 4096)).unwrap());
    }
    for seed in REPORTS.iter().cycle().take(rounds(3000)) {
        if let Ok(cases) = arena::read_report(&mutated(&mut random, seed), random.bool()) {
            assert_sound(&cases);
            read += 1;
        }
    }
    assert!(read > 100, "only {read} reports were JSON");
    assert!(arena::read_report("[".repeat(100_000).as_bytes(), false).is_err());
}

#[test]
fn a_failure_after_more_tallies_than_are_kept_is_not_a_pass() {
    let output = "3 passed, 0 FAILED\n".repeat(super::MAX_SAMPLES) + "2 passed, 1 FAILED\n";
    let filtered = run_filter(&filter_for(&arena::CORRECTNESS_PATTERNS), output.as_bytes(), 4096);
    assert!(arena::judge_correctness(&filtered).unwrap_err().reason.contains("more lines with FAIL"));
}
