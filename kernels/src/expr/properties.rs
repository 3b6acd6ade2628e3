//! Seeded properties of expressions. `HIPSWEEP_FUZZ_ROUNDS` makes them run longer.

use fastrand::Rng;
use itertools::Itertools;
use minijinja::Value as Operand;

use super::functions::ENVIRONMENT;
use super::limits::Size;
use super::{Expr, Scope, Template};
use crate::fuzzing::{mutated, rounds};
use crate::input::document::{Node, NodeKind};
use crate::model::error::{Place, Result};
use crate::model::value::{Row, Value};

const MODEST: [&str; 16] =
    ["0", "1", "2", "3", "-1", "7", "2.5", "0.0", "true", "false", "'a'", "'fp16'", "''", "N", "dims", "word"];
const EXTREME: [&str; 8] = ["10**12", "4096", "65536", "2**127", "-2**63", "1e308", "[0] * 4096", "'x' * 65536"];
const OPERATORS: [&str; 18] =
    ["+", "-", "*", "/", "//", "%", "**", "~", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "and", "or"];
const FUNCTIONS: [&str; 9] = ["ceil_div", "round_up", "product", "min", "max", "len", "sqrt", "log2", "sizeof"];
const FILTERS: [&str; 6] = ["abs", "round", "int", "float", "length", "sum"];

fn scope() -> Scope {
    let values = [("N", Value::Int(5)), ("dims", Value::Tuple(vec![2, 3, 5])), ("word", Value::Word("µs".into()))];
    Scope::new(&[&Row(values.map(|(name, value)| (name.into(), value)).into())], None)
}

fn evaluate(source: &str, scope: &Scope) -> Result<Operand> {
    Expr::compile(source, Place::whole("test").at(7))?.evaluate(scope)
}

fn any_expression(random: &mut Rng, atoms: &[&str], depth: u32) -> String {
    if depth == 0 || random.u8(..5) == 0 {
        return format!("({})", random.choice(atoms).unwrap());
    }
    let [a, b, c] = [(); 3].map(|()| any_expression(random, atoms, depth - 1));
    let [first, second] = [(); 2].map(|()| random.choice(OPERATORS).unwrap());
    match random.u8(..20) {
        0 => format!("[{a}, {b}]"),
        1 => format!("{{'a': {a}, 1: {b}}}"),
        2 => format!("{a}[{b}]"),
        3 => format!("{a}[{}]", random.choice(["1:", ":-1", "::2", "-2:9", "::-1"]).unwrap()),
        4 => format!("({a} if {b} else {c})"),
        5 => format!("({} {a})", random.choice(["not", "-"]).unwrap()),
        6 => format!("{}({a})", random.choice(FUNCTIONS).unwrap()),
        7 => format!("{}({a}, {b})", random.choice(FUNCTIONS).unwrap()),
        8 => format!("({a}|{})", random.choice(FILTERS).unwrap()),
        9 => format!("({a}|join({b}))"),
        10 => format!("({a} {first} {b} {second} {c})"),
        _ => format!("({a} {first} {b})"),
    }
}

/// Expressions must mean what they do in MiniJinja, since existing manifests rely on that.
#[test]
fn modest_expressions_mean_what_minijinja_makes_of_them() {
    let (mut random, mut agreed) = (Rng::with_seed(1), 0);
    let names = ["N", "dims", "word"].map(|name| (name, scope().get(name).unwrap()));
    let context = Operand::from_iter(names.into_iter().chain([("yes", true.into())]));
    for _ in 0..rounds(30_000) {
        let source = any_expression(&mut random, &MODEST, 2);
        // MiniJinja would hang on what is over a limit, and panics on reversing what is empty.
        let ours = evaluate(&source, &scope());
        if ours.as_ref().is_err_and(|why| why.message.contains("limit")) {
            continue;
        }
        // MiniJinja folds `1 and 0` to `false` where both are constants, though it gives 0 otherwise.
        let unfolded = source.replace(" and ", " and yes and ");
        let theirs = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let value = ENVIRONMENT.compile_expression(&unfolded).unwrap().eval(&context).ok()?;
            Some(format!("{value:?}")).filter(|shown| !shown.contains("undefined") && !shown.contains("<iterator>"))
        }));
        let Ok(Some(theirs)) = theirs else { continue };
        // MiniJinja orders a list that it has computed after every literal one, whatever their items.
        let has_any = |parts: &[&str]| parts.iter().any(|part| source.contains(part));
        let orders_computed_lists = has_any(&["<", ">"]) && has_any(&["[", "dims"]) && has_any(&[" * ", " + ", ":"]);
        match ours {
            _ if orders_computed_lists => continue,
            Ok(ours) => assert_eq!(format!("{ours:?}"), theirs, "{source}"),
            // MiniJinja carries a missing item along for a while, where we refuse it at once.
            Err(why) => assert!(why.message.contains("there is no item"), "{why}, and not {theirs}"),
        }
        agreed += 1;
    }
    assert!(agreed > 10_000, "{agreed}");
}

