//! SeekStorm as a benchmark peer. ../../README.md describes the commands.

mod index;
mod search;
mod text;

use std::path::Path;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: index CASE DIR BLOCKS | search CASE DIR WARM TIMED";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let runtime = tokio::runtime::Builder::new_multi_thread().build()?;
    let report = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["index", case, dir, blocks] => runtime.block_on(index::build(case, Path::new(dir), Path::new(blocks)))?,
        ["search", case, dir, warm, timed] => {
            runtime.block_on(search::run(case, Path::new(dir), [warm, timed].map(Path::new)))?
        }
        _ => return Err(USAGE.into()),
    };
    println!("{report}");
    Ok(())
}
