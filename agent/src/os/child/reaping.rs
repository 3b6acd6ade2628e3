//! Waits for the processes that children leave behind.

use std::time::{Duration, Instant};

use rustix::process::{self, Pid, WaitOptions};

use super::EXIT_LIMIT;

/// Makes orphaned grandchildren ours, so that `reap_all` can wait for them.
pub fn adopt_orphans() {
    // If this fails, orphans are still killed, but are not waited for.
    process::set_child_subreaper(Some(process::getpid())).ok();
}

/// Waits in the background for a dead child and its orphans, which an agent that runs for months would otherwise
/// collect as zombies. `held` is dropped only once they are gone.
pub fn reap_group(group: Pid, held: impl Send + 'static) {
    let reap = move || {
        while process::waitpgid(group, WaitOptions::empty()).is_ok() {}
        drop(held);
    };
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

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};
    use std::sync::mpsc::{RecvTimeoutError, channel};

    use super::*;

    #[test]
    #[expect(clippy::zombie_processes, reason = "the function under test reaps it")]
    fn what_a_child_holds_is_let_go_only_once_the_child_is_gone() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let (lease, released) = channel::<()>();
        reap_group(Pid::from_child(&child), lease);
        assert_eq!(released.recv_timeout(Duration::from_millis(100)), Err(RecvTimeoutError::Timeout));
        child.stdin.take();
        assert!(released.recv().is_err());
    }
}
