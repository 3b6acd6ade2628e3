//! The visibility masks that restrict a program to one GPU.

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::program::MASKS;
use itertools::Itertools;

/// Returns the variables that show a program only `device`, whose index counts within the masks that the agent
/// `inherited`. ROCr's mask filters and renumbers first, and HIP's, or else CUDA's, counts within what that leaves. A
/// program on the CPU sees no GPU, since it holds no GPU's lock.
pub fn only(device: &Device, inherited: impl Fn(&str) -> Option<String>) -> impl Iterator<Item = (String, String)> {
    let [rocr, hip, cuda, _] = MASKS.map(|name| inherited(name).filter(|mask| !mask.is_empty()));
    let (index, first) = (device.index.to_string(), || "0".to_owned());
    let values = match device.runtime {
        Runtime::Hip => [through(rocr, through(hip.or(cuda), index)), first(), first(), first()],
        Runtime::Cuda => [String::new(), first(), through(cuda, index), first()],
        Runtime::Cpu => Default::default(),
    };
    MASKS.map(str::to_owned).into_iter().zip(values)
}

/// Translates a device's name to the layer beneath `mask`. A UUID is the same in every layer.
fn through(mask: Option<String>, name: String) -> String {
    let entry = |(mask, index): (String, usize)| mask.split(',').map(str::trim).unique().nth(index).map(str::to_owned);
    mask.zip(name.parse().ok()).and_then(entry).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::model::arch::nominal_device;

    use super::*;

    fn second_device(arch: &str, inherited: [Option<&str>; 3]) -> Vec<String> {
        let device = Device { index: 1, ..nominal_device(arch).unwrap() };
        let lookup = |name: &str| MASKS.iter().zip(inherited).find(|(mask, _)| **mask == name)?.1.map(str::to_owned);
        only(&device, lookup).map(|(_, value)| value).take(3).collect()
    }

    #[test]
    fn inherited_masks_are_followed_down_to_one_gpu() {
        for (inherited, gpu) in [
            ([None, None, None], "1"),
            ([Some("4,5,6"), None, None], "5"),
            ([None, Some("3, 2"), Some("7,6")], "2"),
            ([Some("4,5,6"), None, Some("1,2")], "6"),
            ([Some("4,GPU-ab,6"), Some("2,1"), None], "GPU-ab"),
            ([Some("4,5,6"), Some("0,GPU-cd"), None], "GPU-cd"),
        ] {
            assert_eq!(second_device("gfx942", inherited), [gpu, "0", "0"], "{inherited:?}");
        }
        assert_eq!(second_device("sm_90", [None, Some("5,6"), Some("3,MIG-ef")]), ["", "0", "MIG-ef"]);
        assert_eq!(second_device("cpu", [Some("0,1"); 3]), ["", "", ""]);
    }
}
