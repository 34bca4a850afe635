//! Lets tests break a commit at a chosen step. A release build holds none of it.

/// A file named by `ONPUTER_TEST_FAULT` says what happens: `fail 3`, `abort 3` or `panic 3` at the third step.
/// `pause 3` waits there for the next such order.
#[cfg(debug_assertions)]
pub fn step() -> std::io::Result<()> {
    static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

    let Some(path) = std::env::var_os("ONPUTER_TEST_FAULT") else { return Ok(()) };
    let _guard = ONE_AT_A_TIME.lock();
    obey(path.as_ref())
}

#[cfg(debug_assertions)]
fn obey(path: &std::path::Path) -> std::io::Result<()> {
    let order = std::fs::read_to_string(path).unwrap_or_default();
    let Some((action, Ok(steps))) = order.split_once(' ').map(|(action, steps)| (action, steps.parse::<u32>())) else {
        return Ok(());
    };
    if steps > 1 {
        return std::fs::write(path, format!("{action} {}", steps - 1));
    }
    std::fs::remove_file(path)?;
    match action {
        "abort" => std::process::exit(99),
        "panic" => panic!("injected panic"),
        "pause" => {
            while std::fs::read(path).unwrap_or_default().is_empty() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            obey(path)
        }
        "resume" => Ok(()),
        _ => Err(std::io::Error::other("injected failure")),
    }
}

#[cfg(not(debug_assertions))]
pub fn step() -> std::io::Result<()> {
    Ok(())
}
