//! Protects children from SIGTERM. Slurm and systemd send it to every process of an agent, which needs its children in
//! order to drain.

fn mask_termination(how: libc::c_int) {
    // SAFETY: the set is initialised by the first call that is given it.
    unsafe {
        let mut set = std::mem::MaybeUninit::uninit();
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGTERM);
        libc::pthread_sigmask(how, set.as_ptr(), std::ptr::null_mut());
    }
}

/// Blocks SIGTERM during `spawn`. The child inherits the mask, and so is safe until it can set up its own handling.
pub fn deferring_termination<T>(spawn: impl FnOnce() -> T) -> T {
    mask_termination(libc::SIG_BLOCK);
    let spawned = spawn();
    mask_termination(libc::SIG_UNBLOCK);
    spawned
}

/// Makes this process survive SIGTERM. Whatever it starts can be terminated as usual.
pub fn survive_termination() {
    extern "C" fn carry_on(_signal: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGTERM, carry_on as *const () as libc::sighandler_t) };
    mask_termination(libc::SIG_UNBLOCK);
}

/// Makes this process ignore SIGTERM, along with all that it starts from now on.
pub fn shield_from_termination() {
    // SAFETY: `SIG_IGN` installs no handler.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
    // Clang installs a handler even for a signal that is ignored, and deletes its output in it.
    mask_termination(libc::SIG_BLOCK);
}
