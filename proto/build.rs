fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hipsweep");
    // protox parses the files in Rust, so that building needs no protoc.
    let descriptors = protox::compile(["hipsweep/v1/agents.proto"], ["."])?;
    tonic_prost_build::configure().compile_fds(descriptors)?;
    Ok(())
}
