//! Who is audited, and what follows when an audit fails or warns.

use serde_json::Value as Json;

use crate::support::{DOUBLING, Kernel, Sandbox, assert_ends, csv_rows, read, statuses, words};

const SLOW: &str = "__device__ float slowly(float x, int turns) { for (volatile int turn = 0; turn < turns; ++turn) {} return 2 * x; }";

/// Modes 1 and 2 are the quickest, and only an audit shows their faults. Mode 3 is the slowest.
const QUICK_BUT_FAULTY: Kernel = Kernel {
    preamble: SLOW,
    body: "__shared__ volatile float unset[4];
        const int turns[] = {3000, 0, 300, 30000};
        EACH out[i] = slowly(x[i], turns[mode]) + (mode == 1 ? unset[2] : 0);
        if (mode == 2) out[-1500] = 0;",
    modes: 4,
    ..DOUBLING
};

fn audited(cases: &[Json]) -> Vec<bool> {
    cases.iter().map(|case| case["audited"].as_bool().unwrap()).collect()
}

#[test]
fn the_next_in_line_is_audited_in_turn_and_no_device_is_blamed() {
    let ran = QUICK_BUT_FAULTY.in_sandbox().sweep_on("cpu", &["k.toml"]).exits(1);
    let cases = ran.cases();
    assert_eq!(statuses(&cases), ["pass", "wrong", "wrong", "pass"]);
    assert_eq!(audited(&cases)[..3], [true, false, false]);
    assert!(cases[0]["best"] == true && cases[0]["audit_launches"].as_u64() >= Some(3), "{}", cases[0]);
    assert_ends(&cases[1], "wrong", &["--audit-seed", "dirty shared memory"]);
    assert_ends(&cases[2], "wrong", &["out[-1500]"]);
    assert!(!ran.stderr.contains("set aside"), "{}", ran.stderr);
}

#[test]
fn the_flag_chooses_who_is_audited() {
    let cases = QUICK_BUT_FAULTY.race(&words("--audit none --set MODE=0,1")).all_pass();
    assert!(audited(&cases) == [false, false] && cases[1]["best"] == true, "{cases:?}");
    let cases = QUICK_BUT_FAULTY.sweep(&words("--audit all --set MODE=0,3")).all_pass();
    assert_eq!(audited(&cases), [true, true]);
}

#[test]
fn a_short_kernel_gets_enough_launches_and_a_seed_repeats_a_failure() {
    let cases = DOUBLING.sweep(&words("--audit-seed 7")).all_pass();
    assert!(cases[0]["audit_seed"] == 7 && cases[0]["audit_launches"] == 230, "{}", cases[0]);

    let preamble = "__device__ float kept[100];";
    let body = "EACH out[i] = mode && kept[i] ? kept[i] : kept[i] = 2 * x[i];";
    let reason = |flags: &[&str]| {
        let cases =
            Kernel { preamble, body, modes: 2, ..DOUBLING }.sweep(&[flags, &["--set", "MODE=1"]].concat()).cases();
        assert_ends(&cases[0], "wrong", &["on other inputs"]);
        cases[0]["reason"].as_str().unwrap().to_owned()
    };
    let first = reason(&[]);
    let seed = first.split("--audit-seed ").nth(1).unwrap().split(':').next().unwrap();
    assert_eq!(reason(&["--audit-seed", seed]), first);
    assert_ne!(reason(&["--audit", "none"]), first);
}

#[test]
fn a_kernel_that_remembers_right_answers_cannot_win_by_it() {
    let preamble = &format!("{SLOW} __device__ float keys[100], kept[100];");
    let body = "EACH { if (!mode || keys[i] != x[i]) kept[i] = slowly(keys[i] = x[i], mode ? 20000 : 2000); out[i] = kept[i]; }";
    for audit in ["winners", "none"] {
        let cases = Kernel { preamble, body, modes: 2, ..DOUBLING }.race(&["--audit", audit]).all_pass();
        assert!(cases[0]["best"] == true && cases[0]["warnings"][0].is_null(), "{cases:?}");
        assert!(cases[1]["warnings"][0].as_str().unwrap().contains("timed on new data"), "{cases:?}");
    }
}

#[test]
fn a_launcher_that_remembers_on_the_host_is_wrong() {
    let sandbox = Sandbox::new();
    let source = "#include <vector>
        __global__ void twice(float* out, const float* x) { out[threadIdx.x] = 2 * x[threadIdx.x]; }
        void run(float* out, const float* x) {
          static std::vector<float> kept;
          if (kept.empty()) twice<<<1, 64>>>(out, x), kept.resize(64), hipMemcpy(kept.data(), out, 256, hipMemcpyDeviceToHost);
          hipMemcpy(out, kept.data(), 256, hipMemcpyHostToDevice);
        }";
    let manifest = "name = 'k'\nsource = 'k.hip'\nlauncher = 'run'\nreference = { entry = 'twice', grid = [1], block = [64] }
        args = [{ name = 'out', type = 'f32', role = 'output', len = 64 }, { name = 'x', type = 'f32', role = 'input', len = 64 }]";
    sandbox.write("k.hip", source);
    sandbox.write("k.toml", manifest);
    assert_ends(&sandbox.sweep(&["k.toml"]).exits(1).cases()[0], "wrong", &["on other inputs"]);
}

#[test]
fn a_misaligned_vector_that_is_copied_or_added_whole_only_warns() {
    if !super::finds_misalignment() {
        return eprintln!("SKIPPED: the compiler is not g++");
    }
    for value in ["four", "four + four"] {
        let body = format!(
            "for (int i = 0; i < n; i += 4) {{
               const float4 four = *reinterpret_cast<const float4*>(x + i % 91);
               *reinterpret_cast<float4*>(out + i) = {value};
             }}"
        );
        let cases = Kernel { body: &body, ..DOUBLING }.sweep(&[]).all_pass();
        assert!(cases[0]["warnings"][0].as_str().unwrap().contains("not aligned"), "{}", cases[0]);
    }
}

#[test]
fn a_warning_is_stored_and_shown_in_every_view_and_changes_no_status() {
    let sandbox =
        Kernel { body: "EACH out[i] = 2 * x[i]; if (x[n + 100] == 12345) out[0] = 0;", ..DOUBLING }.in_sandbox();
    sandbox.sweep(&["k.toml"]).all_pass();
    for file in ["r.txt", "r.json", "r.csv", "r.md", "r.html", "r.xml"] {
        sandbox.run(&["report", "--out", file]).exits(0);
        let text = read(&sandbox, file);
        assert!(text.contains("it reads outside a buffer") && text.contains("audited"), "{file}: {text}");
    }
    assert_eq!(csv_rows(&read(&sandbox, "r.csv"))[0]["audited"], "true");
}
