//! Slurm and systemd send SIGTERM to every process of an agent, which needs its children in order to drain.

/// For this process alone: whatever it starts can be terminated as usual.
pub fn survive_termination() {
    extern "C" fn carry_on(_signal: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGTERM, carry_on as *const () as libc::sighandler_t) };
}

/// For this process, and for all that it starts from now on.
pub fn shield_from_termination() {
    // SAFETY: the set is initialised by the first call that is given it.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        // Clang installs a handler even for a signal that is ignored, and deletes its output in it.
        let mut blocked = std::mem::MaybeUninit::uninit();
        libc::sigemptyset(blocked.as_mut_ptr());
        libc::sigaddset(blocked.as_mut_ptr(), libc::SIGTERM);
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), std::ptr::null_mut());
    }
}
