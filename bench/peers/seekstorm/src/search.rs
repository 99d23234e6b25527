//! Times the classes of a query file on one thread.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use seekstorm::prelude::*;
use serde_json::{Map, Value, json};

use crate::{Result, text};

const HITS: usize = 10;
const EXACT_TOTAL: usize = 1000;
const VIEWS: std::ops::Range<i64> = 100_000..10_000_001;

pub async fn run(case: &str, dir: &Path, files: [&Path; 2]) -> Result<Value> {
    let index = open_index(dir).await?;
    // It cannot stop counting at a limit. It counts all matches, or only those that it does not skip.
    let count_all = std::env::var("PEER_COUNT_ALL").is_ok_and(|value| value == "1");
    let engine = Engine { index, case, result_type: if count_all { ResultType::TopkCount } else { ResultType::Topk } };
    let mut report = Map::new();
    for file in files {
        let lines = std::fs::read_to_string(file)?;
        let mut classes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for line in lines.lines() {
            let (class, text) = line.split_once('\t').ok_or("a query line has no tab")?;
            classes.entry(class).or_default().push(text);
        }
        for (class, texts) in classes {
            report.insert(class.into(), engine.pass(class, &texts).await?);
        }
    }
    Ok(report.into())
}

struct Engine<'a> {
    index: IndexArc,
    case: &'a str,
    result_type: ResultType,
}

impl Engine<'_> {
    async fn pass(&self, class: &str, texts: &[&str]) -> Result<Value> {
        let (start, mut total, mut hits) = (Instant::now(), 0, Vec::new());
        for text in texts {
            let found = self.search(class, text).await?;
            let (index, mut ids) = (self.index.read().await, Vec::with_capacity(HITS));
            for hit in &found.results {
                if let FacetValue::I64(id) = index.get_facet_value("id", hit.doc_id).await {
                    ids.push(id);
                }
            }
            total += found.count_total.min(EXACT_TOTAL);
            hits.push(ids);
        }
        let qps = texts.len() as f64 / start.elapsed().as_secs_f64();
        Ok(json!({"qps": qps, "total": total, "hits": hits}))
    }

    async fn search(&self, class: &str, text: &str) -> Result<SearchResult> {
        let text = text::prepare(self.case, text);
        let request = SearchRequest::new(text.trim())
            .length(HITS)
            .result_type(self.result_type.clone())
            .query_type_default(QueryType::Intersection)
            .return_documents(None);
        let request = match class {
            "term" | "all" => request,
            "any" => request.query_type_default(QueryType::Union),
            "phrase" => request.query_type_default(QueryType::Phrase),
            "filtered" => request.facet_filter(vec![FacetFilter::I64 { field: "views".into(), filter: VIEWS }]),
            "sorted" => request.result_sort(vec![ResultSort {
                field: "views".into(),
                order: SortOrder::Descending,
                base: FacetValue::None,
            }]),
            _ => return Err(format!("no query class {class:?}").into()),
        };
        Ok(self.index.search(request).await)
    }
}
