//! What a list says besides its shapes: their weights, its type, and its encoding.

use serde_json::{Value as Json, json};

use super::{own_cases, plan, shapes};
use crate::support::{DOUBLING, Kernel, Ran, Sandbox, read, words};

fn weights(ran: Ran) -> Json {
    own_cases(ran).iter().map(|case| case["tags"]["weight"].clone()).collect()
}

#[test]
fn counts_and_repeats_are_weights() {
    for column in ["weight", "Count", "counts", "call_count"] {
        let list = format!("M,N,K,{column}\n1,1,1,10\n2,2,2,25%\n1,1,1,5\n3,3,3,\n4,4,4,0\n");
        assert_eq!(weights(plan("gemm", list, &[])), json!([15, 0.25, 1, 0]));
    }
    assert_eq!(weights(plan("gemm", "1x1x1\n2x2x2\n1x1x1\n", &[])), json!([2, 1]));
    assert_eq!(weights(plan("gemm", "1x1x1\n2x2x2\n", &[])), json!([null, null]));
    assert_eq!(
        weights(plan("gemm", "M,N,K,count\n1,1,1,4\n", &["--shapes", "list.csv", "--shape", "2x2x2"])),
        json!([1, 8])
    );
    assert_eq!(weights(plan("gemm", "M,N,K,weight\n1,1,1,q_proj\n", &[]).says(&["line 2", "`q_proj`"])), json!([null]));
    plan("gemm", "M;N;K;count\n1;1;1;5.120\n", &[]).exits(0).says(&["thousands separator"]);
}

#[test]
fn a_key_named_count_stays_a_key() {
    let sandbox = Kernel { shapes: "{ N = 1, count = 1 }", ..DOUBLING }.in_sandbox();
    sandbox.write("list.csv", "N,count\n8,3\n");
    let cases = own_cases(sandbox.run(&words("plan k.toml --shapes list.csv --format json")));
    assert_eq!((&cases[0]["shape"]["count"], &cases[0]["tags"]), (&json!(3), &json!({})));
}

#[test]
fn a_type_that_is_left_to_the_default_is_named_with_what_the_files_name_suggests() {
    let sandbox = Sandbox::new();
    let notes = |name: &str, list: &str, flags: &str| {
        sandbox.write(name, list);
        sandbox.run(&words(&format!("plan gemm --arch gfx942 --shapes {name} {flags}"))).exits(0)
    };
    notes("a8w8_untuned_gemm.csv", "M,N,K\n1,2,3\n", "").says(&["run as fp16 by default", "suggests int8 or fp8"]);
    notes("bf16_batched.csv", "M,N,K,dtype\n1,2,3,fp32\n2,2,3,\n", "")
        .says(&["the rows that name no type", "suggests bf16"]);
    assert!(!notes("plain.csv", "M,N,K\n1,2,3\n", "").says(&["run as fp16"]).stderr.contains("suggests"));
    assert!(!notes("a4w4.csv", "M,N,K\n1,2,3\n", "--set dtype=bf16").stderr.contains("a4w4"));
    assert!(!notes("a4w4.csv", "M,N,K,dtype\n1,2,3,bf16\n", "").stderr.contains("a4w4"));
}

#[test]
fn text_that_is_not_utf8_is_refused_where_it_would_be_used() {
    plan("gemm", b"M,N,K,name\n1,2,3,ok\n2,2,3,gr\xf6\xdfe\n", &[]).exits(2).says(&["list.csv:3", "not valid UTF-8"]);
    plan("gemm", b"1x2x3\n64\xd7256\xd7512\n", &[]).exits(2).says(&["list.csv:2", "not valid UTF-8"]);
    assert_eq!(shapes(plan("gemm", b"# caf\xe9\nM,N,K,\xb5s\n1,2,3,4\n", &[]).says(&["UTF-8"])).len(), 1);
    plan("gemm", "M,N,K,name\n1,2,3,\u{fffd}\n", &[]).exits(0);

    let sandbox = DOUBLING.in_sandbox();
    let manifest = read(&sandbox, "k.toml");
    sandbox.write("s.toml", "[[bench]]\nkernel = 'k.toml'");
    sandbox.write("k.toml", [b"# caf\xe9\n", manifest.as_bytes()].concat());
    sandbox.run(&["plan", "s.toml"]).exits(0);
    sandbox.write("k.toml", [b"name = 'caf\xe9'", manifest.strip_prefix("name = \"k\"").unwrap().as_bytes()].concat());
    for target in ["k.toml", "s.toml"] {
        sandbox.run(&["plan", target]).exits(2).says(&["k.toml:1", "not valid UTF-8"]);
    }
}
