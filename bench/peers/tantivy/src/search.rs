//! Times the classes of a query file on one thread.

use std::collections::BTreeMap;
use std::ops::Bound::Included;
use std::path::Path;
use std::time::Instant;

use serde_json::{Map, Value, json};
use tantivy::collector::{Count, TopDocs};
use tantivy::columnar::Column;
use tantivy::query::{BooleanQuery, ConstScoreQuery, EnableScoring, PhraseQuery, Query, RangeQuery, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::tokenizer::TextAnalyzer;
use tantivy::{DocAddress, Index, Order, Score, Searcher, Term};

use crate::index::{BODY, TITLE, VIEWS};
use crate::{Result, analysis};

const HITS: usize = 10;
const EXACT_TOTAL: usize = 1000;
const MIN_VIEWS: i64 = 100_000;
const MAX_VIEWS: i64 = 10_000_000;

pub fn run(case: &str, dir: &Path, files: [&Path; 2]) -> Result<Value> {
    let index = Index::open_in_dir(dir)?;
    let searcher = index.reader()?.searcher();
    index.validate_checksum()?; // This maps every page.
    let ids = searcher.segment_readers().iter().map(|s| s.fast_fields().i64("id")).collect::<tantivy::Result<_>>()?;
    let mut engine = Engine { searcher, ids, analyzer: analysis::analyzer(case)? };

    let mut report = Map::new();
    for file in files {
        let lines = std::fs::read_to_string(file)?;
        let mut classes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for line in lines.lines() {
            let (class, text) = line.split_once('\t').ok_or_else(|| format!("no tab in query line {line:?}"))?;
            classes.entry(class).or_default().push(text);
        }
        for (class, texts) in classes {
            report.insert(class.into(), engine.pass(class, &texts)?);
        }
    }
    Ok(report.into())
}

struct Engine {
    searcher: Searcher,
    ids: Vec<Column<i64>>,
    analyzer: TextAnalyzer,
}

impl Engine {
    fn pass(&mut self, class: &str, texts: &[&str]) -> Result<Value> {
        let start = Instant::now();
        let (totals, hits): (Vec<_>, Vec<_>) =
            texts.iter().map(|text| self.search(class, text)).collect::<Result<_>>()?;
        let qps = texts.len() as f64 / start.elapsed().as_secs_f64();
        Ok(json!({"qps": qps, "total": totals.iter().sum::<usize>(), "hits": hits}))
    }

    /// Returns the number of matches up to `EXACT_TOTAL`, and the ids of the best.
    fn search(&mut self, class: &str, text: &str) -> Result<(usize, Vec<i64>)> {
        let mut words = Vec::new();
        self.analyzer.token_stream(text).process(&mut |token| words.push((token.position, token.text.clone())));
        if words.is_empty() {
            return Ok((0, Vec::new()));
        }
        let query = build_query(class, &words)?;
        let (total, hits) = if class == "sorted" { self.most_viewed(&*query)? } else { self.best_scored(&*query)? };
        let ids = hits.iter().filter_map(|hit| self.ids[hit.segment_ord as usize].first(hit.doc_id));
        Ok((total.min(EXACT_TOTAL), ids.collect()))
    }

    fn most_viewed(&self, query: &dyn Query) -> Result<(usize, Vec<DocAddress>)> {
        let by_views = TopDocs::with_limit(HITS).order_by_fast_field::<i64>("views", Order::Desc);
        let (total, hits) = self.searcher.search(query, &(Count, by_views))?;
        Ok((total, hits.into_iter().map(|(_, hit)| hit).collect()))
    }

    /// Starts to prune once enough matches are counted. Tantivy's `Count` collector would forbid all pruning.
    fn best_scored(&self, query: &dyn Query) -> Result<(usize, Vec<DocAddress>)> {
        let weight = query.weight(EnableScoring::enabled_from_searcher(&self.searcher))?;
        let mut best: Vec<(Score, DocAddress)> = Vec::with_capacity(HITS + 1);
        let mut total = 0;
        let mut threshold = Score::MIN;
        for (ordinal, segment) in (0..).zip(self.searcher.segment_readers()) {
            weight.for_each_pruning(threshold, segment, &mut |doc, score| {
                total += 1;
                if best.len() < HITS || score > best[HITS - 1].0 {
                    best.insert(best.partition_point(|hit| hit.0 >= score), (score, DocAddress::new(ordinal, doc)));
                    best.truncate(HITS);
                }
                if total >= EXACT_TOTAL {
                    threshold = best[HITS - 1].0;
                }
                threshold
            })?;
        }
        Ok((total, best.into_iter().map(|(_, hit)| hit).collect()))
    }
}

fn build_query(class: &str, words: &[(usize, String)]) -> Result<Box<dyn Query>> {
    let term = |field: Field, word: &str| -> Box<dyn Query> {
        Box::new(TermQuery::new(Term::from_field_text(field, word), IndexRecordOption::WithFreqs))
    };
    let phrase = |field: Field| -> Box<dyn Query> {
        let terms = words.iter().map(|(position, word)| (*position, Term::from_field_text(field, word)));
        Box::new(PhraseQuery::new_with_offset(terms.collect()))
    };
    let in_either_field = |(_, word): &(usize, String)| [term(TITLE, word), term(BODY, word)];
    let any = || BooleanQuery::union(words.iter().flat_map(in_either_field).collect());
    let each =
        || words.iter().map(|word| Box::new(BooleanQuery::union(in_either_field(word).into())) as Box<dyn Query>);

    Ok(Box::new(match class {
        "any" => any(),
        "term" | "all" | "sorted" | "phrase" if words.len() == 1 => any(),
        "term" | "all" | "sorted" => BooleanQuery::intersection(each().collect()),
        "phrase" => BooleanQuery::union(vec![phrase(TITLE), phrase(BODY)]),
        "filtered" => {
            let bound = |views| Included(Term::from_field_i64(VIEWS, views));
            let range = ConstScoreQuery::new(Box::new(RangeQuery::new(bound(MIN_VIEWS), bound(MAX_VIEWS))), 0.0);
            BooleanQuery::intersection(each().chain([Box::new(range) as Box<dyn Query>]).collect())
        }
        _ => return Err(format!("no query class {class:?}").into()),
    }))
}
