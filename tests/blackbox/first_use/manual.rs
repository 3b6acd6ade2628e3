//! The manual's links lead somewhere, and its commands run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::{Sandbox, assert_has, follow_page, read, repo};

fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    headings.map(|heading| heading.to_lowercase().chars().filter(kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_page_can_be_reached_from_the_readme_and_no_link_is_broken() {
    let (mut unread, mut seen) = (vec![PathBuf::from(repo("README.md"))], HashSet::new());
    while let Some(path) = unread.pop() {
        for event in Parser::new_ext(&std::fs::read_to_string(&path).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let target = target.canonicalize().unwrap_or_else(|why| panic!("{dest_url} in {path:?}: {why}"));
            if target.extension().is_some_and(|ending| ending == "md") {
                let known = anchors(&std::fs::read_to_string(&target).unwrap());
                assert!(anchor.is_empty() || known.iter().any(|known| known == anchor), "{dest_url} in {path:?}");
                unread.extend(seen.insert(target.clone()).then_some(target));
            }
        }
    }
    let pages =
        ["docs/tasks", "docs/reference"].into_iter().flat_map(|folder| Path::new(&repo(folder)).read_dir().unwrap());
    pages
        .map(|page| page.unwrap().path().canonicalize().unwrap())
        .for_each(|page| assert!(seen.contains(&page), "{page:?}"));
}

#[test]
fn the_page_on_ci_writes_its_three_reports() {
    let sandbox = Sandbox::new();
    // The machine may be busy, and this test is not about verdicts.
    follow_page(&sandbox, "docs/tasks/ci.md", "--runtime cpu --samples 2 --threshold 1e6").exits(0);
    assert_has(&read(&sandbox, "saxpy/comment.md"), &["Against `main`"]);
    assert_has(
        &(read(&sandbox, "saxpy/junit.xml") + &read(&sandbox, "saxpy/report.html")),
        &["<testcase", "<!doctype html>"],
    );
}
