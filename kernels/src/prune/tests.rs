//! Pruning agrees with resolving every case.

use std::sync::Arc;

use itertools::Itertools;

use super::PrunedSpace;
use crate::input::files::{Blob, Bundle, Folder};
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

#[test]
fn pruning_keeps_in_order_every_variant_that_a_shape_allows_and_with_one_shape_no_other() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let names = ["A", "B", "C", "D", "E", "N", "sum"];
        let rules = (0..random.u8(..5)).map(|_| random_rule(&mut random, &names)).join("', '");
        let sizes = if seed % 2 == 0 { "2" } else { "[1, 3]" };
        let manifest = format!(
            "name = 'k'\nsource = 'k.hip'\nentry = 'k'\ngrid = 1\nblock = 1\nargs = []\nshapes = {{ N = {sizes} }}
             params = [{{ A = [0, 1, 2], B = [3, 0, 1], C = [1, 2], D = [0, 2], E = [1, 4] }}, {{ A = 2, B = [1, 5], C = 2, D = 2, E = 1 }}]
             let = {{ half = 'D // 2', sum = 'half + E' }}\nrequire = ['true', '{}']",
            if rules.is_empty() { "true" } else { &rules }
        );
        let files = [("k.toml", manifest.as_str()), ("k.hip", "")];
        let files: Bundle =
            files.into_iter().map(|(path, text)| (path.to_owned(), Blob::new(text.as_bytes().to_vec()))).collect();
        let place = Place::whole("test");
        let kernel = Arc::new(Kernel::load(&Folder::Shipped(files), "k.toml", &place).unwrap());
        let shapes = kernel.shapes.rows().into_iter().map(|(_, shape)| shape).collect_vec();
        let kept = PrunedSpace::new(&kernel.params, &kernel, &shapes.iter().collect_vec(), &place).unwrap().rows();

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