#[test]
fn any_expression_ends_with_a_bounded_value_or_an_error_at_its_line() {
    let (mut random, atoms) = (Rng::with_seed(2), [&MODEST[..], &EXTREME].concat());
    let mut over_limit = 0;
    for _ in 0..rounds(4000) {
        let source = any_expression(&mut random, &atoms, 3);
        let source = if random.bool() {
            source
        } else {
            String::from_utf8_lossy(&mutated(&mut random, &source, &OPERATORS)).into()
        };
        match evaluate(&source, &scope()) {
            Ok(value) => assert!(Size::of(&value).is_ok(), "{source}"),
            Err(why) => {
                assert!(why.place.line == Some(7) && why.message.len() < 5000, "{why}");
                over_limit += usize::from(why.message.contains("is limited to"));
            }
        }
    }
    assert!(over_limit > 20, "{over_limit}");
}

#[test]
fn what_is_too_large_in_any_case_is_refused_as_it_is_read() {
    for source in [
        "device.warp_size in [0] * 10**12",
        "([0] * 10**12)[-1]",
        "[0] * 10**11 == [0] * 10**11",
        "N > 0 or 'x' * 10**8",
        "[[0] * 4000] * 4000",
        "([0] * 4096)|join('x' * 65536)",
    ] {
        let why = Expr::compile(source, Place::whole("test").at(7)).err().unwrap();
        assert!(why.place.line == Some(7) && why.message.contains("is limited to"), "{why}");
    }
}

#[test]
fn no_chain_of_lets_outgrows_the_limits() {
    for step in ["a ~ a", "a + a", "[a, a]", "[a]", "{'k': a}", "a * 2", "[a, a]|join('')", "'x' * 60000"] {
        let (mut scope, step) = (scope(), Expr::compile(step, Place::whole("test")).unwrap());
        scope.set("a", &Value::Word("ab".into()));
        assert!((0..100).find_map(|_| scope.define("a", &step).err()).unwrap().is_over_limit, "{}", step.source);
    }
}

#[test]
fn a_template_cannot_multiply_a_large_value() {
    let node = Node { place: Place::whole("test").at(3), kind: NodeKind::Text("{{ word * 20000 }}".repeat(1000)) };
    let why = Template::parse(&node).unwrap().render(&scope()).unwrap_err();
    assert!(why.place.line == Some(3) && why.message.contains("past the limit"), "{why}");
}

#[test]
fn the_deepest_expressions_fit_a_threads_stack() {
    let nested = |open: &str, close: &str| {
        format!("{}N{}", open.repeat(990 / (open.len() + close.len())), close.repeat(990 / (open.len() + close.len())))
    };
    for source in [
        nested("-", ""),
        nested("not ", ""),
        nested("", "+1"),
        nested("", ".a"),
        nested("", "|abs"),
        nested("(", ")"),
        nested("[", "]"),
    ] {
        let outcome = evaluate(&source, &scope());
        assert!(outcome.is_ok() || ["(", "[", "N.a"].iter().any(|start| source.starts_with(start)), "{outcome:?}");
    }
}

#[test]
fn slices_are_pythons() {
    for (slice, expected) in
        [("::-1", "5 3 2"), ("2:0:-1", "5 3"), ("0:2:-1", ""), ("-9:9", "2 3 5"), ("9:-9:-2", "5 2")]
    {
        assert_eq!(evaluate(&format!("dims[{slice}]"), &scope()).unwrap().try_iter().unwrap().join(" "), expected);
    }
    assert_eq!(evaluate("[][::-1] + dims[::-2**62]", &scope()).unwrap().len(), Some(1));
}
