use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hipsweep");
    // protox parses the files in Rust, so that building needs no protoc.
    let descriptors = protox::compile(["hipsweep/v1/sweeps.proto"], ["."])?;
    std::fs::write(std::env::var("OUT_DIR")? + "/descriptors.bin", descriptors.encode_to_vec())?;
    tonic_prost_build::configure().compile_fds(descriptors)?;
    Ok(())
}
