//! Agents that die, freeze, are cut off or get things wrong.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;

use super::*;
use crate::support::{assert_ends, column, processes_in};

#[test]
fn a_frozen_agents_work_goes_to_another_and_its_stale_results_change_nothing() {
    let sandbox = LOGGING.in_sandbox();
    let mut serve = serve(&sandbox, "");
    let frozen = agent(&sandbox, "--device 0", &[("STALL_FROM", "10")]);
    let id = detach(&sandbox, "");
    wait_until("a kernel stalls", || sandbox.path("stalled").exists() && status(&sandbox, &id)["counts"]["pass"] == 9);
    frozen.signal(Signal::STOP);
    sandbox.write("go", "");
    serve.wait_to_say("/0 has left");
    let _other = agent(&sandbox, "--device 1", &[]);
    let report = finished(&sandbox, &id);
    assert_all_passed(&report, 40);
    assert_eq!(reruns(&sandbox), 1);

    frozen.signal(Signal::CONT);
    wait_for_devices(&sandbox, 2);
    assert_eq!(
        sandbox.run(&words("sweep k.toml --samples 2 --shape 99 --each-device --format json")).all_pass().len(),
        2
    );
    assert_eq!(finished(&sandbox, &id), report);
}

/// Passes bytes to and from `address`, and swallows them while the flag is set.
fn unreliable_link(address: String) -> (String, Arc<AtomicBool>) {
    let (listener, is_cut) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let (own, flag) = (listener.local_addr().unwrap().to_string(), is_cut.clone());
    std::thread::spawn(move || {
        for near in listener.incoming().flatten().filter(|_| !flag.load(Ordering::SeqCst)) {
            let Ok(far) = TcpStream::connect(&address) else { return };
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                let flag = flag.clone();
                std::thread::spawn(move || {
                    let mut bytes = [0; 4096];
                    while let Ok(count @ 1..) = from.read(&mut bytes) {
                        if !flag.load(Ordering::SeqCst) && to.write_all(&bytes[..count]).is_err() {
                            break;
                        }
                    }
                    to.shutdown(Shutdown::Both).ok();
                });
            }
        }
    });
    (own, is_cut)
}

#[test]
fn an_agent_that_is_cut_off_works_on_and_delivers_when_it_is_back() {
    let sandbox = LOGGING.in_sandbox();
    let mut serve = serve(&sandbox, "");
    let (link, is_cut) = unreliable_link(access(&sandbox, "agent.access").address);
    let _agent = agent(&sandbox, &format!("--device 0 --coordinator {link}"), &[("STALL_FROM", "10")]);
    let id = detach(&sandbox, "");
    sandbox.wait_for_a_stall();
    is_cut.store(true, Ordering::SeqCst);
    sandbox.write("go", "");
    serve.wait_to_say("/0 has left");
    wait_until("it is said", || {
        status(&sandbox, &id)["waits_for"].as_str().is_some_and(|wanted| wanted.starts_with("a device: CPU"))
    });
    is_cut.store(false, Ordering::SeqCst);
    assert_all_passed(&finished(&sandbox, &id), 40);
    assert_eq!(reruns(&sandbox), 0);
}

#[test]
fn sigterm_lets_the_running_case_finish_and_hands_back_the_rest() {
    let sandbox = LOGGING.in_sandbox();
    let _serve = serve(&sandbox, "");
    let mut draining = agent(&sandbox, "--device 0 --drain 120", &[("STALL_FROM", "5")]);
    let id = detach(&sandbox, "");
    sandbox.wait_for_a_stall();
    draining.signal(Signal::TERM);
    wait_until("it is seen to drain", || devices(&sandbox)[0]["state"] == "draining");
    assert!(!draining.has_ended());
    sandbox.write("go", "");
    draining.end().exits(0);
    wait_for_devices(&sandbox, 0);
    assert_eq!((status(&sandbox, &id)["counts"]["pass"].as_u64(), runs(&sandbox).len()), (Some(5), 5));

    let _next = agent(&sandbox, "--device 1", &[]);
    assert_all_passed(&finished(&sandbox, &id), 40);
    assert_eq!(reruns(&sandbox), 0);
}

#[test]
fn a_case_that_kills_every_agent_fails_after_three_and_the_others_pass() {
    let body = "if (mode == 5) { kill(getppid(), SIGKILL); pause(); }\n  EACH out[i] = 2 * x[i];";
    let sandbox =
        Kernel { preamble: "#include <signal.h>\n#include <unistd.h>", body, modes: 12, ..DOUBLING }.in_sandbox();
    let sweep = Background::listening(&sandbox, "");
    let statuses = [(); 4].map(|()| agent(&sandbox, "--device 0,1", &[]).end().status);
    assert_eq!(statuses, [None, None, None, Some(0)]);
    let mut cases = assert_consistent(&sweep.end().exits(1).json());
    assert_ends(&cases.remove(5), "crashed", &["3 agents died"]);
    assert_eq!(column(&cases, "status"), ["pass"; 11]);
    wait_until("the dead agents' workers are gone", || processes_in(&sandbox).is_empty());
}

#[test]
fn an_agent_that_cannot_start_its_device_costs_no_case_however_often_it_is_restarted() {
    let sandbox = Kernel { modes: 3, ..DOUBLING }.in_sandbox();
    sandbox.write("failing", "case \"$*\" in *-shared*) exit 1;; esac\nexec c++ \"$@\"\n");
    let (sweep, compiler) = (Background::listening(&sandbox, ""), format!("sh {}", sandbox.path("failing").display()));
    for _ in 0..4 {
        agent(&sandbox, "--device 0 --cache-dir empty", &[("CXX", &compiler)]).end().exits(3).says(&["cannot build"]);
    }
    agent(&sandbox, "--device 0", &[]).end().exits(0);
    sweep.end().all_pass();
}

#[test]
fn a_device_that_comes_back_with_another_compiler_keeps_its_lane_under_a_new_name() {
    let sandbox = LOGGING.in_sandbox();
    sandbox.write("newer", "[ \"$1\" = --version ] && echo 'c++ 99' && exit\nexec c++ \"$@\"\n");
    let sweep = Background::listening(&sandbox, "--each-device");
    let first = agent(&sandbox, "--device 0", &[("STALL_FROM", "10")]);
    sandbox.wait_for_a_stall();
    drop(first);
    wait_for_devices(&sandbox, 0);
    agent(&sandbox, "--device 0", &[("CXX", &format!("sh {}", sandbox.path("newer").display()))]).end().exits(0);
    let ran = sweep.end();
    assert!(ran.json()["devices"][1]["id"].as_str().unwrap().ends_with("/0#2"));
    ran.all_pass();
}
