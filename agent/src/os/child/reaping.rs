//! Waits for the processes that children leave behind.

use std::time::{Duration, Instant};

use rustix::process::{self, Pid, WaitOptions};

use super::EXIT_LIMIT;

/// Makes orphaned grandchildren ours, so that `reap_all` can wait for them.
pub fn adopt_orphans() {
    // Without it they are still killed, only not waited for.
    process::set_child_subreaper(Some(process::getpid())).ok();
}

/// In the background. An agent that runs for months would otherwise collect a dead child's orphans as zombies.
pub fn reap_group(group: Pid) {
    let reap = move || while process::waitpgid(group, WaitOptions::empty()).is_ok() {};
    std::thread::Builder::new().spawn(reap).ok();
}

/// Waits for every child that has been killed, so that none outlives the agent.
pub fn reap_all() {
    let deadline = Instant::now() + EXIT_LIMIT;
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG)
        && Instant::now() < deadline
    {
        if reaped.is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
