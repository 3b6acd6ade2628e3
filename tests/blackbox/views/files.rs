//! Markdown, JUnit and the plots' files, each read by a parser of its format; and `--case`.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{MARKUP, with_sweep_file};
use crate::support::{Sandbox, assert_has, csv_rows, files_in, read, words};

/// What is left of `MARKUP` once its control character is spelled out.
fn legible() -> String {
    MARKUP.replace('\u{1b}', "\\u{1b}")
}

#[test]
fn junit_has_a_test_for_each_case() {
    let sandbox = with_sweep_file();
    sandbox.run(&words("sweep s.toml --runtime cpu --samples 2 --out r.xml")).exits(1);
    let text = read(&sandbox, "r.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let root = document.root_element();
    assert_eq!(["name", "tests", "failures"].map(|key| root.attribute(key).unwrap()), [&legible(), "6", "2"]);
    let tests = root.descendants().filter(|node| node.has_tag_name("testcase")).map(|test| {
        let failure = test.children().find(|child| child.has_tag_name("failure"));
        (
            test.attribute("name").unwrap(),
            failure.and_then(|failure| failure.attribute("type")),
            test.has_attribute("time"),
        )
    });
    let named = format!("k {}", legible());
    let shape = [("k right", None, true), ("k -bad", Some("wrong"), false), (&named, None, true)];
    assert_eq!(tests.collect::<Vec<_>>(), shape.repeat(2));
}

#[test]
fn markdown_renders_names_as_text() {
    let sandbox = with_sweep_file();
    sandbox.run(&words("sweep s.toml --runtime cpu --samples 2 --out r.md")).exits(1);
    let (source, mut shown) = (read(&sandbox, "r.md"), String::new());
    for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::Code(text) => shown += &text,
            Event::InlineHtml(tag) | Event::Html(tag) => assert!(["<code>", "</code>"].contains(&&*tag), "{tag}"),
            Event::Start(tag @ (Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis)) => panic!("{tag:?}"),
            Event::Start(Tag::TableCell) => shown += "¦",
            _ => {}
        }
    }
    assert_has(&shown, &["4 pass, 2 wrong", "a CPU's", &format!("¦{}¦N=20000¦k ", legible()), "¦wrong¦"]);
}

#[test]
fn warnings_are_all_counted_in_markdown_and_stay_text_in_junit() {
    let sandbox = with_sweep_file();
    let mut report = sandbox.sweep(&["k.toml"]).exits(0).json();
    report["cases"][0]["warnings"] = (0..35).map(|number| format!("{number} {MARKUP}")).collect();
    sandbox.write("r.json", report.to_string());
    assert_has(&sandbox.run(&words("compare r.json r.json --format markdown")).stdout, &["5 more"]);
    let junit = sandbox.run(&words("compare r.json r.json --format junit")).stdout;
    let document = roxmltree::Document::parse(&junit).unwrap();
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).unwrap();
    assert_has(output.text().unwrap(), &[&format!("34 {}", legible())]);
}

#[test]
fn every_kind_of_case_can_be_singled_out_by_its_name_in_the_csv() {
    let sandbox = Sandbox::new();
    let names = |flags: &[&str]| {
        let listed = sandbox.run(&[&["plan", "quick", "--format", "csv"], flags].concat()).exits(0).stdout;
        csv_rows(&listed)
            .iter()
            .map(|row| ["bench", "variant", "shape"].map(|key| row[key].clone()))
            .collect::<Vec<_>>()
    };
    // The last of each bench, which for GEMM is the vendor's library.
    for bench in names(&[]).chunk_by(|a, b| a[0] == b[0]) {
        let [bench, variant, shape] = bench.last().unwrap();
        let kept = names(&["--case", bench, variant, shape]);
        assert_eq!(kept.last(), Some(&[bench, variant, shape].map(String::clone)));
        assert_eq!(kept.len(), if variant == "vendor-blas" { 2 } else { 1 });
    }
}

#[test]
fn plots_are_written_as_files_inside_their_folder() {
    let sandbox = with_sweep_file();
    let beside = "[[bench]]\nname = 'up'\nkernel = 'k.toml'\ngroup = '../k'\n[[bench]]\nkernel = 'k.toml'\ngroup = 'K'";
    sandbox.write("s.toml", read(&sandbox, "s.toml") + beside);
    sandbox.run(&words("sweep s.toml --runtime cpu --samples 2 --format svg --out plots")).exits(1);
    let drawings = files_in(&sandbox, "plots").into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    let texts = drawings.map(|drawing| {
        let document = roxmltree::Document::parse(&drawing).unwrap();
        document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect::<String>()
    });
    let texts: Vec<String> = texts.inspect(|text| assert_has(text, &["CPU: "])).collect();
    assert_has(&texts.concat(), &["../k: throughput", "K: throughput", "</script><img", "variant by shape", "× wrong"]);
    assert!(sandbox.path("plots/k-throughput-2.svg").exists());

    sandbox.run(&words("sweep k.toml --runtime cpu --samples 2 --format png --out plots")).exits(0);
    let file = std::io::Cursor::new(std::fs::read(sandbox.path("plots/k-throughput.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let blue = pixels.chunks(3).filter(|pixel| pixel == &[0x25, 0x63, 0xEB]).count();
    assert!((300..1000).contains(&blue), "{blue} pixels for one point and its legend");
}
