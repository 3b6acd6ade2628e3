fn main() -> std::process::ExitCode {
    hipsweep::start(|| hipsweep_coordinator::main(hipsweep_agent::FOREGROUND))
}
