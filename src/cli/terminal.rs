//! These functions use terminal features that Linux and macOS have. On Windows they do nothing.

#[cfg(unix)]
pub fn discard_typed_input() {
    _ = nix::sys::termios::tcflush(std::io::stdin(), nix::sys::termios::FlushArg::TCIFLUSH);
}

#[cfg(not(unix))]
pub fn discard_typed_input() {}

/// Calls `react` on Ctrl-Z, in place of suspending the process.
#[cfg(unix)]
pub fn on_suspend(react: impl Fn() + Send + 'static) -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTSTP])?;
    std::thread::spawn(move || signals.forever().for_each(|_| react()));
    Ok(())
}

#[cfg(not(unix))]
pub fn on_suspend(_: impl Fn() + Send + 'static) -> std::io::Result<()> {
    Ok(())
}
