//! The formats of shape lists, and the ways in which people save them.

use super::{own_cases, plan, shapes};
use crate::support::{Sandbox, assert_has};

const TWO: [&str; 2] = ["64 256 5120 1 fp16 same rcr", "8 16 32 1 fp16 same rcr"];

#[test]
fn a_file_as_people_save_it_gives_the_cases_of_a_clean_one() {
    for text in [
        "M,N,K\n64,256,5120\n8,16,32\n",
        "\u{feff}m, n, k \r\n\r\n 64, 256, 5120\r\n   \r\n8,16,32",
        "M;N;K;\r64;256;5120;\r8;16;32;\r;;;\r",
        "Sizes by M, N, K\nExported,2025,1\n\nK\tM\tN\n5120\t64\t256\n32\t8\t16\n",
        "sep=,\n\"M\",\"N\",\"K\",\"note\"\n\"64\",\"256.0\",\"5.12e3\",\"a, b\nc\"\n8,16,32\n",
        "```\n| M | N | K |\n|--:|--:|--:|\n| 64 | 256 | 5120 |\n| 8 | 16 | 32 |\n```\n",
        "# M N K\n64  256 5120\n# 1 2 3\n 8   16   32\n",
        ",M,N,K\n0,64,256,5120\n1,8,16,32\n,M,N,K\n0,64,256,5120\n",
        "[Llama 3] decode shapes\nM,N,K\n64,256,5120\n8,16,32\n",
        "\"M\", \"N\", \"K\", \"note\"\n \"64\", \"256\", \"5120\", \"a, \"\"b\"\", c\"\n8, 16, 32, 5\" tall\n",
        r#"{ "K": 32, "shapes": [{ "M": 64, "N": 256, "K": 5120 }, { "M": 8, "N": 16 }] }"#,
        "64x256x5120\n8 x 16 x 32\n",
        r#"{ "about": [], "problems": [{ "M": 64, "N": 256, "K": 5120 }, { "k": "32", "n": 16.0, "m": 8 }] }"#,
        r#"[[64, 256, 5120], "8x16x32", { "shape": { "M": 8, "N": 16, "K": 32 } }]"#,
        "{\"M\": 64, \"N\": 256, \"K\": 5120}\n{\"M\": 8, \"N\": 16, \"K\": 32}\n",
    ] {
        assert_eq!(shapes(plan("gemm", text, &[])), TWO, "{text}");
    }
    let utf16 = "\u{feff}M\tN\tK\r\n64\t256\t5120\r\n8\t16\t32\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(shapes(plan("gemm", utf16.collect::<Vec<u8>>(), &[])), TWO);
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("M,N,K\n1,2,3\n\n1,2,\"5,120\"\n", 4, "write 5120"),
        ("M;N;K\n1;2;5.000\n", 2, "thousands separator"),
        ("M,N,K\n1,2,5,120\n", 2, "4 cells"),
        ("M,N,K\r\n1,2,3\r\n#N/A,2,3\r\n", 3, "`#N/A` is not a whole number"),
        ("M,N,K\n1.5,2,3\n", 2, "M: `1.5`"),
        ("M,N,K\n-1,2,3\n", 2, "negative"),
        ("M,N,K\n1,2,9223372036854775808\n", 2, "too large"),
        ("M,N,K\n1,2\n", 2, "no `K`"),
        ("Title\nM,N,depth\n1,2,3\n", 2, "the header has no `K`"),
        ("1,2,3\n", 1, "gemm takes M, N, K"),
        ("1,2,3\nM,N,K\n4,5,6\n", 1, "above the header"),
        ("M,N,K,m\n1,2,3,4\n", 2, "given twice"),
        ("M,N,K,note\n1,2,3,\"a\n4,5,6,b\n", 2, "quote"),
        ("layer,M,N,K\nup,1,2,3\nTotal,1,2,3\n", 3, "total"),
        ("[\n{\"M\": 1, \"N\": 2, \"K\": 3},\n{\"M\": 1, \"N\": null, \"K\": 3}]", 3, "no `N`"),
        ("[\n[1, 2, 3],\n]", 3, "comma"),
        ("{\"M\": [1, 2], \"N\": [3, 4], \"K\": [5, 6]}", 1, "one shape or several"),
        ("GemmTunableOp_Half_TN,tn_1_2_3\nGemmTunableOp_Half_TN,tn_1_2\n", 2, "TunableOp"),
        ("GemmTunableOp_Half_TN,tn_1_2_3,GemmTunableOp_Half_TN,tn_4_5_6\n", 1, "a line"),
        ("Validator,PT_VERSION,2\nGemmTunabelOp_Half_TN,tn_1_2_3\nGemmTunableOp_Half_TN,tn_4_5_6\n", 2, "TunableOp"),
        ("real_forward_lne_8_single_ip_batch_1\nreal_forward_len_9_single_ip_batch_1\n", 1, "rocFFT token"),
        ("", 1, "empty"),
    ] {
        plan("gemm", text, &[]).exits(2).says(&[&format!("list.csv:{line}: "), cause]);
    }
    plan("gemm", "M,N,K", &[]).exits(2).says(&["list.csv", "no shapes"]);
    plan("gemm", vec![b'\n'; (16 << 20) + 1], &[]).exits(2).says(&["16 MiB"]);
}

