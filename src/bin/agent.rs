fn main() -> std::process::ExitCode {
    hipsweep::start("info", hipsweep_agent::main)
}
