//! Arabic and Hebrew, whose letters lie on a page in the opposite order to that in which they are typed.

pub fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !character.is_numeric()
}

fn is_left_to_right(character: char) -> bool {
    character.is_alphanumeric() && !is_right_to_left(character)
}

/// Takes a line as it lies from left to right. Numbers and Latin words keep their own order.
pub fn in_logical_order(line: String) -> String {
    if !line.contains(is_right_to_left) {
        return line;
    }
    let mut characters = Vec::from_iter(line.chars());
    let count = |is_counted: fn(char) -> bool| line.chars().filter(|character| is_counted(*character)).count();
    if count(is_right_to_left) >= count(is_left_to_right) {
        characters.reverse();
        reverse_runs(&mut characters, is_left_to_right, is_right_to_left);
    } else {
        reverse_runs(&mut characters, is_right_to_left, is_left_to_right);
    }
    characters.into_iter().collect()
}

/// Reverses each stretch that starts and ends with a character of one direction, and has none of the other.
fn reverse_runs(characters: &mut [char], is_of_run: fn(char) -> bool, is_of_other: fn(char) -> bool) {
    for stretch in characters.split_mut(|character| is_of_other(*character)) {
        if let Some(first) = stretch.iter().position(|character| is_of_run(*character))
            && let Some(last) = stretch.iter().rposition(|character| is_of_run(*character))
        {
            stretch[first..=last].reverse();
        }
    }
}