#[test]
fn tunable_op_sizes_are_column_major() {
    let file = "Validator,PT_VERSION,2.6.0\nValidator,GCN_ARCH_NAME,gfx942:sramecc+:xnack-\n\
                GemmTunableOp_Half_TN,tn_3000_7_512,Default,inf\n\
                GemmTunableOp_BFloat16_NT,nt_30_7_50_ld_30_7_30,Gemm_Rocblas_-1,0.01\n\
                GemmStridedBatchedTunableOp_float_NN,nn_30_7_50_B_4_ld_30_50_30\n\
                GemmTunableOp_Half_TN,tn_30_7_50_ld_50_150_30,Default,1\n\
                GemmAndBiasTunableOp_Half_TN,tn_30_7_50_ld_50_50_30,Default,1\n\
                ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_BFloat16_TN,tn_30_7_50_ld_50_50_30_rw_0_bias_None\n";
    let read = shapes(plan("gemm", file, &[]));
    assert_eq!(read[..3], ["7 3000 512 1 fp16 same rcr", "7 30 50 1 bf16 same crr", "7 30 50 4 fp32 same rrr"]);
    assert_has(&read[3], &["lda is 150"]);
    assert_has(&read[4], &["bias is true"]);
    assert_has(&read[5], &["dtype is float8_e4m3fnuz", "scaleAB is true"]);
}

#[test]
fn the_tokens_of_a_suite_give_that_suite() {
    let planned = own_cases(Sandbox::new().run(&["plan", "fft-short", "--format", "json"]));
    let lines = planned.iter().map(|case| format!("{}\t2\t0.1\t0.2\n", case["tags"]["token"].as_str().unwrap()));
    let listed = own_cases(plan("fft", format!("# title: all\n{}", lines.collect::<String>()), &[]));
    assert_eq!(listed.len(), 190);
    for (listed, planned) in listed.iter().zip(&planned) {
        assert!(listed["shape"] == planned["shape"] && listed["status"] == "planned", "{listed}");
    }
}

#[test]
fn a_token_that_is_not_packed_is_skipped() {
    let start = "complex_forward_len_64_single_op_batch_2";
    let read = shapes(plan("fft", format!("{start}\n{start}_istride_2_CI_ostride_1_CI\n{start}_scale\n"), &[]));
    assert_eq!(read[0], "[64] 2 forward complex out single interleaved");
    assert_has(&read[1], &["istride_2_ci,"]);
    assert_has(&read[2], &["is scale"]);
    plan("fft", format!("{start}\n{}\n", start.replace("single", "quad")), &[]).exits(2).says(&["list.csv:2", "token"]);
}

