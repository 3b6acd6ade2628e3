//! `--merge`.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value as Json, json};

use super::templates::moe;
use super::{reported, ship, timed, winning, with};
use crate::support::read;

const HEADER: &str = "cu_num,M,N,K,kernelId,splitK,us,kernelName,owner";

#[test]
fn a_row_is_replaced_only_by_a_checked_variant_that_beat_its_own_on_one_device() {
    let old = |m| timed(m, 1, 10.0);
    let rivals = [
        old(1),
        timed(2, 1, 5.1),
        with(old(3), json!({ "device": "node/1" })),
        old(5),
        with(old(6), json!({ "status": "wrong", "median_us": null })),
    ];
    let winners = (1..=8).map(|m| winning(with(timed(m, 2, 5.0), json!({ "max_error": (m != 5).then_some(0.0) }))));
    let sandbox = reported(&winners.chain(rivals).collect::<Vec<_>>());
    // The stored times would decide every row the other way.
    let rows = (2..=6).map(|m| format!("304,{m},64,32,1,0,999,name1,\"x\"\n")).collect::<String>();
    let kept = format!("{rows}\n304,7,64,32,2,0,999,name2\n80, 1,64,32,1,0,9,name1,y");
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: String| format!("{start}{}", text.replace('\n', end));
        sandbox.write("tuned.csv", saved(format!("{HEADER}\n304,1.0,64,32,1,0,0.1,name1,\"é, b\"\n{kept}")));
        ship(&sandbox, "--template aiter --merge tuned.csv").exits(0).says(&[
            "M=2,N=64,K=32: our variant is not over 3% faster",
            "M=3,N=64,K=32: the row's own variant ran on another device",
            "M=4,N=64,K=32: the row's own variant was not run",
            "M=5,N=64,K=32: our variant is not checked",
            "M=6,N=64,K=32: THE ROW'S OWN VARIANT FAILED",
            "1 row added, 1 replaced, and 1 already",
        ]);
        let merged =
            saved(format!("{HEADER}\n304,1,64,32,2,0,5.0,name2,\"é, b\"\n{kept}\n304,8,64,32,2,0,5.0,name2,\n"));
        assert_eq!(read(&sandbox, "tuned.csv"), merged);
        ship(&sandbox, "--template aiter --merge tuned.csv")
            .exits(0)
            .says(&["0 rows added, 0 replaced, and 3 already"]);
        assert_eq!(read(&sandbox, "tuned.csv"), merged);
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_left_as_it_was() {
    let sandbox = reported(&[winning(timed(1, 2, 5.0))]);
    for (template, content, message) in [
        ("aiter", &b"cu_num,M,N,K,us\n"[..], "no column `kernelId`"),
        ("aiter", b"", "no header"),
        ("aiter", b"M,N,K,\xb5s\n", "UTF-8"),
        ("aiter", b"M,N,K\n1,\"2,3\n4,5,6\n", "table:2: a quote"),
        ("json", b"{\"rows\": [", "not valid JSON"),
        ("json", b"M,N,K\n", "not a table of the form"),
        ("header", b"#pragma once\n", "cannot be merged"),
    ] {
        sandbox.write("table", content);
        ship(&sandbox, &format!("--template {template} --merge table")).exits(2).says(&[message]);
        assert_eq!(std::fs::read(sandbox.path("table")).unwrap(), content);
    }
    ship(&sandbox, "--template aiter --merge absent.csv").exits(2).says(&["absent.csv", "--out"]);
}

#[test]
fn json_tables_merge_too_and_a_link_and_a_mode_stay() {
    let sandbox =
        reported(&[winning(moe(1, 16, 1.0)), moe(1, 32, 2.0), winning(moe(2, 16, 1.0)), winning(moe(4, 16, 1.0))]);
    let (name, params) =
        ("configs/E=8,N=512,device_name=AMD_Instinct_MI300X.json", |block| moe(1, block, 1.0)["params"].clone());
    sandbox
        .write("configs/real", format!("{:#}", json!({ "triton_version": "3.4", "1": params(32), "2": params(32) })));
    std::fs::set_permissions(sandbox.path("configs/real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", sandbox.path(name)).unwrap();
    ship(&sandbox, "--template vllm --merge configs/real").exits(2).says(&["no row for this file"]);
    ship(&sandbox, "--template vllm --merge configs").exits(0).says(&["1 row added, 1 replaced"]);
    let merged = json!({ "triton_version": "3.4", "1": params(16), "2": params(32), "4": params(16) });
    assert_eq!(read(&sandbox, "configs/real"), format!("{merged:#}\n"));
    assert_eq!(sandbox.path("configs/real").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let mut table = ship(&sandbox, "--template json").json();
    table["rows"][0] = with(table["rows"][0].clone(), json!({ "params": params(32), "note": "mine" }));
    sandbox.write("table.json", table.to_string());
    ship(&sandbox, "--template json --merge table.json").exits(0).says(&["0 rows added, 1 replaced, and 2 already"]);
    let row = read(&sandbox, "table.json").parse::<Json>().unwrap()["rows"][0].clone();
    assert_eq!((&row["params"], &row["note"]), (&params(16), &json!("mine")));
}

#[test]
fn each_file_of_a_folder_gets_its_own_rows_and_a_csv_file_can_be_new() {
    let sandbox = reported(&[winning(timed(1, 2, 5.0)), winning(timed(2, 3, 5.0))]);
    let template = "{% set merge_key = ['M'] %}{% set merge_variant = ['id'] %}{% for row in rows %}
{{ file('m' ~ row.shape.M ~ '.csv') }}M,id\n{{ row.shape.M }},{{ row.params.kernelId }}\n{% endfor %}";
    sandbox.write("t.jinja", template);
    sandbox.write("tables/m1.csv", "M,id\n9,9\n");
    ship(&sandbox, "--template t.jinja --merge tables").exits(0);
    assert_eq!(
        ["m1", "m2"].map(|name| read(&sandbox, &format!("tables/{name}.csv"))),
        ["M,id\n9,9\n1,2\n", "M,id\n2,3\n"]
    );
}
