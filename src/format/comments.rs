//! Comments, for those who take a language line by line.

/// `line` up to a comment that starts with `mark` outside quotes.
pub fn without_comment<'a>(line: &'a str, mark: &str) -> &'a str {
    let is_outside_quotes = |&at: &usize| line[..at].matches('"').count().is_multiple_of(2);
    line[..line.match_indices(mark).map(|(at, _)| at).find(is_outside_quotes).unwrap_or(line.len())].trim_end()
}
