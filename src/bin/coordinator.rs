fn main() -> std::process::ExitCode {
    hipsweep::start("warn", hipsweep_coordinator::main)
}
