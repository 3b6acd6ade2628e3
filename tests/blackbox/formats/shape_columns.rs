//! Columns that change the problem are matched, or their rows are skipped.

use super::{plan, shapes};
use crate::support::{Sandbox, assert_ends, assert_has};

const TUNED: &str = "gfx,M,N,K,bias,dtype,outdtype,scaleAB,splitK,us\n\
                     gfx950,9,24,40,False,torch.bfloat16,torch.float32,False,13,7.9\n\
                     gfx942,9,24,40,False,torch.bfloat16,torch.float32,False,2,9.1\n\
                     gfx950,9,24,40,True,torch.bfloat16,torch.float32,False,1,8.0\n\
                     gfx950,9,24,40,False,torch.int8,torch.float32,False,1,4.0\n";

#[test]
fn a_sweep_runs_the_rows_that_it_can_once_and_skips_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("tuned.csv", TUNED);
    let ran = sandbox.sweep(&["gemm", "--limit", "1", "--shapes", "tuned.csv"]);
    assert_eq!(ran.stderr.matches("tuned.csv: ignored columns: gfx, splitK, us\n").count(), 1, "{}", ran.stderr);
    let [good, bias, int8] = &super::own_cases(ran)[..] else { panic!("expected three shapes") };
    assert!(good["status"] == "pass" && good["checked"] == true && good["params"]["split_k"] == 1, "{good}");
    assert!(good["shape"]["dtype"] == "bf16" && good["shape"]["out_dtype"] == "fp32", "{good}");
    assert_ends(bias, "skipped", &["bias is true", "gemm cannot"]);
    assert_ends(int8, "skipped", &["dtype is int8"]);
    assert_eq!(int8["shape"]["dtype"], "int8");
}

