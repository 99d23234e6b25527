//! Builds an index from a corpus's blocks file, or from its JSON Lines.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};
use tantivy::index::SegmentMeta;
use tantivy::indexer::{AddOperation, IndexWriterOptions, NoMergePolicy, SegmentWriter};
use tantivy::schema::{FAST, Field, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{DateTime, Index, IndexSettings, IndexWriter, TantivyDocument};

use crate::{Result, analysis, setting};

pub const ID: Field = Field::from_field_id(0);
pub const VIEWS: Field = Field::from_field_id(1);
const PUBLISHED: Field = Field::from_field_id(2);
const SCORE: Field = Field::from_field_id(3);
const CATEGORY: Field = Field::from_field_id(4);
pub const TITLE: Field = Field::from_field_id(5);
pub const BODY: Field = Field::from_field_id(6);

/// Adds the fields in the order of their constants.
fn schema() -> Schema {
    let indexing =
        TextFieldIndexing::default().set_tokenizer("text").set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let text = TextOptions::default().set_stored().set_indexing_options(indexing);
    let mut schema = Schema::builder();
    schema.add_i64_field("id", FAST);
    schema.add_i64_field("views", FAST);
    schema.add_date_field("published", FAST);
    schema.add_f64_field("score", FAST);
    schema.add_text_field("category", STRING | FAST);
    schema.add_text_field("title", text.clone());
    schema.add_text_field("body", text);
    schema.build()
}

pub fn build(case: &str, dir: &Path, blocks: &Path) -> Result<Value> {
    // Every core is indexing, so a further thread for compression would only add hand-overs.
    let mut settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
    if setting("PEER_COMPACT", 0)? == 1 {
        settings.docstore_compression = Compressor::Zstd(ZstdCompressor::default());
        settings.docstore_blocksize = 64 << 10;
    }
    std::fs::create_dir_all(dir)?;
    let index = Index::builder().schema(schema()).settings(settings).create_in_dir(dir)?;
    index.tokenizers().register("text", analysis::analyzer(case)?);
    let mut writer = open_writer(&index)?;
    add_blocks(&index, &writer, blocks)?;
    writer.commit()?;
    report(&index)
}

/// Adds the documents of a blocks file or a .jsonl file, on every core.
pub fn add_blocks(index: &Index, writer: &IndexWriter, blocks: &Path) -> Result<()> {
    let budget = setting("PEER_BUFFER_MB", 256)? << 20;
    let input = Mutex::new(BufReader::new(File::open(blocks)?));
    let form: Form = if blocks.extension().is_some_and(|extension| extension == "jsonl") {
        (read_lines, take_line)
    } else {
        (read_block, take_document)
    };
    let threads = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| -> Result<()> {
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| write_segments(index, &input, form, budget))).collect();
        for worker in workers {
            for segment in worker.join().map_err(|_| "an indexing thread panicked")?? {
                writer.add_segment(segment)?;
            }
        }
        Ok(())
    })
}

/// Merges the index into one segment.
pub fn merge(dir: &Path) -> Result<Value> {
    let index = Index::open_in_dir(dir)?;
    // A merge analyzes nothing, but a writer wants every tokenizer of the schema to exist.
    index.tokenizers().register("text", analysis::analyzer("english")?);
    let mut writer = open_writer(&index)?;
    writer.merge(&index.searchable_segment_ids()?).wait()?;
    writer.garbage_collect_files().wait()?;
    report(&index)
}

pub fn open_writer(index: &Index) -> Result<IndexWriter> {
    let writer = index.writer_with_options(IndexWriterOptions::builder().build())?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    Ok(writer)
}

pub fn report(index: &Index) -> Result<Value> {
    let segments = index.searchable_segment_metas()?;
    Ok(json!({"indexed": segments.iter().map(SegmentMeta::num_docs).sum::<u32>(), "segments": segments.len()}))
}

pub type Input = Mutex<BufReader<File>>;

