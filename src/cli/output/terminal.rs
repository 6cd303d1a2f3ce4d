//! These functions use the terminal features that differ between Windows and the other systems.

pub use platform::{discard_typed_input, how_to_resume, leave_for_window, on_suspend};

#[cfg(unix)]
mod platform {
    use std::io::{self, IsTerminal};

    pub fn how_to_resume(is_own_pause: bool) -> &'static str {
        if is_own_pause {
            "Ctrl-Z resumes."
        } else {
            "To resume, press Ctrl-Z, read why it is paused, and press Ctrl-Z again."
        }
    }

    pub fn discard_typed_input() {
        _ = nix::sys::termios::tcflush(io::stdin(), nix::sys::termios::FlushArg::TCIFLUSH);
    }

    /// Calls `react` on Ctrl-Z, in place of suspending the process.
    pub fn on_suspend(react: impl Fn() + Send + 'static) -> io::Result<()> {
        let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTSTP])?;
        std::thread::spawn(move || signals.forever().for_each(|_| react()));
        Ok(())
    }

    /// Returns true if nobody will see standard error. This has to be detected on macOS, since the Finder cannot pass
    /// `--errors-in-window` as the Linux launcher does.
    pub fn leave_for_window() -> bool {
        cfg!(target_os = "macos") && !io::stderr().is_terminal()
    }
}

#[cfg(windows)]
mod platform {
    use std::{io, os::windows::io::AsRawHandle};

    use windows_sys::Win32::System::Console::{FlushConsoleInputBuffer, FreeConsole, GetConsoleProcessList};

    pub fn how_to_resume(_: bool) -> &'static str {
        "A window can resume it."
    }

    pub fn discard_typed_input() {
        // SAFETY: The call takes any handle, and merely fails if it is not a console's.
        unsafe { FlushConsoleInputBuffer(io::stdin().as_raw_handle()) };
    }

    /// Windows has no Ctrl-Z.
    pub fn on_suspend(_: impl Fn() + Send + 'static) -> io::Result<()> {
        Ok(())
    }

    /// Closes the console that a double-click has opened, and keeps one that a shell shares. Returns true if nobody
    /// will see standard error.
    pub fn leave_for_window() -> bool {
        // SAFETY: The list has room for the one id that is asked for.
        let users = unsafe { GetConsoleProcessList(&mut 0, 1) };
        if users == 1 {
            // SAFETY: Afterwards, writing to a handle of that console merely fails.
            unsafe { FreeConsole() };
        }
        users == 1 || io::stderr().as_raw_handle().is_null()
    }
}
