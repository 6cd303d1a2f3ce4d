fn main() -> std::process::ExitCode {
    cellpilot::main()
}
