//! What a result says of its GPU's state, from a sysfs tree laid out as amdgpu's.

use serde_json::{Value as Json, json};

use super::{sweep_probe, with_probe};
use crate::nodes::conditions;
use crate::support::rocm::with_stand_in;
use crate::support::{Background, Sandbox, assert_has, read, wait_until, words};

/// The stand-in's second GPU. The first has a folder with nothing in it.
const CARD: &str = "sys/bus/pci/devices/0000:11:00.0";
const KFD: &str = "sys/class/kfd/kfd";

fn with_sysfs() -> Option<Sandbox> {
    let sandbox = with_probe(with_stand_in()?);
    let sensors = [("freq1", 2_100_000_000), ("freq2", 1_300_000_000), ("temp1", 41_000), ("temp2", 58_500)];
    for (sensor, value) in sensors {
        sandbox.write(&format!("{CARD}/hwmon/hwmon0/{sensor}_input"), format!("{value}\n"));
    }
    sandbox.write(&format!("{CARD}/hwmon/hwmon0/power1_average"), "431250000\n");
    sandbox.write("sys/bus/pci/devices/0000:10:00.0/vendor", "0x1002\n");
    // A CPU, and then the GPUs in the other order than HIP's.
    for (node, (gpu_id, location)) in [(0, 0), (4711, 0x1100), (815, 0x1000)].into_iter().enumerate() {
        sandbox.write(&format!("{KFD}/topology/nodes/{node}/gpu_id"), format!("{gpu_id}\n"));
        let properties = format!("device_id 29857\nlocation_id {location}\ndomain 0\ndrm_render_minor 128\n");
        sandbox.write(&format!("{KFD}/topology/nodes/{node}/properties"), properties);
    }
    let root = sandbox.path("sys");
    Some(sandbox.with("HIPSWEEP_SYSFS", root))
}

/// Whole or not at all, since a worker may be reading it.
fn write_metrics(sandbox: &Sandbox, minor: u8, offset: usize, value: u64) {
    let mut table = [0; 120];
    table[..4].copy_from_slice(&[120, 0, 1, minor]);
    table[offset..][..8].copy_from_slice(&value.to_le_bytes());
    sandbox.write("metrics", table);
    std::fs::rename(sandbox.path("metrics"), sandbox.path(&format!("{CARD}/gpu_metrics"))).unwrap();
}

fn only_case(sandbox: &Sandbox, device: u32) -> Json {
    sweep_probe(sandbox, &format!("--device {device}")).exits(0).cases().remove(0)
}

#[test]
fn readings_go_with_the_pci_address_whatever_the_index_and_absent_ones_stay_absent() {
    let Some(sandbox) = with_sysfs() else { return };
    sandbox.write(&format!("{CARD}/vbios_version"), "113-M3000100-102\n");
    sandbox.write(&format!("{CARD}/fw_version/smc_fw_version"), "0x00557000\n");
    let sandbox = sandbox.with("ROCR_VISIBLE_DEVICES", "1,0");
    let report = sweep_probe(&sandbox, "--device 0").exits(0).json();
    assert_eq!(conditions(&report["cases"][0]), json!([2100, 1300, 58.5, 431.25, null, null]));
    assert_eq!(report["devices"][0]["firmware_version"], "VBIOS 113-M3000100-102, SMC 0x00557000");
    assert_has(report["devices"][0]["compiler_version"].as_str().unwrap(), &["libhiprtc.so.6."]);

    let report = sweep_probe(&sandbox, "--device 1").exits(0).json();
    assert_eq!(conditions(&report["cases"][0]), json!([null, null, null, null, null, null]));
    assert!(report["devices"][0]["firmware_version"].is_null());
}

#[test]
fn a_throttled_case_keeps_its_samples_and_rdnas_false_alarm_is_ignored() {
    const POWER: u64 = 1;
    const HOT_SPOT: u64 = 1 << 36;
    for (isa, reasons, throttled) in
        [("gfx942", HOT_SPOT, true), ("gfx1100", HOT_SPOT, false), ("gfx1100", HOT_SPOT | POWER, true)]
    {
        let Some(sandbox) = with_sysfs() else { return };
        write_metrics(&sandbox, 3, 112, reasons);
        let case = only_case(&sandbox.with("STANDIN_ISA", isa), 1);
        assert!(case["throttled"] == throttled && case["samples_us"].as_array().unwrap().len() == 3, "{case}");
    }
}

#[test]
fn a_count_of_throttled_ticks_flags_a_case_only_if_it_moves_meanwhile() {
    let Some(sandbox) = with_sysfs() else { return };
    write_metrics(&sandbox, 6, 40, 77);
    assert_eq!(only_case(&sandbox, 1)["throttled"], false);

    // The worker is held inside its case, so that the count surely moves between two of its readings.
    sandbox.write("standin.log", "");
    let mut sweep = sandbox.coordinator(&words("sweep k.toml --runtime hip --device 1 --samples 3 --format json"));
    let running = Background::start(sweep.env("STANDIN_HANG", "probe").env("STANDIN_WAKE", sandbox.path("go")));
    wait_until("the kernel runs", || read(&sandbox, "standin.log").contains("\"probe\""));
    write_metrics(&sandbox, 6, 40, 78);
    sandbox.write("go", "");
    assert_eq!(running.end().exits(0).cases()[0]["throttled"], true);
}

#[test]
fn only_a_process_with_waves_on_this_gpu_makes_it_shared() {
    let Some(sandbox) = with_sysfs() else { return };
    for (process, gpu_id, units) in [(100, 4711, 0), (200, 4711, 0), (200, 815, 304)] {
        sandbox.write(&format!("{KFD}/proc/{process}/queues/{gpu_id}/gpuid"), gpu_id.to_string());
        sandbox.write(&format!("{KFD}/proc/{process}/stats_{gpu_id}/cu_occupancy"), format!("{units}\n"));
    }
    assert_eq!([0, 1].map(|device| only_case(&sandbox, device)["shared"].clone()), [true, false]);
}

#[test]
fn where_waves_are_not_counted_a_queue_beyond_the_agents_own_makes_it_shared() {
    let Some(sandbox) = with_sysfs() else { return };
    for (process, gpu_id) in [(100, 4711), (200, 815), (300, 815)] {
        for queue in 0..2 {
            sandbox.write(&format!("{KFD}/proc/{process}/queues/{queue}/gpuid"), gpu_id.to_string());
        }
    }
    assert_eq!([0, 1].map(|device| only_case(&sandbox, device)["shared"].clone()), [true, false]);
}

#[test]
fn work_on_another_partition_does_not_make_partition_0_shared() {
    let Some(sandbox) = with_sysfs() else { return };
    for (process, queue_on) in [(100, 815), (200, 816)] {
        sandbox.write(&format!("{KFD}/proc/{process}/queues/0/gpuid"), queue_on.to_string());
        sandbox.write(
            &format!("{KFD}/proc/{process}/stats_815/cu_occupancy"),
            if queue_on == 815 { "0\n" } else { "38\n" },
        );
    }
    assert_eq!(only_case(&sandbox, 0)["shared"], false);
}
