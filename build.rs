//! Refuses a ROS 2 that cellpilot cannot work with, and gives the Windows program its icon, version and manifest.

/// These are the current releases that r2r builds for.
const ROS_RELEASES: [&str; 5] = ["humble", "iron", "jazzy", "lyrical", "rolling"];

fn main() -> std::io::Result<()> {
    if std::env::var_os("CARGO_FEATURE_ROS").is_some() {
        println!("cargo::rerun-if-env-changed=ROS_DISTRO");
        let sourced = std::env::var("ROS_DISTRO").unwrap_or_else(|_| "not set".into());
        if sourced == "kilted" {
            println!(
                "cargo::error=r2r does not know Kilted by name. Keep it sourced, and build with ROS_DISTRO=jazzy."
            );
        } else if !ROS_RELEASES.contains(&sourced.as_str()) {
            let known = ROS_RELEASES.join(", ");
            println!(
                "cargo::error=ROS_DISTRO is {sourced}. The ros feature needs one of these sourced: {known}. See docs/integrator/ros.md."
            );
        }
    }
    let (icon, manifest) = ("packaging/cellpilot.ico", "packaging/cellpilot.manifest");
    println!("cargo::rerun-if-changed={icon}\ncargo::rerun-if-changed={manifest}");
    if std::env::var_os("CARGO_CFG_WINDOWS").is_none() {
        return Ok(());
    }
    winresource::WindowsResource::new().set_icon(icon).set_manifest_file(manifest).compile_for("cellpilot")
}
