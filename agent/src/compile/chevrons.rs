//! Rewrites `kernel<<<configuration>>>(arguments)` in preprocessed C++ as a call that the host's compiler takes.

/// Every line keeps its number, so that errors still point at the source.
pub fn rewrite(text: &str) -> String {
    let (mut rewritten, mut done) = (String::with_capacity(text.len()), 0);
    for (open, _) in text.match_indices("<<<") {
        let Some(launch) = (open >= done).then(|| ChevronLaunch::at(text, open)).flatten() else { continue };
        let Some(before) = text.get(done..open - launch.kernel.len()) else { continue };
        // A forwarded NULL would become an integer.
        let arguments = launch.arguments.replace("__null", "nullptr");
        rewritten += &format!(
            "{before} ::hipsweep_detail::Configuration({}).launch([&](auto&... __args) {{ {}(__args...); }}{}{arguments})",
            launch.configuration,
            launch.kernel,
            if arguments.trim().is_empty() { "" } else { ", " },
        );
        done = launch.end;
    }
    rewritten + &text[done..]
}

struct ChevronLaunch<'a> {
    kernel: &'a str,
    configuration: &'a str,
    arguments: &'a str,
    end: usize,
}

impl<'a> ChevronLaunch<'a> {
    fn at(text: &'a str, open: usize) -> Option<Self> {
        let line_start = text[..open].rfind('\n').map_or(0, |at| at + 1);
        let is_code = code_bytes(&text[line_start..open + 1]).any(|(at, _)| line_start + at == open);
        let kernel = &text[kernel_start(&text[..open])?..open];
        if !is_code || kernel.trim_end().ends_with("operator") {
            return None;
        }
        let inside = &text[open + 3..];
        let is_close =
            |at: usize| inside[at..].strip_prefix(">>>").is_some_and(|rest| skip_blanks(rest).starts_with('('));
        let close = outside_brackets(inside).find(|&(at, byte)| byte == b'>' && is_close(at))?.0;
        let call = &skip_blanks(&inside[close + 3..])[1..];
        let arguments = &call[..outside_brackets(call).find(|(_, byte)| *byte == b')')?.0];
        Some(Self {
            kernel,
            configuration: &inside[..close],
            arguments,
            end: text.len() - call.len() + arguments.len() + 1,
        })
    }
}

/// Skips spaces and the preprocessor's line markers.
fn skip_blanks(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some((_, after)) = rest.strip_prefix('#').and_then(|marker| marker.split_once('\n')) {
        rest = after.trim_start();
    }
    rest
}

/// The bytes that are in no string or character literal.
fn code_bytes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut quote, mut is_escaped, mut before) = (None, false, b' ');
    text.bytes().enumerate().filter(move |&(_, byte)| {
        match quote {
            Some(_) if std::mem::take(&mut is_escaped) => {}
            Some(_) if byte == b'\\' => is_escaped = true,
            Some(open) => quote = Some(open).filter(|open| *open != byte),
            // An apostrophe after a digit separates thousands.
            None if byte == b'"' || (byte == b'\'' && !before.is_ascii_hexdigit()) => quote = Some(byte),
            None => before = byte,
        }
        quote.is_none()
    })
}

/// The bytes of code that lie in no brackets, up to the end of the statement. An unmatched `)` is among them.
fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0;
    let outermost = code_bytes(text).filter(move |(_, byte)| {
        let was_outside = depth == 0;
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        was_outside
    });
    outermost.take_while(|(_, byte)| *byte != b';')
}

/// Finds where the expression at the end of `text` begins: names joined by `::`, `.` or `->`, each with any brackets.
fn kernel_start(text: &str) -> Option<usize> {
    let mut rest = text.trim_end();
    loop {
        let is_parenthesised = rest.ends_with(')');
        if rest.ends_with([')', ']', '>']) {
            rest = rest[..opening_of(rest)?].trim_end();
        }
        let before_name = rest.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let is_keyword = ["else", "do", "return"].contains(&&rest[before_name.len()..]);
        if is_keyword || (is_parenthesised && before_name.len() == rest.len() && !rest.ends_with('>')) {
            return Some(rest.len());
        }
        if before_name.len() == rest.len() && rest.ends_with([']', '>']) {
            continue;
        }
        let before = before_name.trim_end();
        let before = before.strip_suffix("template").unwrap_or(before).trim_end();
        match ["::", "->", "."].iter().find_map(|joint| before.strip_suffix(joint)) {
            // A leading `::` may follow the condition of an `if`.
            Some(scope) if before.ends_with("::") && scope.trim_end().ends_with(')') => return Some(scope.len()),
            Some(scope) => rest = scope.trim_end(),
            None => return Some(before_name.len()),
        }
    }
}

/// Finds the bracket that matches the one at the end of `text`. Within round brackets, `<` and `>` may be comparisons.
fn opening_of(text: &str) -> Option<usize> {
    let (mut round, mut angle) = (0, 0);
    let opening = text.bytes().enumerate().rev().take_while(|(_, byte)| *byte != b';').find(|(_, byte)| {
        round += i32::from(b")]".contains(byte)) - i32::from(b"([".contains(byte));
        angle += if round == 0 { i32::from(*byte == b'>') - i32::from(*byte == b'<') } else { 0 };
        round == 0 && angle == 0
    });
    opening.map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_is_found_in_every_form_of_launch() {
        let kernels = [
            "k",
            "::a::k",
            "k<A<B>, (1 > 2)>",
            "a<int>::template k<2>",
            "(k<1, 2>)",
            "table[i + 1]",
            "it->k",
            "pick<1>(n)",
        ];
        for (kernel, before) in
            kernels.iter().flat_map(|kernel| ["{", "if (a < b) ", "else ", "x = 1;\n"].map(|before| (kernel, before)))
        {
            let rewritten = rewrite(&format!("{before}{kernel}<<<n >> 1, S<T<1>>::v>>> (f(\")\"), ')', 1'000); y();"));
            let wanted = format!(
                "{before} ::hipsweep_detail::Configuration(n >> 1, S<T<1>>::v)\
                 .launch([&](auto&... __args) {{ {kernel}(__args...); }}, f(\")\"), ')', 1'000); y();"
            );
            assert_eq!(rewritten.split_whitespace().collect::<String>(), wanted.split_whitespace().collect::<String>());
        }
    }

    #[test]
    fn text_that_is_no_launch_stays_and_no_text_causes_a_panic() {
        for text in ["puts(\"k<<<1, 1>>>()\");", "friend S& operator<<<T>(S&, V<T>);", "k<<<1, 1", "<<<<<<< HEAD"] {
            assert_eq!(rewrite(text), text);
        }
        let (pieces, mut random) =
            (["<<<", ">>>", "(", ")", "k", "é", "::", "\"", "'", "\n#", ">", "]", " "], fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(rewrite(&text).matches('é').count(), text.matches('é').count(), "{text}");
        }
    }
}