#[test]
fn a_report_that_is_read_back_skips_the_same_rows() {
    let statuses = |list: &str| {
        super::own_cases(plan("gemm", list, &[])).iter().map(|case| case["status"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(statuses(&plan("gemm", TUNED, &[]).stdout), ["planned", "skipped", "skipped"]);
}

#[test]
fn set_overrides_a_column_by_its_own_name_or_its_key() {
    let all = ["--set", "dtype=fp16,bf16", "--set", "bias=false", "--set", "outdtype=torch.float16"];
    assert_eq!(shapes(plan("gemm", TUNED, &all)), ["9 24 40 1 fp16 fp16 rcr", "9 24 40 1 bf16 fp16 rcr"]);
    let quantised = "M,N,q_dtype_w\n1,2,torch.float8_e4m3fn\n";
    assert_has(&shapes(plan("gemm", quantised, &["--set", "K=3"]))[0], &["q_dtype_w is float8_e4m3fn"]);
    assert_eq!(shapes(plan("gemm", quantised, &["--set", "K=3", "--set", "dtype=bf16"])), ["1 2 3 1 bf16 same rcr"]);
    plan("gemm", "M,N,K\n1,2,3\n", &["--set", "scaleAB=false"]).exits(2).says(&["unknown param or shape key"]);
}

#[test]
fn batches_transposes_and_layouts_have_many_names() {
    for (header, row, meant) in [
        ("b", "16", "16 fp16 same rcr"),
        ("Batch Count,a_type,b_type,c_type", "2,bf16_r,bf16_r,f32_r", "2 bf16 fp32 rcr"),
        ("a_type,b_type,c_type,d_type", "bf16_r,bf16_r,f32_r,f32_r", "1 bf16 fp32 rcr"),
        ("DType,D_Type,stride_a", "bf16,fp32,24", "1 bf16 fp32 rcr"),
        ("transA,transB,lda,ldb,ldc", "T,N,6,6,4", "1 fp16 same rcc"),
        ("trans_a,trans_b", "False,True", "1 fp16 same rcr"),
        ("layout", "NT", "1 fp16 same crc"),
        ("layout", "RRR", "1 fp16 same rrr"),
        ("layout_a,layout_b,layout_c,stride_a,stride_b", "ColumnMajor,RowMajor,RowMajor,4,0", "1 fp16 same crr"),
    ] {
        assert_eq!(shapes(plan("gemm", format!("M,N,K,{header}\n4,5,6,{row}\n"), &[])), [format!("4 5 6 {meant}")]);
    }
    for (header, row, reason) in [
        ("dtype_a,dtype_b", "fp16,fp8", "dtype_b is fp8"),
        ("lda", "8", "lda is 8"),
        ("lda", "24", "lda is 24"),
        ("ldc", "20", "ldc is 20"),
        ("beta", "1", "beta"),
    ] {
        assert_has(&shapes(plan("gemm", format!("M,N,K,{header}\n4,5,6,{row}\n"), &[]))[0], &[reason]);
    }
    plan("gemm", "M,N,K,transA,batch\n4,5,6,T,\n7,8,9,T,2\n4,4,4,T,,\n", &[]).exits(0).says(&["as BLAS has them"]);
}

#[test]
fn a_kernel_without_the_key_runs_only_the_rows_that_ask_for_what_it_does() {
    let read = shapes(plan("silu", "B,H,dtype,batch\n2,8,torch.bfloat16,1\n3,8,fp16,1\n4,8,bf16,2\n", &[]));
    assert_eq!(read[0], "2 8");
    assert_has(&read[1], &["dtype is fp16"]);
    assert_has(&read[2], &["batch is 2"]);
}

#[test]
fn a_program_takes_the_columns_that_its_command_reads() {
    let sandbox = Sandbox::new();
    sandbox.write("tuned.csv", TUNED);
    sandbox.write("odd.csv", "M,N,K,dtype,scale\n1,2,3,f16,0.125\n");
    sandbox.write("grouped.csv", "M;N;K;dtype;scale\n1;2;5.120;f16;1\n");
    let command = "command = ['sh', '-c', 'echo Perf: 1 us/launch', '{{ M }}', '{{ N }}', '{{ K }}'";
    sandbox.write(
        "typed.toml",
        format!("[[bench]]\n{command}, '{{{{ dtype }}}}', '{{{{ scale }}}}']\nshapes = 'odd.csv'"),
    );
    sandbox.write("plain.toml", format!("[[bench]]\n{command}]\nshapes = {{ M = 1, N = 1, K = 1 }}"));
    let sweep = |args: &str| sandbox.sweep(&args.split(' ').collect::<Vec<_>>());
    let commands =
        |args| sweep(args).exits(0).cases().iter().map(|case| case["command"].to_string()).collect::<Vec<_>>();

    assert_has(&commands("typed.toml")[0], &[" 1 2 3 f16 0.125"]);
    let typed = commands("typed.toml --shapes tuned.csv --set scale=2 --set outdtype=fp32 --set bias=false");
    assert!(typed.len() == 2 && typed[0].contains(" 9 24 40 bf16 2") && typed[1].contains(" int8 2"), "{typed:?}");
    sweep("typed.toml --shapes grouped.csv").exits(2).says(&["grouped.csv:2", "5120"]);
    assert_ends(&sweep("plain.toml --shapes tuned.csv").exits(1).cases()[0], "skipped", &["dtype is bf16"]);
    assert_has(&commands("plain.toml --shapes tuned.csv --set dtype=bf16 --set outdtype=fp32")[0], &[" 9 24 40"]);
}

#[test]
fn a_column_that_is_a_param_must_agree_with_it_or_be_set() {
    let sandbox = Sandbox::new();
    sandbox.write("list.csv", "M,dtype\n1,half\n2,bf16\n");
    let bench = "[[bench]]\ncommand = ['echo', '{{ M }}', '{{ dtype }}']\nshapes = 'list.csv'";
    sandbox.write("sweep.toml", format!("{bench}\nparams = {{ dtype = ['fp16'] }}"));
    let plan = |args: &[&str]| shapes(sandbox.run(&[&["plan", "sweep.toml", "--format", "json"], args].concat()));
    let read = plan(&[]);
    assert_eq!(read[0], "1");
    assert_has(&read[1], &["dtype is bf16", "`dtype` is a param; make it a shape key"]);
    assert_eq!(plan(&["--set", "dtype=bf16"]), ["1", "2"]);
}
