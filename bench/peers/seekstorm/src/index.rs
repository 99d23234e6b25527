//! Builds an index, with only what searching needs, from a corpus's blocks file.

use std::path::Path;

use seekstorm::prelude::*;
use serde_json::{Value, json};

use crate::{Result, text};

pub async fn build(case: &str, dir: &Path, blocks: &Path) -> Result<Value> {
    let number = |name| SchemaField::new(name).field_type(FieldType::I64).store(false).index_lexical(false).facet(true);
    let words = |name| SchemaField::new(name).field_type(FieldType::Text).store(false).index_lexical(true);
    let schema = vec![number("id"), number("views"), words("title"), words("body").longest(true)];
    // With one shard, Adaptive searches on the calling thread.
    let config = IndexConfig::new("docs").access_type(AccessType::Ram).parallel_search(ParallelSearch::Adaptive);
    let index =
        create_index(dir, text::configure(case, config)?, &schema, &[]).mute(true).force_shard_number(1).await?;

    let file = std::fs::read(blocks)?;
    let mut rest = &file[..];
    while !rest.is_empty() {
        let mut block = take_sized(&mut rest)?;
        while !block.is_empty() {
            index.index_document(take_document(case, &mut block)?, FileType::None).await;
        }
    }
    index.commit().await;
    let indexed = index.read().await.indexed_doc_count().await;
    index.close().await;
    Ok(json!({"indexed": indexed}))
}

fn take_document(case: &str, rest: &mut &[u8]) -> Result<Document> {
    let mut document = Document::new();
    for name in ["id", "views"] {
        document.insert(name.into(), i64::from_le_bytes(take(rest)?).into());
    }
    take::<16>(rest)?; // The time and the score.
    take_sized(rest)?; // The category.
    for name in ["title", "body"] {
        document.insert(name.into(), text::prepare(case, str::from_utf8(take_sized(rest)?)?).into());
    }
    Ok(document)
}

fn take_sized<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = u32::from_le_bytes(take(rest)?) as usize;
    Ok(rest.split_off(..length).ok_or("a block is cut short")?)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N]> {
    Ok(rest.split_off(..N).ok_or("a block is cut short")?.try_into()?)
}
