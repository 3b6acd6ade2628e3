//! A winner is right, and its time is of real work.

mod corpus;
mod empty_checks;
mod winners;

/// clang does not check the alignment of a vector that is copied whole.
fn finds_misalignment() -> bool {
    let compiler = std::env::var("CXX").unwrap_or("c++".into());
    let version = std::process::Command::new("sh").args(["-c", &format!("{compiler} --version")]).output().unwrap();
    !String::from_utf8_lossy(&version.stdout).contains("clang")
}
