//! Pruning agrees with resolving every case.

use std::sync::Arc;

use itertools::Itertools;

use super::{PrunedSpace, Pruner, WalkLimits};
use crate::input::blob::Blob;
use crate::input::files::{Bundle, Folder};
use crate::manifest::Kernel;
use crate::model::error::Place;
use crate::model::value::{Row, Variant};
use crate::resolve::{Bench, Unresolved, resolve};

fn random_rule(random: &mut fastrand::Rng, names: &[&str]) -> String {
    let [a, b, c] = [(); 3].map(|()| names[random.usize(..names.len())]);
    match random.u8(..5) {
        0 => format!("{a} <= {b}"),
        1 => format!("{a} + {b} != {c}"),
        2 => format!("{a} > 0 and {b} % {a} == 0"),
        3 => format!("{a} == 1 or {b} < {c}"),
        // The first of these rules guards the second.
        _ => format!("{a} != 0', '({b} + 3) // {a} > 1"),
    }
}

fn walked(manifest: &str, limits: WalkLimits, random: &mut fastrand::Rng) -> (Arc<Kernel>, PrunedSpace) {
    let manifest = format!("name = 'k'\nsource = 'k.hip'\nentry = 'k'\ngrid = 1\nblock = 1\nargs = []\n{manifest}");
    let files = [("k.toml", manifest.as_str()), ("k.hip", "")];
    let files: Bundle =
        files.into_iter().map(|(path, text)| (path.to_owned(), Blob::new(text.as_bytes().to_vec()))).collect();
    let kernel = Kernel::load(&Folder::Shipped(files), "k.toml", &Place::whole("test")).unwrap();
    let shapes = kernel.shapes.rows().into_iter().map(|(_, shape)| shape).collect_vec();
    let pruner = Pruner { space: &kernel.params, kernel: &kernel, shapes: &shapes.iter().collect_vec(), device: None };
    let pruned = pruner.walk(limits, random);
    (Arc::new(kernel), pruned)
}

#[test]
fn a_sample_estimates_the_size_of_a_space_in_which_one_in_millions_is_allowed() {
    let keys = ('A'..='L').collect_vec();
    let params = keys.iter().map(|key| format!("{key} = {{ from = 1, to = 10 }}")).join(", ");
    let rules = keys.iter().tuple_windows().map(|(a, b)| format!("'{a} <= {b}'")).join(", ");
    for seed in 0..5 {
        let manifest = format!("shapes = {{ N = 1 }}\nparams = {{ {params} }}\nrequire = [{rules}]");
        let (_, pruned) = walked(&manifest, WalkLimits::GLANCE, &mut fastrand::Rng::with_seed(seed));
        // The rising sequences of 12 values out of 10 number 21 choose 9.
        assert!(!pruned.is_whole() && (pruned.count() / 293_930.0 - 1.0).abs() < 0.15, "{}", pruned.count());
    }
}

#[test]
fn pruning_keeps_in_order_every_variant_that_a_shape_allows_and_with_one_shape_no_other() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let names = ["A", "B", "C", "D", "E", "N", "sum"];
        let rules = (0..random.u8(..5)).map(|_| random_rule(&mut random, &names)).join("', '");
        let sizes = if seed % 2 == 0 { "2" } else { "[1, 3]" };
        let manifest = format!(
            "shapes = {{ N = {sizes} }}
             params = [{{ A = [0, 1, 2], B = [3, 0, 1], C = [1, 2], D = [0, 2], E = [1, 4] }}, {{ A = 2, B = [1, 5], C = 2, D = 2, E = 1 }}]
             let = {{ half = 'D // 2', sum = 'half + E' }}\nrequire = ['true', '{}']",
            if rules.is_empty() { "true" } else { &rules }
        );
        let (kernel, pruned) = walked(&manifest, WalkLimits::LISTING, &mut random);
        let shapes = kernel.shapes.rows().into_iter().map(|(_, shape)| shape).collect_vec();
        let kept = pruned.rows(&kernel.params);
        assert!(pruned.is_whole() && pruned.first(&kernel.params).as_ref() == kept.first(), "{manifest}");

        let bench = Bench { kernel: kernel.clone(), reference_params: Row::default(), library: None };
        let is_allowed = |(_, params): &(_, Row)| {
            let variant = Variant { name: String::new(), params: params.clone(), is_yardstick: false };
            shapes.iter().any(|shape| !matches!(resolve(&bench, &variant, shape, None), Err(Unresolved::Skipped(_))))
        };
        let allowed = kernel.params.rows().into_iter().filter(is_allowed).collect_vec();
        let kept = kept.into_iter().filter(|row| shapes.len() == 1 || is_allowed(row)).collect_vec();
        assert_eq!(kept, allowed, "{manifest}");
    }
}