#[test]
fn rocfft_tables_and_tuples_are_read() {
    let table = "#Cmd: measure -x 2-8 -y 2-8\n#\n# lengthx, lengthy, lengthz, batch, inlay, outlay, place, precision\n\
                 81, 1, 1, 3, 2, 4, out, single,\n8, 4, 1, 20, 3, 2, in, double,\n";
    let meant = ["[81] 3 forward real out single planar", "[8,4] 20 inverse real in double interleaved"];
    assert_eq!(shapes(plan("fft", table, &[])), meant);
    let dims = "dims,dtype\n\"[4, 2, 8]\",float\n3x5x2x8,HALF\n";
    assert_eq!(shapes(plan("reduce", dims, &[])), ["[4,2,8] fp32", "[3,5,2,8] fp16"]);
}

#[test]
fn a_sweep_file_names_a_list_beside_it_and_flags_replace_that() {
    let sandbox = Sandbox::new();
    sandbox.write("in/sweep.toml", "[[bench]]\nkernel = 'silu'\nshapes = 'layers.tsv'\n");
    sandbox.write("in/layers.tsv", "name\tB\tH\tbias\nup\t2\t8\tTrue\n");
    sandbox.write("more.json", "[[3, 9]]");
    let plan =
        |args: &[&str]| sandbox.run(&[&["plan", "in/sweep.toml", "--limit", "1", "--format", "json"], args].concat());
    assert_eq!(own_cases(plan(&[]))[0]["status"], "skipped");
    assert_eq!(own_cases(plan(&[]))[0]["tags"]["name"], "up");
    assert_eq!(shapes(plan(&["--set", "bias=False"])), ["2 8"]);
    assert_eq!(shapes(plan(&["--shapes", "more.json", "--shape", "1x1"])), ["1 1", "3 9"]);
    plan(&["--shapes", "gone.csv"]).exits(2).says(&["cannot read gone.csv"]);
    let suite = own_cases(sandbox.run(&["plan", "fft", "--shapes", "fft-short", "--format", "json"]));
    assert_eq!((suite.len(), suite[189]["tags"]["table"].as_str()), (190, Some("short_d4")));
}

#[test]
fn the_keys_around_a_json_list_hold_for_its_rows_or_are_named() {
    let text = r#"{ "dtype": "fp32", "by": "me", "problems": [], "about": { "batch": 3 }, "defaults": { "batch": 8 },
        "set": { "shapes": [[1, 2, 3], { "M": 4, "N": 5, "K": 6, "Batch": 2 }], "dtype": "bf16" } }"#;
    let ran = plan("gemm", text, &[]);
    assert_has(&ran.stderr, &["ignored columns: by, problems, about\n"]);
    assert_eq!(shapes(ran), ["1 2 3 8 bf16 same rcr", "4 5 6 2 bf16 same rcr"]);
    assert_has(&shapes(plan("gemm", r#"{ "bias": true, "shapes": [[1, 2, 3]] }"#, &[]))[0], &["bias is true"]);
}

#[test]
fn no_row_or_cell_is_left_out_without_a_word() {
    for (text, note) in [
        ("name,M,N,K\n# by size\nqkv,1,2,3\n#2 proj,4,5,6\n#3,7,8,9\n", "comments: 2, from line 4"),
        ("1x2x3\n# 4x5x6\n", "comments: 1, from line 2"),
        ("M,N,K,batch,dtype\n1,2,3\n", "where a row has no `dtype`"),
        (r#"[{ "M": 1, "N": 2, "K": 3, "dtype": "bf16" }, [4, 5, 6]]"#, "where a row has no `dtype`"),
    ] {
        plan("gemm", text, &[]).exits(0).says(&[note]);
    }
}

#[test]
fn every_token_of_a_line_runs_once_whatever_tables_the_suite_has() {
    let tokens = "complex_forward_len_64_single_ip_batch_1, complex_forward_len_128_double_op_batch_2";
    let meant = ["[64] 1 forward complex in single interleaved", "[128] 2 forward complex out double interleaved"];
    assert_eq!(shapes(plan("fft", format!("[\"{tokens}\"]"), &[])), meant);
    assert_eq!(shapes(plan("fft-short", format!("[rocFFT] mine\n{tokens}\n"), &[])), meant);
    let [only] = &own_cases(plan("fft-short", "length\n64\n", &[]))[..] else { panic!("expected one case") };
    assert!(only["bench"] == "fft-short" && only["tags"]["table"].is_null(), "{only}");
}
