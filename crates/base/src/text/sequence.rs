//! Finding a run of bytes or lines in another.

/// Every position of `needle` in `haystack`, overlapping ones included.
///
/// This is Knuth-Morris-Pratt. Library searchers skip overlapping matches, and restarting one after each match
/// takes quadratic time on repetitive files.
pub fn occurrences<'a, T: PartialEq>(
    haystack: impl ExactSizeIterator<Item = T> + 'a,
    needle: &'a [T],
) -> impl Iterator<Item = usize> + 'a {
    let advance = |borders: &[usize], mut matched: usize, item: &T| {
        while matched > 0 && needle.get(matched) != Some(item) {
            matched = borders[matched - 1];
        }
        matched + usize::from(needle.get(matched) == Some(item))
    };
    let can_occur = !needle.is_empty() && needle.len() <= haystack.len();
    // For each start of the needle, this holds the length of the longest shorter start that it also ends with.
    let mut borders = vec![0];
    if can_occur {
        for item in &needle[1..] {
            borders.push(advance(&borders, borders[borders.len() - 1], item));
        }
    }
    let searched_items = if can_occur { haystack.len() } else { 0 };
    let mut matched = 0;
    haystack.take(searched_items).enumerate().filter_map(move |(index, item)| {
        matched = advance(&borders, matched, &item);
        (matched == needle.len()).then(|| index + 1 - needle.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_scan_on_every_short_input() {
        let words = |length: u32| (0..1u32 << length).map(move |bits| (0..length).map(|at| bits >> at & 1).collect());
        for haystack in (0..8).flat_map(words) {
            for needle in (1..6).flat_map(words) {
                let (haystack, needle): (&Vec<u32>, &Vec<u32>) = (&haystack, &needle);
                let expected: Vec<_> = (0..haystack.len()).filter(|&at| haystack[at..].starts_with(needle)).collect();
                assert_eq!(occurrences(haystack.iter().copied(), needle).collect::<Vec<_>>(), expected);
            }
        }
    }
}
