//! Records where Z3 is, so that the binary finds it without `LD_LIBRARY_PATH`.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=Z3_LIBRARY_PATH_OVERRIDE");
    if env::var_os("CARGO_FEATURE_SMT").is_some()
        && let Ok(folder) = env::var("Z3_LIBRARY_PATH_OVERRIDE")
    {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
