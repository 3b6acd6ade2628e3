//! The compile processes. Only a limited number work at once, and each is kept for the next request.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{CompileRequest, CompilerFailure};
use crate::os::child::{Child, ChildRole};
use crate::os::throttle::{Permit, Throttle};
use crate::os::workspace::Workspace;

const COMPILE_LIMIT: Duration = Duration::from_secs(600);

/// At most this many interpreters wait for a sweep. Each holds some hundreds of megabytes.
pub const SPARE_INTERPRETERS: usize = 16;

/// The list is replaced whole to retire its processes, so that one which is busy at the time is not reused either.
type IdleProcesses = Mutex<Arc<Mutex<Vec<Child>>>>;

pub struct Processes {
    workspace: Arc<Workspace>,
    pub throttle: Throttle,
    idle: IdleProcesses,
    /// These processes have a Python interpreter, which takes seconds to start, so they outlast a sweep.
    with_interpreter: IdleProcesses,
    /// Triton's identity when those interpreters were started.
    packages: Mutex<Option<String>>,
}

impl Processes {
    pub fn new(workspace: Arc<Workspace>, at_once: usize) -> Self {
        let (idle, with_interpreter, packages) = Default::default();
        Self { workspace, throttle: Throttle::new(at_once), idle, with_interpreter, packages }
    }

    /// Stops reusing the current compilers, so that later requests get new ones.
    pub fn retire(&self) {
        *self.idle.lock() = Arc::default();
        self.with_interpreter.lock().lock().truncate(SPARE_INTERPRETERS);
        self.throttle.forget_kills();
    }

    pub fn retire_interpreters(&self) {
        *self.with_interpreter.lock() = Arc::default();
    }

    /// Retires the interpreters if their packages have been upgraded.
    pub fn note_packages(&self, identity: &str) {
        if self.packages.lock().replace(identity.into()).is_some_and(|known| known != identity) {
            self.retire_interpreters();
        }
    }

    /// Sends a request to a compile process. Waits for a permit first, unless it is given one.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        request: &CompileRequest,
        permit: Option<Permit<'_>>,
    ) -> Result<T, CompilerFailure> {
        self.throttle.run(permit, || self.ask_once(request)).await
    }

    async fn ask_once<T: DeserializeOwned>(&self, request: &CompileRequest) -> Result<T, CompilerFailure> {
        let idle = if request.needs_interpreter() { &self.with_interpreter } else { &self.idle }.lock().clone();
        let mut child = match std::iter::from_fn(|| idle.lock().pop()).find_map(Child::if_running) {
            Some(child) => child,
            None => Child::spawn(ChildRole::Compile, &self.workspace)
                .map_err(|why| format!("cannot start a compiler: {why}"))?,
        };
        match tokio::time::timeout(COMPILE_LIMIT, child.exchange::<Result<T, CompilerFailure>>(request)).await {
            Ok(Ok(answer)) => {
                // A killed compiler's process is not reused, since it may have cached the failed version query.
                if !answer.as_ref().is_err_and(|why| why.was_killed) {
                    idle.lock().push(child);
                }
                answer
            }
            Ok(Err(_)) => {
                let target = if let CompileRequest::Compile(order) = request { &order.target } else { "this machine" };
                let hint = "hint: that is a fault in the compiler, or an architecture too new for it; `agent --check` shows \
                            which compiler is used, and ROCM_PATH, CUDA_HOME or CXX picks another";
                let death = child.cause_of_death().await;
                let log = format!(
                    "building for {target}, the compiler {death}\n{}",
                    if death.was_killed { "" } else { hint }
                );
                Err(CompilerFailure { was_killed: death.was_killed, ..log.into() })
            }
            Err(_) => Err(format!("the compiler was still running after {} s", COMPILE_LIMIT.as_secs()).into()),
        }
    }
}
