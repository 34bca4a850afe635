//! Lets tests break a commit at a chosen step. A release build holds none of it.

/// A file named by `ONPUTER_TEST_FAULT` says what happens: `fail 3`, `abort 3` or `panic 3` at the third step.
/// `pause 3` waits there for the next such order.
#[cfg(debug_assertions)]
pub fn step() -> std::io::Result<()> {
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

    let Some(path) = std::env::var_os("ONPUTER_TEST_FAULT") else { return Ok(()) };
    let _guard = ONE_AT_A_TIME.lock();
    match read_order(path.as_ref()) {
        Some(order) => obey(path.as_ref(), order),
        None => Ok(()),
    }
}

#[cfg(debug_assertions)]
fn read_order(path: &std::path::Path) -> Option<(String, u32)> {
    let order = std::fs::read_to_string(path).ok()?;
    let (action, steps) = order.split_once(' ')?;
    Some((action.to_owned(), steps.parse().ok()?))
}

#[cfg(debug_assertions)]
fn obey(path: &std::path::Path, (action, steps): (String, u32)) -> std::io::Result<()> {
    if steps > 1 {
        return std::fs::write(path, format!("{action} {}", steps - 1));
    }
    // On Windows a deleted file lingers while the test is looking at it, and could be read once more.
    std::fs::rename(path, path.with_extension("taken"))?;
    match action.as_str() {
        "abort" => std::process::exit(99),
        "panic" => panic!("injected panic"),
        "pause" => loop {
            match read_order(path) {
                Some(order) => break obey(path, order),
                None => std::thread::sleep(std::time::Duration::from_millis(5)),
            }
        },
        "resume" => Ok(()),
        _ => Err(std::io::Error::other("injected failure")),
    }
}

#[cfg(not(debug_assertions))]
pub fn step() -> std::io::Result<()> {
    Ok(())
}
