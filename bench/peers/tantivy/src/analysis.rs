//! The equivalents of Winnow's analyzers.

use tantivy::tokenizer::{
    Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer, Token, TokenStream, Tokenizer,
};
use tantivy_jieba::JiebaTokenizer;

use crate::Result;

pub fn analyzer(case: &str) -> Result<TextAnalyzer> {
    Ok(match case {
        "english" => TextAnalyzer::builder(SimpleTokenizer::default())
            .filter(LowerCaser)
            .filter(StopWordFilter::new(Language::English).ok_or("no English stop words")?)
            .filter(Stemmer::new(Language::English))
            .build(),
        "bigrams" => Bigrams::default().into(),
        "dictionary" => {
            // The fastest mode: no overlapping words, and no guessing of unknown ones.
            let mut jieba = JiebaTokenizer::with_search_mode(false);
            jieba.set_hmm(false);
            jieba.set_ordinal_position_mode(true);
            WordsOnly(jieba).into()
        }
        _ => return Err(format!("no case {case:?}").into()),
    })
}

/// Emits each pair of neighbouring CJK characters, a lone one by itself, and other words in lower case.
/// Tantivy's own n-gram tokenizer would cut up those words too, and gives no positions.
#[derive(Clone, Default)]
struct Bigrams(Token);

struct BigramStream<'a> {
    rest: &'a str,
    /// Whether the first character of `rest` ended the last token.
    overlaps: bool,
    token: &'a mut Token,
}

impl Tokenizer for Bigrams {
    type TokenStream<'a> = BigramStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> BigramStream<'a> {
        self.0.reset();
        BigramStream { rest: text, overlaps: false, token: &mut self.0 }
    }
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{3041}'..='\u{30ff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

impl TokenStream for BigramStream<'_> {
    fn advance(&mut self) -> bool {
        self.token.text.clear();
        while self.token.text.is_empty() {
            let text = self.rest;
            let mut chars = text.chars();
            let Some(first) = chars.next() else { return false };
            self.rest = chars.as_str();
            if is_cjk(first) {
                let second = chars.next().filter(|&c| is_cjk(c));
                if second.is_some() || !self.overlaps {
                    self.token.text.push_str(&text[..first.len_utf8() + second.map_or(0, char::len_utf8)]);
                }
                self.overlaps = second.is_some();
            } else if first.is_alphanumeric() {
                let end = text.find(|c| is_cjk(c) || !c.is_alphanumeric()).unwrap_or(text.len());
                self.token.text.push_str(&text[..end]);
                self.token.text.make_ascii_lowercase();
                self.rest = &text[end..];
            }
        }
        self.token.position = self.token.position.wrapping_add(1);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}

/// Drops the spaces and punctuation that jieba emits, as the other engines do, and lowers the case of the rest.
#[derive(Clone)]
struct WordsOnly<T>(T);

impl<T: Tokenizer> Tokenizer for WordsOnly<T> {
    type TokenStream<'a> = WordStream<T::TokenStream<'a>>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Self::TokenStream<'a> {
        WordStream { all: self.0.token_stream(text), words: 0 }
    }
}

struct WordStream<S> {
    all: S,
    words: usize,
}

impl<S: TokenStream> TokenStream for WordStream<S> {
    fn advance(&mut self) -> bool {
        while self.all.advance() {
            let token = self.all.token_mut();
            if token.text.starts_with(|c| is_cjk(c) || c.is_alphanumeric()) {
                token.text.make_ascii_lowercase();
                token.position = self.words;
                self.words += 1;
                return true;
            }
        }
        false
    }

    fn token(&self) -> &Token {
        self.all.token()
    }

    fn token_mut(&mut self) -> &mut Token {
        self.all.token_mut()
    }
}
