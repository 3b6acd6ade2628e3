//! Finds and loads vendors' libraries at run time, so that building needs none of them.

use crate::runtime::Unavailable;
use std::path::{Path, PathBuf};

use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;

/// A loaded library. It is never unloaded, since GPU libraries keep threads and exit handlers.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

impl Library {
    /// Tries `names` in order, in each of the runtime's folders.
    pub fn open(runtime: Runtime, names: &[impl AsRef<str>]) -> Result<Self, Unavailable> {
        let mut broken = None;
        for (folder, name) in folders(runtime).cartesian_product(names) {
            let path = folder.join(name.as_ref());
            match Self::at(&path) {
                Ok(library) => return Ok(library),
                Err(error) if error.starts_with(&format!("{}: cannot open", path.display())) => {}
                Err(error) => broken = broken.or(Some(error)),
            }
        }
        let stem = names.first().and_then(|name| name.as_ref().split('.').next()).unwrap_or_default();
        Err(broken
            .map_or_else(|| Unavailable { is_missing: true, ..format!("{stem} was not found").into() }, Into::into))
    }

    pub fn at(path: &Path) -> Result<Self, String> {
        // SAFETY: this is a vendor's library, or the user's build of one, and its initialisers are meant to run.
        let library = unsafe { libloading::Library::new(path) }.map_err(|why| why.to_string())?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// The libraries that the program was linked with.
    #[cfg(feature = "rocm")]
    pub fn linked() -> Self {
        Self(Box::leak(Box::new(libloading::os::unix::Library::this().into())))
    }

    /// # Safety
    /// `T` must be the function's type.
    pub unsafe fn function<T: Copy>(self, name: &str) -> Result<T, String> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.0.get::<T>(name.as_bytes()) }.map(|symbol| *symbol).map_err(|why| why.to_string())
    }
}

/// Lists the folders to search: where the vendor's variables point, then an empty path for the loader's own rules, then
/// the usual folder.
pub fn folders(runtime: Runtime) -> impl Iterator<Item = PathBuf> {
    let (variables, usual, subfolder) = match runtime {
        Runtime::Hip => (["ROCM_PATH", "HIP_PATH"], "/opt/rocm", "lib"),
        Runtime::Cuda | Runtime::Cpu => (["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda", "lib64"),
    };
    let chosen =
        variables.into_iter().filter_map(std::env::var_os).map(move |root| PathBuf::from(root).join(subfolder));
    chosen.chain([PathBuf::new(), Path::new(usual).join(subfolder)])
}

/// Returns the real name and the size of the loaded file that holds `address`, a line each. Releases differ in both.
pub fn file_holding(address: usize) -> Option<String> {
    let (_, path) = crate::runtime::mapped::files().into_iter().find(|(addresses, _)| addresses.contains(&address))?;
    Some(format!("{}\n{} bytes", path.file_name()?.display(), path.metadata().ok()?.len()))
}

/// Declares a struct of C functions, and a `load` that finds each under the name that `symbol` gives it.
macro_rules! functions {
    ($visibility:vis struct $name:ident { $(fn $function:ident($($argument:ty),*) -> $result:ty;)+ }) => {
        #[allow(non_snake_case)]
        $visibility struct $name {
            $($visibility $function: unsafe extern "C" fn($($argument),*) -> $result,)+
        }

        impl $name {
            fn load(library: Library, symbol: impl Fn(&str) -> String) -> std::result::Result<Self, String> {
                // SAFETY: each signature is the one in the vendor's header.
                unsafe { Ok(Self { $($function: library.function(&symbol(stringify!($function)))?,)+ }) }
            }
        }
    };
}
pub(in crate::runtime::gpu) use functions;
