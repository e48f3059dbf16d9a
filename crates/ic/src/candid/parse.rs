//! Interface text to a syntax tree, with the tokens checked on their way into the parser.

use std::time::Instant;

use candid_parser::grammar::IDLProgParser;
use candid_parser::syntax::IDLProg;
use candid_parser::token::{LexicalError, Token, Tokenizer, TriviaMap};
use chaingate_core::{Code, Error, Result, untrusted};

use super::refusal::{invalid, too_slow};

/// How deep a type may be written. Real interfaces stay under ten.
pub const MAX_NESTING: usize = 100;

pub fn parse(text: &str, deadline: Instant) -> Result<IDLProg> {
    let comments = TriviaMap::default();
    let mut nesting = Nesting::default();
    let mut refusal = None;
    let tokens = Tokenizer::new_with_trivia(text, comments.clone()).map(|spanned| {
        let (start, token, end) = spanned?;
        match admit(&token, &mut nesting, deadline) {
            Ok(()) => Ok((start, token, end)),
            Err(error) => {
                refusal = Some(error.about(place(text, start)));
                Err(LexicalError {
                    err: String::new(),
                    span: start..end,
                })
            }
        }
    });
    let parsed = IDLProgParser::new().parse(Some(&comments), tokens);
    parsed.map_err(|error| refusal.unwrap_or_else(|| syntax_error(text, &error.into())))
}

fn admit(token: &Token, nesting: &mut Nesting, deadline: Instant) -> Result<()> {
    if Instant::now() > deadline {
        return Err(too_slow());
    }
    // The tokenizer lets a `\ff` escape into a `String`.
    if matches!(token, Token::Text(text) if str::from_utf8(text.as_bytes()).is_err()) {
        return Err(invalid("a quoted name is not UTF-8"));
    }
    if nesting.after(token) > MAX_NESTING {
        let message = format!("types are nested over {MAX_NESTING} deep. Name the inner ones.");
        return Err(Error::new(Code::LimitExceeded, message));
    }
    Ok(())
}

/// How deep the type being read is: its open brackets, and the `opt`s and `vec`s before each.
#[derive(Default)]
pub(super) struct Nesting {
    /// The depth inside each open bracket.
    brackets: Vec<usize>,
    depth: usize,
}

impl Nesting {
    pub(super) fn after(&mut self, token: &Token) -> usize {
        match token {
            Token::Opt | Token::Vec => self.depth += 1,
            Token::LBrace | Token::LParen => {
                self.depth += 1;
                self.brackets.push(self.depth);
            }
            Token::RBrace | Token::RParen => {
                self.depth = self.brackets.pop().map_or(0, |inside| inside - 1);
            }
            Token::Semi | Token::Comma => self.depth = self.brackets.last().copied().unwrap_or(0),
            _ => {}
        }
        self.depth
    }
}

fn syntax_error(text: &str, error: &candid_parser::Error) -> Error {
    let report = error.report();
    match report.labels.first() {
        Some(label) => {
            invalid(untrusted::sentence(&label.message)).about(place(text, label.range.start))
        }
        None => invalid(untrusted::sentence(&report.message)),
    }
}

fn place(text: &str, offset: usize) -> String {
    let newlines = text.bytes().take(offset).filter(|byte| *byte == b'\n');
    format!("line {}", newlines.count() + 1)
}
