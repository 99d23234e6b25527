//! The equivalents of Winnow's analyzers.

use seekstorm::prelude::*;

use crate::Result;

const STOP_WORDS: &str = "a an and are as at be but by for if in into is it no not of on or such that the their then \
    there these they this to was will with";

pub fn configure(case: &str, config: IndexConfig) -> Result<IndexConfig> {
    // Its lists of frequent words, which it indexes in pairs, are all but the stop words, and none is Chinese.
    let config = config.frequent_words(FrequentwordType::None).ngram_indexing([NgramSet::SingleTerm]);
    Ok(match case {
        "english" => config
            .tokenizer(TokenizerType::UnicodeAlphanumeric)
            .stop_words(StopwordType::Custom { terms: STOP_WORDS.split(' ').map(String::from).collect() })
            .stemmer(StemmerType::English),
        "bigrams" => config.tokenizer(TokenizerType::Whitespace),
        "dictionary" => config.tokenizer(TokenizerType::UnicodeAlphanumericZH),
        _ => return Err(format!("no case {case:?}").into()),
    })
}

/// Returns a text as SeekStorm should get it: without the signs of its query syntax, which it also keeps inside words.
pub fn prepare(case: &str, text: &str) -> String {
    if case == "bigrams" { bigrams(text) } else { text.replace(['+', '-', '|', '"', '#'], " ") }
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{3041}'..='\u{30ff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// SeekStorm has no bigrams and takes no tokenizer, so it gets the terms of Tantivy's with spaces between.
fn bigrams(text: &str) -> String {
    let mut terms = String::with_capacity(3 * text.len());
    let (mut chars, mut before) = (text.chars().peekable(), ' ');
    while let Some(c) = chars.next() {
        let after = chars.peek().copied().unwrap_or(' ');
        if is_cjk(c) && is_cjk(after) {
            terms.extend([c, after, ' ']);
        } else if is_cjk(c) && !is_cjk(before) {
            terms.extend([c, ' ']);
        } else if !is_cjk(c) && c.is_alphanumeric() {
            terms.push(c.to_ascii_lowercase());
            terms.extend((is_cjk(after) || !after.is_alphanumeric()).then_some(' '));
        }
        before = c;
    }
    terms
}