/// How to read the next block of a file, and how to take a document from a block.
type Form = (fn(&Input, &mut Vec<u8>) -> Result<bool>, fn(&mut &[u8]) -> Result<TantivyDocument>);

/// Indexes blocks until the input ends. Each thread reads for itself, which spares the queue of `IndexWriter`.
fn write_segments(index: &Index, input: &Input, (read, take): Form, budget: usize) -> Result<Vec<SegmentMeta>> {
    let mut segments = Vec::new();
    let mut block = Vec::new();
    while read(input, &mut block)? {
        let segment = index.new_segment();
        let mut writer = SegmentWriter::for_segment(budget, segment.clone())?;
        loop {
            let mut rest = &block[..];
            while !rest.is_empty() {
                writer.add_document(AddOperation { opstamp: 0, document: take(&mut rest)? })?;
            }
            if writer.mem_usage() >= budget || !read(input, &mut block)? {
                break;
            }
        }
        let meta = index.new_segment_meta(segment.id(), writer.max_doc());
        writer.finalize()?;
        meta.untrack_temp_docstore();
        segments.push(meta);
    }
    Ok(segments)
}

pub fn read_block(input: &Input, block: &mut Vec<u8>) -> Result<bool> {
    let mut file = input.lock().map_err(|_| "an indexing thread panicked")?;
    let mut length = [0; 4];
    match file.read_exact(&mut length) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(false),
        result => result?,
    }
    block.resize(u32::from_le_bytes(length) as usize, 0);
    file.read_exact(block)?;
    Ok(true)
}

pub fn take_document(rest: &mut &[u8]) -> Result<TantivyDocument> {
    let mut document = TantivyDocument::new();
    document.add_i64(ID, i64::from_le_bytes(take(rest)?));
    document.add_i64(VIEWS, i64::from_le_bytes(take(rest)?));
    document.add_date(PUBLISHED, DateTime::from_timestamp_secs(i64::from_le_bytes(take(rest)?)));
    document.add_f64(SCORE, f64::from_le_bytes(take(rest)?));
    for field in [CATEGORY, TITLE, BODY] {
        let length = u32::from_le_bytes(take(rest)?) as usize;
        let text = rest.split_off(..length).ok_or("a block is cut short")?;
        // SAFETY: the corpus generator writes only UTF-8. Checking it again would be charged to Tantivy.
        document.add_text(field, unsafe { std::str::from_utf8_unchecked(text) });
    }
    Ok(document)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N]> {
    Ok(rest.split_off(..N).ok_or("a block is cut short")?.try_into()?)
}

/// Reads about as many whole lines as a block has documents.
fn read_lines(input: &Input, block: &mut Vec<u8>) -> Result<bool> {
    let mut file = input.lock().map_err(|_| "an indexing thread panicked")?;
    block.clear();
    file.by_ref().take(256 << 10).read_to_end(block)?;
    file.read_until(b'\n', block)?;
    Ok(!block.is_empty())
}

/// A line's texts are borrowed unless they have escapes. This is quicker than Tantivy's own `parse_json`.
#[derive(Deserialize)]
struct Line<'a> {
    id: i64,
    views: i64,
    published: i64,
    score: f64,
    #[serde(borrow)]
    category: Cow<'a, str>,
    #[serde(borrow)]
    title: Cow<'a, str>,
    #[serde(borrow)]
    body: Cow<'a, str>,
}

fn take_line(rest: &mut &[u8]) -> Result<TantivyDocument> {
    let start = *rest;
    let line: Line = sonic_rs::from_slice(&start[..rest.skip_until(b'\n')?])?;
    let mut document = TantivyDocument::new();
    document.add_i64(ID, line.id);
    document.add_i64(VIEWS, line.views);
    document.add_date(PUBLISHED, DateTime::from_timestamp_secs(line.published));
    document.add_f64(SCORE, line.score);
    document.add_text(CATEGORY, line.category);
    document.add_text(TITLE, line.title);
    document.add_text(BODY, line.body);
    Ok(document)
}
