//! Chooses the one ROCm installation that all of a process's libraries, headers and compilers come from.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::Regex;

use crate::runtime::folders::{entries, entries_named, folders_in, is_named, path_in, site_packages};
use crate::runtime::mapped;

pub const ROOT_VARIABLES: [&str; 2] = ["ROCM_PATH", "HIP_PATH"];
/// What names the installation of a binary that is linked with HIP.
pub const LOADER: &str = "the loader";
const LIBRARY_FOLDERS: [&str; 3] = ["lib/x86_64-linux-gnu", "lib64", "lib"];
/// A folder with either library is a ROCm. Building needs only the second.
const HIP_LIBRARIES: [&str; 2] = ["libamdhip64.so", "libhiprtc.so"];

pub struct Installation {
    pub root: PathBuf,
    /// The folder with HIP comes first. AMD's wheels keep the maths libraries in packages of their own.
    pub library_folders: Vec<PathBuf>,
    /// The version's numbers, as far as the files record them.
    pub release: Vec<u32>,
    /// The variable that names this installation, if one does.
    pub named_by: Option<&'static str>,
}

/// Every installation on this machine, with the chosen one first.
pub fn installations() -> &'static [Installation] {
    static FOUND: LazyLock<Vec<Installation>> = LazyLock::new(|| {
        let unnamed = usual_folders().into_iter().filter_map(|folder| Installation::at(&folder, None));
        let newest_first = unnamed.sorted_by(|a, b| b.release.cmp(&a.release));
        let named = named_folders().filter_map(|(name, folder)| Installation::at(&folder, Some(name)));
        named.chain(newest_first).unique_by(|rocm| hip_library_in(&rocm.library_folders[0])).collect()
    });
    &FOUND
}

pub fn chosen() -> Option<&'static Installation> {
    installations().first()
}

/// Finds hipcc. One from outside the chosen installation serves only if that has none.
pub fn hipcc() -> Option<PathBuf> {
    let roots = chosen().map(|rocm| rocm.root.clone()).into_iter().chain(variable_roots().map(|(_, root)| root));
    let folders = roots.map(|root| root.join("bin")).chain(folders_in("PATH")).chain(["/opt/rocm/bin".into()]);
    folders.map(|folder| folder.join("hipcc")).find(|file| file.is_file())
}

/// Lists the folders to search for a library with one of `names`. An empty path stands for the loader's own rules.
pub fn folders_for(names: &[impl AsRef<str>]) -> Vec<PathBuf> {
    let Some((chosen, others)) = installations().split_first() else {
        return variable_roots().map(|(_, root)| root.join("lib")).chain([PathBuf::new()]).collect();
    };
    let own = chosen.library_folders.iter().cloned();
    // A folder with no HIP of its own holds the user's build of a library, which is meant to replace ROCm's.
    let users = loader_path().filter(|folder| hip_library_in(folder).is_none());
    let is_named_by_root = chosen.named_by.is_some_and(|name| ROOT_VARIABLES.contains(&name));
    let mut folders = if is_named_by_root { own.chain(users).collect_vec() } else { users.chain(own).collect() };
    let mut foreign = others.iter().flat_map(|other| &other.library_folders).cartesian_product(names);
    folders.extend((!foreign.any(|(folder, name)| folder.join(name.as_ref()).exists())).then(PathBuf::new));
    folders
}

impl Installation {
    fn at(folder: &Path, named_by: Option<&'static str>) -> Option<Self> {
        let (library, folder) = (hip_library_in(folder)?, std::path::absolute(folder).ok()?);
        let depth = LIBRARY_FOLDERS
            .iter()
            .find(|ending| folder.ends_with(ending))
            .map_or(0, |ending| ending.split('/').count());
        let root = folder.ancestors().nth(depth)?.to_owned();
        let wheels = root.parent().filter(|_| is_named(&root, "_rocm_sdk_")).map(|packages| entries(packages.into()));
        let wheels = wheels.into_iter().flatten().filter(|wheel| is_named(wheel, "_rocm_sdk_")).sorted();
        let beside =
            LIBRARY_FOLDERS.iter().map(|ending| root.join(ending)).chain(wheels.map(|wheel| wheel.join("lib")));
        let library_folders =
            std::iter::once(folder.clone()).chain(beside.filter(|folder| folder.is_dir())).unique().collect();
        Some(Self { release: release_of(&library, &root), root, library_folders, named_by })
    }

