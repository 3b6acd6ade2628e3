//! Seeded fuzzing of the readers that are written by hand.

use fastrand::Rng;
use hipsweep_kernels::model::error::{Place, Result};
use hipsweep_kernels::model::value::Row;
use itertools::Itertools;

use super::{Notes, ShapeList};
use crate::spec::{BenchSpec, Spec, ck_reduce};

const LISTS: [(&str, &str); 10] = [
    ("gemm", "rocblas-bench -f gemm_strided_batched -r s -m 8 -n 4 -k 2 --lda 8 --stride_a 16 --batch_count 3\n"),
    ("gemm", "- { rocblas_function: \"rocblas_sgemm\", transA: 'T', M: 8, N: 4, K: 2, lda: 2, call_count: 7 }\n"),
    (
        "gemm",
        "Title\nB,M,N,K,bias,dtype,transA,transB,lda\n2,64,32,16,False,torch.bfloat16,T,N,16\n1,8,8,8,True,\"int8\",N,N,9\n",
    ),
    ("gemm", "Validator,A,1\nGemmStridedBatchedTunableOp_Half_TN,tn_8_4_2_B_3_ld_2_2_8,Default,inf\n"),
    ("gemm", "ScaledGemmTunableOp_Float8_e5m2_Float8_e5m2_Half_TN,tn_8_4_2_ld_2_2_8_rw_0_bias_None\n"),
    ("gemm", "{\"problems\": [{\"M\": 1, \"N\": 2, \"K\": 3, \"more\": {\"layout\": \"tn\"}},\n[4, 5, 6], \"7x8x9\"]}"),
    (
        "fft",
        "# title: t\nreal_inverse_len_8_6_double_ip_batch_2_istride_4_1_HI_ostride_8_1_R_idist_32_odist_64\t1\t0.5\n",
    ),
    ("fft", "#Cmd: x\n# lengthx, lengthy, batch, inlay, outlay, place\n 81, 3, 1, 2, 4, out,\n"),
    ("reduce", "| dims | dtype |\n|---|---|\n| [2, 3, 8] | half |\n"),
    ("silu", "64x128\n2x9\n"),
];

const CONFIG: &str = r#"{"problem_size": {"input_shape": [[2, 4, 8]]}, "tile_config": {"fixed": [{"tile_m": 8, "tile_n": 8,
    "warp_per_block_m": 1, "warp_per_block_n": 1, "warp_tile_m": 8, "warp_tile_n": 8, "thread_tile_m": 1, "thread_tile_n": 1}]}}"#;

const PIECES: [&str; 24] = [
    ",",
    ";",
    "\t",
    "\n",
    "\"",
    "#",
    "_",
    "x",
    "[",
    "]",
    "{",
    "}",
    " ",
    "-",
    "0",
    "é",
    "×",
    "\0",
    "1e999",
    "9223372036854775807",
    "4294967296",
    "_len_",
    "null",
    "\\ud800",
];

fn bench(kernel: &str) -> BenchSpec {
    Spec::load(kernel, Default::default()).unwrap().benches.remove(0)
}

fn read(bench: &BenchSpec, text: &str) -> Result<Vec<Row>> {
    let list = ShapeList::of(Place::whole("list"), text.as_bytes(), std::io::empty()).unwrap();
    Ok(list.read_for(bench, &[], &mut Notes::default())?.rows().into_iter().map(|(_, row)| row).collect())
}

/// `HIPSWEEP_FUZZ_ROUNDS` multiplies the usual count, for a long run.
fn rounds(usual: usize) -> usize {
    usual * std::env::var("HIPSWEEP_FUZZ_ROUNDS").map_or(1, |factor| factor.parse().unwrap())
}

fn damaged(text: &str, random: &mut Rng) -> String {
    let mut chars = text.chars().collect_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=chars.len());
        let end = chars.len().min(start + random.usize(..4).pow(2));
        chars.splice(start..end, PIECES[random.usize(..PIECES.len())].repeat(random.usize(..3)).chars());
    }
    chars.into_iter().collect()
}

#[test]
fn a_damaged_list_is_read_or_refused_at_one_of_its_lines() {
    let mut random = Rng::with_seed(6);
    for (kernel, clean) in LISTS {
        let bench = bench(kernel);
        read(&bench, clean).unwrap();
        let mut refusals = 0;
        for text in (0..rounds(300)).map(|_| damaged(clean, &mut random)) {
            let Err(error) = read(&bench, &text) else { continue };
            refusals += 1;
            assert!(
                error.place.line.is_none_or(|line| (1..=text.lines().count() + 1).contains(&line)),
                "{error}\n{text}"
            );
        }
        assert!((1..rounds(300)).contains(&refusals), "{clean}");
    }
}

#[test]
fn a_damaged_config_is_read_or_refused() {
    let mut random = Rng::with_seed(7);
    ck_reduce::read("config", CONFIG).unwrap();
    let refusals =
        (0..rounds(500)).filter_map(|_| ck_reduce::read("config", &damaged(CONFIG, &mut random)).err()).collect_vec();
    assert!(!refusals.is_empty() && refusals.iter().all(|error| &*error.place.origin == "config"));
    let deep = ck_reduce::read("config", &("[".repeat(100_000) + &"]".repeat(100_000)));
    assert!(deep.is_err_and(|error| error.message.contains("nested")));
}

#[test]
fn however_a_table_is_laid_out_it_gives_its_rows() {
    let (bench, mut random) = (bench("gemm"), Rng::with_seed(8));
    for _ in 0..300 {
        let rows = (1..random.u32(2..6)).map(|m| [m, random.u32(1..99_999), random.u32(1..99_999)]).collect_vec();
        let mut order = [0, 1, 2, 3];
        random.shuffle(&mut order);
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let (separator, quote) = (pick(&[",", ", ", ";", "\t", " | ", "  "]), pick(&["", "\""]));
        let (mut text, end) =
            (pick(&["", "Shapes by M, N, K\n\n", "# M N K\n", "sep=;\n"]).to_owned(), pick(&["\n", "\n\n", "\n \n"]));
        let header = [pick(&["M", "m"]), "N", pick(&["K", "k"]), "note"].map(String::from);
        for cells in std::iter::once(header).chain(rows.iter().map(|[m, n, k]| [m, n, k, &7].map(u32::to_string))) {
            text += &(order.iter().map(|column| format!("{quote}{}{quote}", cells[*column])).join(separator) + end);
        }
        let shapes = read(&bench, &text).unwrap().iter().map(|shape| shape.identity().to_string()).collect_vec();
        assert_eq!(shapes, rows.iter().map(|[m, n, k]| format!("K={k},M={m},N={n}")).collect_vec(), "{text}");
    }
}
