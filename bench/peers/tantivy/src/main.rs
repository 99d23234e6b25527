//! Tantivy as a benchmark peer. ../../README.md describes the commands.

mod analysis;
mod index;
mod search;
mod update;

use std::path::Path;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str =
    "usage: index CASE DIR BLOCKS | update CASE DIR EDITED COUNTED | merge DIR | search CASE DIR WARM TIMED";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Reads a whole number from the environment, so that settings can be tried without a rebuild.
fn setting(name: &str, default: usize) -> Result<usize> {
    std::env::var(name).map_or(Ok(default), |text| Ok(text.parse()?))
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let report = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["index", case, dir, blocks] => index::build(case, Path::new(dir), Path::new(blocks))?,
        ["update", case, dir, edited, counted] => {
            update::apply(case, Path::new(dir), [edited, counted].map(Path::new))?
        }
        ["merge", dir] => index::merge(Path::new(dir))?,
        ["search", case, dir, warm, timed] => search::run(case, Path::new(dir), [warm, timed].map(Path::new))?,
        _ => return Err(USAGE.into()),
    };
    println!("{report}");
    Ok(())
}
