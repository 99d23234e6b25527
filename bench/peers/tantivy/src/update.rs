//! Replaces changed documents. Tantivy cannot update a column in place.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tantivy::query::doc_predicate_query::{DocPredicateQuery, FunctionPredicate};
use tantivy::schema::Value as _;
use tantivy::{DocId, Index, SegmentReader};

use crate::index::{ID, add_blocks, open_writer, read_block, report, take_document};
use crate::{Result, analysis};

pub fn apply(case: &str, dir: &Path, changes: [&Path; 2]) -> Result<Value> {
    let index = Index::open_in_dir(dir)?;
    index.tokenizers().register("text", analysis::analyzer(case)?);
    let mut writer = open_writer(&index)?;

    // One pass over the id column spares the full build a term for each id.
    let ids = Arc::new(read_ids(changes)?);
    let changed = FunctionPredicate::from(move |segment: &SegmentReader| {
        let (ids, column) = (ids.clone(), segment.fast_fields().i64("id")?);
        Ok(move |doc: DocId| column.first(doc).is_some_and(|id| ids.contains(&id)))
    });
    writer.delete_query(Box::new(DocPredicateQuery::from(changed)))?;
    // Or the deletion would also apply to the segments that are added whole.
    writer.commit()?;
    for blocks in changes {
        add_blocks(&index, &writer, blocks)?;
    }
    writer.commit()?;

    let mut result = report(&index)?;
    result["views"] = sum_views(&index)?.into();
    Ok(result)
}

fn read_ids(changes: [&Path; 2]) -> Result<HashSet<i64>> {
    let (mut ids, mut block) = (HashSet::new(), Vec::new());
    for blocks in changes {
        let input = Mutex::new(BufReader::new(File::open(blocks)?));
        while read_block(&input, &mut block)? {
            let mut rest = &block[..];
            while !rest.is_empty() {
                ids.extend(take_document(&mut rest)?.get_first(ID).and_then(|id| id.as_i64()));
            }
        }
    }
    Ok(ids)
}

/// Shows that the changes took effect.
fn sum_views(index: &Index) -> Result<i64> {
    let mut sum = 0;
    for segment in index.reader()?.searcher().segment_readers() {
        let views = segment.fast_fields().i64("views")?;
        sum += segment.doc_ids_alive().filter_map(|doc| views.first(doc)).sum::<i64>();
    }
    Ok(sum)
}
