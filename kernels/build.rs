fn main() {
    // `include_dir!` does not tell cargo about the files that it embeds.
    println!("cargo::rerun-if-changed=builtin");
    println!("cargo::rerun-if-changed=python");
}
