//! Composable Kernel's reduce configs.

use serde_json::{Value as Json, json};

use crate::support::{Ran, Sandbox};

pub fn config() -> Json {
    let values = |values: &[i64]| json!({ "values": values });
    json!({
        "problem": {},
        "problem_size": { "input_shape": [[9, 3, 4], [2, 3, 5, 8]] },
        "tile_config": {
            "fixed": [{ "tile_m": 8, "tile_n": 64, "warp_per_block_m": 1, "warp_per_block_n": 1,
                        "warp_tile_m": 8, "warp_tile_n": 64, "thread_tile_m": 1, "thread_tile_n": 8 }],
            "combination": {
                "tile_m": values(&[8, 12]), "tile_n": values(&[64]), "warp_per_block_m": values(&[1]),
                "warp_per_block_n": values(&[1]), "warp_tile_m": values(&[8]), "warp_tile_n": values(&[64]),
                "thread_tile_m": values(&[1]), "thread_tile_n": values(&[4, 8]),
            },
        },
    })
}

fn names(change: impl FnOnce(&mut Json)) -> Ran {
    let (sandbox, mut config) = (Sandbox::new(), config());
    change(&mut config);
    sandbox.write("config.json", format!("{config:#}"));
    sandbox.run(&["plan", "config.json", "--format", "names"])
}

#[test]
fn names_are_those_of_the_valid_instances_with_fixed_tiles_first_and_shapes_innermost() {
    let instances = ["8x64_1x1_8x64_1x8_2x3x5x8", "8x64_1x1_8x64_1x4_9x3x4", "8x64_1x1_8x64_1x4_2x3x5x8"];
    let meant =
        ["threadwise", "multiblock"].map(|kind| instances.map(|name| format!("multiops_{kind}_{name}\n")).concat());
    assert_eq!(names(|_| {}).exits(0).says(&["10 skipped cases"]).stdout, meant.concat());

    let count = |ran: Ran| ran.exits(0).stdout.lines().count();
    assert_eq!(count(names(|config| drop(config["tile_config"].as_object_mut().unwrap().remove("combination")))), 2);
    assert_eq!(count(names(|config| drop(config["tile_config"].as_object_mut().unwrap().remove("fixed")))), 6);
    let half_filled = names(|config| config["tile_config"]["combination"]["tile_n"]["values"] = json!([]));
    assert_eq!(count(half_filled.says(&["`tile_n` is empty"])), 2);
}

#[test]
fn a_config_runs_on_our_kernel() {
    let sandbox = Sandbox::new();
    sandbox.write("config.json", config().to_string());
    assert_eq!(sandbox.sweep(&["config.json", "--only", "8x64_*_1x4,*"]).all_pass().len(), 4);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    names(|config| config["tile_config"]["fixed"][0]["tile_mm"] = json!(1))
        .exits(2)
        .says(&["config.json:29", "`tile_m`?"]);
    names(|config| config["problem_size"]["input_shape"][0] = json!([4, 8]))
        .exits(2)
        .says(&["config.json:5", "3 or 4"]);
    names(|config| config["tile_config"] = json!({})).exits(2).says(&["neither"]);
    names(|config| *config = json!({ "problems": [] })).exits(2).says(&["--shapes"]);
    let many = json!({ "values": (1..=99).collect::<Vec<_>>() });
    names(|config| {
        config["tile_config"]["combination"].as_object_mut().unwrap().values_mut().for_each(|list| *list = many.clone())
    })
    .exits(2)
    .says(&["1,000,000"]);
}