    /// The folder of HIP's headers, if they are installed.
    pub fn headers(&self) -> Option<PathBuf> {
        Some(self.root.join("include/hip")).filter(|folder| folder.join("hip_runtime.h").is_file())
    }

    /// Whether a library, given by its real path, is one of this installation's.
    pub fn has_library(&self, file: &Path) -> bool {
        let mut own =
            self.library_folders.iter().filter_map(|folder| folder.join(file.file_name()?).canonicalize().ok());
        own.any(|own| own == file)
    }
}

impl std::fmt::Display for Installation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.release.iter().take(2).join(".") {
            release if release.is_empty() => write!(f, "{}", self.root.display()),
            release => write!(f, "{release} in {}", self.root.display()),
        }
    }
}

fn hip_library_in(folder: &Path) -> Option<PathBuf> {
    let names = HIP_LIBRARIES.iter().cartesian_product([".7", ".6", ".5", ""]);
    names.map(|(stem, major)| folder.join(format!("{stem}{major}"))).find_map(|file| file.canonicalize().ok())
}

/// A package's library is named after its version. A wheel's is not, but ROCm and PyTorch each record it in a file.
fn release_of(library: &Path, root: &Path) -> Vec<u32> {
    let name = library.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let read = |file| std::fs::read_to_string(root.join(file)).unwrap_or_default();
    let places = [
        (name.clone(), r"\.so\.(\d+\.[\d.]+)"),
        (read(".info/version"), r"^([\d.]+)"),
        (read("version.py"), r#"(?m)^hip\b.*= *['"]([\d.]+)"#),
        (name, r"\.so\.(\d+)"),
    ];
    let version =
        places.iter().find_map(|(text, pattern)| Some(Regex::new(pattern).ok()?.captures(text)?.get(1)?.as_str()));
    version.unwrap_or_default().split('.').map_while(|number| number.parse().ok()).collect()
}

pub fn variable_roots() -> impl Iterator<Item = (&'static str, PathBuf)> {
    ROOT_VARIABLES.into_iter().filter_map(|variable| Some((variable, path_in(variable)?)))
}

fn loader_path() -> impl Iterator<Item = PathBuf> {
    folders_in("LD_LIBRARY_PATH")
}

fn named_folders() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let linked = cfg!(feature = "rocm").then(|| mapped::file_named(&HIP_LIBRARIES)).flatten();
    let linked = linked.and_then(|file| Some((LOADER, file.parent()?.to_owned())));
    let roots =
        variable_roots().flat_map(|(variable, root)| LIBRARY_FOLDERS.map(|ending| (variable, root.join(ending))));
    linked.into_iter().chain(roots).chain(loader_path().map(|folder| ("LD_LIBRARY_PATH", folder)))
}

/// The places where packages, conda and pip put ROCm. Of two equal releases, the earlier is chosen.
fn usual_folders() -> Vec<PathBuf> {
    let packaged = entries_named("/opt".into(), "rocm").chain(entries_named("/opt/rocm".into(), "core"));
    let wheels = site_packages()
        .flat_map(|packages| ["_rocm_sdk_devel", "_rocm_sdk_core", "torch"].map(|wheel| packages.join(wheel)));
    let roots = packaged.chain(["/usr/local".into(), "/usr".into()]).chain(path_in("CONDA_PREFIX")).chain(wheels);
    let lists = entries("/etc/ld.so.conf.d".into()).filter_map(|file| std::fs::read_to_string(file).ok()).join("\n");
    let configured = lists.lines().map(str::trim).filter(|line| line.starts_with('/')).map(PathBuf::from);
    roots.flat_map(|root| LIBRARY_FOLDERS.map(|ending| root.join(ending))).chain(configured).collect()
}
