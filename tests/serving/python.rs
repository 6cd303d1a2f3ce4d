//! The Python package, under the real Bluesky. `ros/test.sh` installs both, and names their Python in CELLPILOT_PYTHON.

use std::process::Command;

use crate::support::repo;

pub fn python() -> Command {
    let mut command = Command::new(std::env::var_os("CELLPILOT_PYTHON").expect("CELLPILOT_PYTHON"));
    command.env_remove("PYTHONPATH").env("CELLPILOT_BINARY", env!("CARGO_BIN_EXE_cellpilot"));
    command
}

#[test]
#[ignore = "needs the Python package; run ros/test.sh"]
fn the_package_passes_its_own_tests() {
    let output =
        python().args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]).arg(repo("python/tests")).output().unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}
