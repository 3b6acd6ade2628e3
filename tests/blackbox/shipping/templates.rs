//! The built-in templates, and users' own.

use serde_json::json;

use super::{reported, ship, timed, winning, with};
use crate::support::rocm::installed;
use crate::support::{Ran, Sandbox, csv_rows, read, words};

const HOSTILE: &str = "=a\"b\\,*/ ??/\n#error é\\";

fn compile_and_run(sandbox: &Sandbox, program: &str) -> String {
    sandbox.write("main.cpp", format!("#include <cstdio>\n#include \"table.h\"\n{program}"));
    let flags = words("-std=c++17 -Wall -Wextra -pedantic -Werror main.cpp -o main");
    Ran::from(sandbox.command("c++", &flags).output().unwrap()).exits(0);
    Ran::from(sandbox.command(sandbox.path("main"), &[]).output().unwrap()).exits(0).stdout
}

#[test]
fn the_header_and_the_python_lookup_take_the_nearest_shape() {
    let small = json!({ "model": "MI308X", "device": "small/0" });
    let sandbox = reported(
        &[timed(16, 1, 1.0), timed(64, 2, 1.0), timed(4096, 3, 1.0), with(timed(16, 4, 1.0), small)].map(winning),
    );
    ship(&sandbox, "--template header --out table.h").exits(0);
    let queries = [(1, 304), (32, 304), (33, 304), (512, 0), (513, 256), (4096, 64), (0, 304)];
    let calls = queries.map(|(m, units)| format!("show(lookup(\"gfx942:xnack-\", {{{m}}}, {units}));")).concat();
    let program = format!(
        "using namespace hipsweep::gemm;
        static_assert(!lookup(\"gfx950\", {{16}}) && lookup(\"gfx942\", {{16, 1, 1}})->variant == 0);
        template <long long Id> long long id() {{ return Id; }}
        void show(const Entry* entry) {{
          printf(\"%lld \", entry ? dispatch(*entry, [](auto i) {{ return id<variants[i].params.kernelId>(); }}) : 0);
        }}
        int main() {{ {calls} }}"
    );
    assert_eq!(compile_and_run(&sandbox, &program), "1 1 2 2 3 4 0 ");

    let Some(python) = installed("HIPSWEEP_TEST_PYTHON").map(|bin| bin.join("python")) else {
        return;
    };
    ship(&sandbox, "--template json --out table.json").exits(0);
    sandbox.write("lookup.py", sandbox.run(&["templates", "lookup"]).exits(0).stdout);
    let script = format!(
        "import json, lookup\nfor m, units in {queries:?}:
        row = lookup.lookup(json.load(open('table.json')), 'gemm', 'gfx942:xnack-', dict(M=m), units)
        print(row['params']['kernelId'] if row else 0, end=' ')"
    );
    assert_eq!(
        Ran::from(sandbox.command(python, &["-c", &script]).output().unwrap()).exits(0).stdout,
        "1 1 2 2 3 4 0 "
    );
}

#[test]
fn a_header_holds_every_kind_of_value_and_text_stays_text() {
    let case = |dims, params| {
        winning(with(
            timed(1, 1, 1.0),
            json!({ "group": "1 new", "variant": format!("{HOSTILE}{dims}"), "params": params, "shape": { "dims": dims, "int": "fp16" } }),
        ))
    };
    let bare = winning(with(timed(1, 1, 1.0), json!({ "group": "std", "shape": {}, "params": {} })));
    let sandbox = reported(&[
        case(json!([8, 4]), json!({ "class": HOSTILE, "depth": 16, "scale": 1, "fused": true })),
        case(json!(7), json!({ "depth": "deep", "scale": 0.5 })),
        bare,
    ]);
    ship(&sandbox, "--template header --out table.h").exits(0);
    let program = "using namespace hipsweep::_1_new;
        static_assert(lookup(\"gfx942\", {{9}})->variant == 1 && !lookup(\"gfx942\", {{9}, \"bf16\"}));
        static_assert(variants[0].params.depth == \"16\" && variants[1].params.scale == 0.5 && !variants[1].params.fused);
        static_assert(hipsweep::std_::lookup(\"gfx942\", {})->compute_units == 304);
        int main() { printf(\"%s\", variants[0].params.class_.data()); }";
    assert_eq!(compile_and_run(&sandbox, program), HOSTILE);
    assert_eq!(ship(&sandbox, "--template json").json()["rows"][0]["params"]["class"], HOSTILE);
}

#[test]
fn aiters_csv_takes_its_ids_from_params_or_tags() {
    let tagged =
        json!({ "params": { "splitK": 2 }, "tags": { "kernelId": "7", "kernelName": HOSTILE }, "max_error": null });
    let fast = with(timed(16, 3, 12.3456), json!({ "tflops": 1.5, "gbps": 20.0 }));
    let table = ship(&reported(&[fast, with(timed(32, 0, 2.0), tagged)].map(winning)), "--template aiter")
        .exits(0)
        .says(&["NOT CHECKED"])
        .stdout;
    let start = "gfx,cu_num,M,N,K,kernelId,splitK,us,kernelName,tflops,bw,errRatio\ngfx942,304,16,64,32,3,0,12.35,name3,1.5,20.0,0.0\n";
    assert!(table.starts_with(start), "{table}");
    let last = &csv_rows(&table)[1];
    assert_eq!(
        ["kernelId", "splitK", "kernelName", "errRatio"].map(|name| &last[name]),
        ["7", "2", &format!("'{HOSTILE}"), ""]
    );

    let typed = |dtype| {
        winning(with(timed(1, 1, 1.0), json!({ "shape": { "M": 1, "N": 2, "K": 3, "batch": 4, "dtype": dtype } })))
    };
    let rows = csv_rows(&ship(&reported(&[typed("int8"), typed("e4m3fnuz")]), "--template aiter").exits(0).stdout);
    assert_eq!(
        [&rows[0]["B"], &rows[0]["q_dtype_w"], &rows[1]["q_dtype_w"]],
        ["4", "torch.int8", "torch.float8_e4m3fnuz"]
    );

    let nameless = reported(&[winning(with(timed(1, 1, 1.0), json!({ "params": { "kernelId": 1 } })))]);
    ship(&nameless, "--template aiter --out a.csv").exits(2).says(&["`kernelName`", "gemm k1"]);
    assert!(!nameless.path("a.csv").exists());
    let laid_out =
        |layout| winning(with(timed(1, 1, 1.0), json!({ "shape": { "M": 1, "N": 2, "K": 3, "layout": layout } })));
    ship(&reported(&[laid_out("rcr"), laid_out("rrr")]), "--template aiter").exits(2).says(&["comes twice"]);
}

pub fn moe(tokens: u32, block: u32, microseconds: f64) -> serde_json::Value {
    let params = json!({ "BLOCK_SIZE_M": block, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 32, "GROUP_SIZE_M": 1 });
    with(
        timed(1, block, microseconds),
        json!({ "params": params, "shape": { "M": tokens, "E": 8, "N": 512, "dtype": "bf16" } }),
    )
}

#[test]
fn vllm_gets_a_file_for_each_layer_and_type() {
    let quantised = json!({ "shape": { "M": 1, "E": 8, "N": 512, "dtype": "fp8_w8a8", "block_shape": [128, 128] } });
    let sandbox = reported(&[moe(1, 16, 1.0), moe(64, 32, 1.0), with(moe(1, 64, 1.0), quantised)].map(winning));
    ship(&sandbox, "--template vllm").exits(2).says(&["2 files", "--out DIR"]);
    ship(&sandbox, "--template vllm --out configs").exits(0);
    let file = |suffix| {
        read(&sandbox, &format!("configs/E=8,N=512,device_name=AMD_Instinct_MI300X{suffix}.json"))
            .parse::<serde_json::Value>()
            .unwrap()
    };
    assert_eq!(file(""), json!({ "1": moe(1, 16, 1.0)["params"], "64": moe(1, 32, 1.0)["params"] }));
    assert_eq!(file(",dtype=fp8_w8a8,block_shape=[128,128]")["1"]["BLOCK_SIZE_M"], 64);
    ship(&reported(&[winning(timed(1, 1, 1.0))]), "--template vllm").exits(2).says(&["E or num_experts"]);
}

#[test]
fn a_built_in_template_can_be_copied_and_changed() {
    let sandbox = reported(&[winning(with(timed(16, 3, 1.0), json!({ "group": "../up" })))]);
    let source = sandbox.run(&["templates", "aiter"]).exits(0).stdout;
    sandbox.write("mine.jinja", format!("\u{feff}{}", source.replace("cu_num", "units").replace('\n', "\r\n")));
    assert_eq!(
        ship(&sandbox, "--template mine.jinja").stdout,
        ship(&sandbox, "--template aiter").stdout.replace("cu_num", "units")
    );
    for (source, message) in [
        ("\n{{ rows[0].typo }}", "mine.jinja:2: undefined"),
        ("{% for %}", "mine.jinja:1"),
        ("{{ file(rows[0].group) }}", "not a plain file name"),
    ] {
        sandbox.write("mine.jinja", source);
        ship(&sandbox, "--template mine.jinja --out made").exits(2).says(&[message]);
    }
    ship(&sandbox, "--template heder").exits(2).says(&["did you mean `header`"]);
    ship(&reported(&[timed(1, 1, 1.0)]), "--template header").exits(2).says(&["no winner"]);
}
