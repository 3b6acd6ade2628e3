fn main() -> std::process::ExitCode {
    hipsweep::start(hipsweep_agent::main)
}
