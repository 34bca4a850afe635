//! Microsoft's sandbox library links to `OneCore_apiset`, which comes with Visual Studio's SDK but not with MinGW. The
//! few functions that it takes from there are in advapi32 too, so MinGW gets a linker script that says so.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" && env::var("CARGO_CFG_TARGET_ENV")? == "gnu" {
        let folder = PathBuf::from(env::var("OUT_DIR")?);
        fs::write(folder.join("libOneCore_apiset.a"), "INPUT(-ladvapi32)\n")?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
