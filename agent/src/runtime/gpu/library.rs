//! Finds and loads vendors' libraries at run time, so that building needs none of them.

use std::path::{Path, PathBuf};
use std::sync::Once;

use hipsweep_kernels::model::device::Runtime;
use itertools::{Either, Itertools};

use super::{cuda, rocm};
use crate::runtime::Unavailable;

/// A loaded library. It is never unloaded, since GPU libraries keep threads and exit handlers.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

impl Library {
    /// Tries `names` in order, in each of the runtime's folders.
    pub fn open(runtime: Runtime, names: &[impl AsRef<str>]) -> Result<Self, Unavailable> {
        if runtime == Runtime::Hip {
            load_rocms_foundations();
        }
        let mut broken = None;
        for (folder, name) in folders(runtime, names).cartesian_product(names) {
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

/// Lists the folders to search for a library with one of `names`. An empty path stands for the loader's own rules.
pub fn folders(runtime: Runtime, names: &[impl AsRef<str>]) -> impl Iterator<Item = PathBuf> {
    match runtime {
        Runtime::Hip => Either::Left(rocm::folders_for(names).into_iter()),
        _ => Either::Right(cuda::library_folders()),
    }
}

/// ROCm's libraries ask for each other by bare names, which the loader could find in another release. It looks first
/// among those already loaded.
fn load_rocms_foundations() {
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        for stem in ["libhsa-runtime64", "libamd_comgr", "libhiprtc-builtins", "libhiprtc"] {
            let names = (1..=7).rev().map(|major| format!("{stem}.so.{major}")).chain([format!("{stem}.so")]);
            let mut files = names.filter_map(|name| Some(rocm::chosen()?.library_folders.first()?.join(name)));
            // One that does not load is reported by the library that needs it.
            files.find(|file| file.exists()).map(|file| Library::at(&file));
        }
    });
}

/// Finds the loaded file that holds `address`.
pub fn file_holding(address: usize) -> Option<PathBuf> {
    crate::runtime::mapped::files()
        .into_iter()
        .find_map(|(addresses, file)| addresses.contains(&address).then_some(file))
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
