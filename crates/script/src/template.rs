//! Text with `{{ … }}` in it. Each holds a value's path or a literal, and filters.
//!
//! MiniJinja parses it. Only this much of its language is taken, so that all that a template reads is
//! known before it runs, and its work is bounded by what it writes.

use minijinja::machinery::ast::{CallArg, Expr, Stmt};
use minijinja::machinery::{Token, parse, tokenize};
use minijinja::syntax::SyntaxConfig;
use serde_json::{Value, json};

use crate::Scope;

/// Of a rendered template, and of a run's whole `ctx`.
pub const MAX_TEXT_BYTES: usize = 2 << 20;
/// In one `{{ … }}`. Each can nest the syntax tree one deeper.
const MAX_TOKENS: usize = 64;
const LANGUAGE: &str = "`{{ … }}` holds a path such as `inputs.name` or `run.outputs['node']`, and the filters \
    `json`, `length` and `default(…)`";

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// One value that a template reads.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub root: Root,
    /// Without one, it reads all of the root.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Inputs,
    Context,
    Outputs,
}

enum Piece<'a> {
    Text(&'a str),
    /// With its source, for an error.
    Value(Term, &'a str),
}

enum Term {
    Literal(Value),
    Path(Root, Vec<String>),
    Json(Box<Term>),
    Length(Box<Term>),
    Default(Box<Term>, Box<Term>),
}

pub fn references(source: &str) -> Result<Vec<Reference>, Error> {
    let mut found = Vec::new();
    for piece in pieces(source)? {
        if let Piece::Value(term, _) = piece {
            term.note_references(&mut found);
        }
    }
    Ok(found)
}

/// What it inserts is text, and is never rendered again. Anything but text is inserted as JSON.
pub fn render(source: &str, scope: &Scope<'_>) -> Result<String, Error> {
    render_within(source, scope, MAX_TEXT_BYTES)
}

pub(crate) fn render_within(source: &str, scope: &Scope<'_>, max_bytes: usize) -> Result<String, Error> {
    let mut text = String::new();
    for piece in pieces(source)? {
        match piece {
            Piece::Text(plain) => text += plain,
            Piece::Value(term, written) => match term
                .evaluate(scope)
                .map_err(|it| Error(format!("`{written}`: {it}")))?
            {
                Some(Value::String(plain)) => text += &plain,
                Some(other) => text += &other.to_string(),
                None => return Err(Error(format!("`{written}` has no value; `| default('')` gives it one"))),
            },
        }
        if text.len() > max_bytes {
            return Err(Error(format!("it would be longer than {MAX_TEXT_BYTES} bytes")));
        }
    }
    Ok(text)
}

/// A template that renders as `text`.
pub fn escape(text: &str) -> String {
    let opens_a_tag = |at: usize| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'%'));
    let spelled = text.char_indices().map(|(at, character)| match character {
        '{' if opens_a_tag(at) => "{{ '{' }}",
        _ => &text[at..at + character.len_utf8()],
    });
    spelled.collect()
}

fn pieces<'a>(source: &'a str) -> Result<Vec<Piece<'a>>, Error> {
    let unreadable = |fault: minijinja::Error| {
        Error(format!(
            "{}; write `{{{{ '{{{{' }}}}` for the braces themselves",
            fault.detail().unwrap_or(LANGUAGE)
        ))
    };
    // No source holds a NUL, so there are no comments, and a shell's `${#list}` is text.
    let syntax = SyntaxConfig::builder().comment_delimiters("\0#", "#\0").keep_trailing_newline(true).build();
    let (syntax, mut tokens) = (syntax.map_err(unreadable)?, 0);
    for token in tokenize(source, false, syntax.clone()) {
        match token.map_err(unreadable)?.0 {
            Token::BlockStart => {
                return Err(Error(
                    "there are no `{% … %}` statements; write `{{ '{%' }}` for the text".to_owned(),
                ));
            }
            Token::VariableStart | Token::TemplateData(_) => tokens = 0,
            _ if tokens == MAX_TOKENS => return Err(Error("a `{{ … }}` is too long".to_owned())),
            _ => tokens += 1,
        }
    }
    let Stmt::Template(template) = parse(source, "", syntax).map_err(unreadable)? else {
        return Ok(Vec::new());
    };
    let piece = |statement: &Stmt<'a>| match statement {
        Stmt::EmitRaw(text) => Ok(Piece::Text(text.raw)),
        Stmt::EmitExpr(emit) => {
            let written = &source[emit.span().start_offset as usize..emit.span().end_offset as usize];
            let written = written.trim_start_matches(['{', '-', '+']).trim();
            let written = &written[..written.floor_char_boundary(200)];
            Ok(Piece::Value(term(&emit.expr).map_err(|it| Error(format!("`{written}`: {it}")))?, written))
        }
        _ => Err(Error(LANGUAGE.to_owned())),
    };
    template.children.iter().map(piece).collect()
}

fn term(expression: &Expr<'_>) -> Result<Term, String> {
    match expression {
        Expr::Const(literal) => Ok(Term::Literal(json!(literal.value))),
        Expr::List(list) if list.items.is_empty() => Ok(Term::Literal(json!([]))),
        Expr::Map(map) if map.keys.is_empty() => Ok(Term::Literal(json!({}))),
        Expr::Filter(filter) => {
            let subject = Box::new(term(filter.expr.as_ref().ok_or(LANGUAGE)?)?);
            match (filter.name, &filter.args[..]) {
                ("json", []) => Ok(Term::Json(subject)),
                ("length", []) => Ok(Term::Length(subject)),
                ("default", []) => Ok(Term::Default(subject, Box::new(Term::Literal("".into())))),
                ("default", [CallArg::Pos(other)]) => Ok(Term::Default(subject, Box::new(term(other)?))),
                _ => Err("the filters are `json`, `length` and `default(…)`".to_owned()),
            }
        }
        _ => match &path(expression).ok_or(LANGUAGE)?[..] {
            [root, rest @ ..] if root == "inputs" => Ok(Term::Path(Root::Inputs, rest.to_vec())),
            [root, rest @ ..] if root == "ctx" => Ok(Term::Path(Root::Context, rest.to_vec())),
            [root, field, rest @ ..] if root == "run" && field == "outputs" => {
                Ok(Term::Path(Root::Outputs, rest.to_vec()))
            }
            _ => Err("a template reads `inputs`, `ctx` and `run.outputs`".to_owned()),
        },
    }
}

fn path(expression: &Expr<'_>) -> Option<Vec<String>> {
    let (before, last) = match expression {
        Expr::Var(root) => return Some(vec![root.id.to_owned()]),
        Expr::GetAttr(field) => (&field.expr, field.name.to_owned()),
        Expr::GetItem(item) => match &item.subscript_expr {
            Expr::Const(key) => (&item.expr, key.value.to_string()),
            _ => return None,
        },
        _ => return None,
    };
    Some([path(before)?, vec![last]].concat())
}

impl Term {
    fn note_references(&self, found: &mut Vec<Reference>) {
        match self {
            Self::Literal(_) => {}
            Self::Path(root, steps) => found.push(Reference { root: *root, name: steps.first().cloned() }),
            Self::Json(subject) | Self::Length(subject) => subject.note_references(found),
            Self::Default(subject, other) => {
                subject.note_references(found);
                other.note_references(found);
            }
        }
    }

    /// `None` is a missing value.
    fn evaluate(&self, scope: &Scope<'_>) -> Result<Option<Value>, &'static str> {
        Ok(match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Path(root, steps) => look_up(scope, *root, steps),
            Self::Json(subject) => match subject.evaluate(scope)?.map(|value| value.to_string()) {
                // Each `json` can double a text.
                Some(text) if text.len() > MAX_TEXT_BYTES => return Err("its JSON is too long"),
                text => text.map(Value::from),
            },
            Self::Length(subject) => match subject.evaluate(scope)? {
                None => None,
                Some(Value::String(text)) => Some(text.chars().count().into()),
                Some(Value::Array(items)) => Some(items.len().into()),
                Some(Value::Object(fields)) => Some(fields.len().into()),
                Some(_) => return Err("only text, a list or an object has a length"),
            },
            Self::Default(subject, other) => match subject.evaluate(scope)? {
                None | Some(Value::Null) => other.evaluate(scope)?,
                found => found,
            },
        })
    }
}

fn look_up(scope: &Scope<'_>, root: Root, steps: &[String]) -> Option<Value> {
    let start = match (root, steps.first()) {
        (Root::Inputs, None) => return Some(json!(scope.inputs)),
        (Root::Context, None) => return Some(json!(scope.ctx)),
        (Root::Outputs, None) => return Some(json!(scope.outputs)),
        (Root::Inputs, Some(name)) => scope.inputs.get(name),
        (Root::Context, Some(key)) => scope.ctx.get(key),
        (Root::Outputs, Some(node)) => scope.outputs.get(node.as_str()).copied(),
    };
    let found = steps[1..].iter().try_fold(start?, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    });
    found.cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(source: &str) -> Result<String, Error> {
        let (inputs, draft) = (json!({"who": "é{{ inputs.n }}", "n": 2}), json!({"tags": ["a", true]}));
        let context = [("first", "<{{ inputs.n }}>"), ("second", "{{ ctx.first }}!")];
        let scope = Scope::new(inputs.as_object().unwrap().clone(), context).unwrap();
        render(source, &Scope { outputs: [("my-draft", &draft)].into(), ..scope })
    }

    #[test]
    fn values_are_inserted_as_text_and_never_rendered_again() {
        for (source, expected) in [
            ("{{ inputs.who }}\r\n", "é{{ inputs.n }}\r\n"),
            ("{{ ctx.second }} ${#list} {# text #}", "<2>! ${#list} {# text #}"),
            ("{{ run.outputs['my-draft'] }}", r#"{"tags":["a",true]}"#),
            ("{{ run.outputs[\"my-draft\"].tags[1] }} {{ inputs.who | length }}", "true 15"),
            ("{{ run.outputs['my-draft'].tags[0] | json }}", "\"a\""),
            ("{{ run.outputs.gone.deeper | default(inputs.n) }}", "2"),
        ] {
            assert_eq!(rendered(source).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn what_is_missing_or_beyond_the_language_is_named() {
        let endless = format!("{{{{ inputs{} }}}}", ".a".repeat(100_000));
        let doubling = format!("{{{{ inputs{} }}}}", "|json".repeat(30));
        for (source, said) in [
            ("a {{ inputs.nobody }}", "`inputs.nobody` has no value"),
            ("{{ inputs.nobody | json }}", "has no value"),
            ("{{ inputs.n | length }}", "has a length"),
            ("{{ inputs.n | upper }}", "the filters are"),
            ("{{ env.HOME }}", "reads `inputs`"),
            ("{{ 'x' * 999999999 }}", "holds a path"),
            ("{{ inputs[ctx.first] }}", "holds a path"),
            ("{% for x in inputs %}", "no `{% … %}`"),
            ("{{ inputs.n", "for the braces"),
            (&endless, "too long"),
            (&doubling, "too long"),
        ] {
            let fault = rendered(source).unwrap_err().to_string();
            assert!(fault.contains(said), "{fault}");
        }
    }

    #[test]
    fn escaped_text_renders_as_itself() {
        let alphabet = ["{", "}", "%", "#", "'", "-", " ", "\n", "é"];
        for number in 0..alphabet.len().pow(4) {
            let text: String =
                (0..4).map(|place| alphabet[number / alphabet.len().pow(place) % alphabet.len()]).collect();
            assert_eq!(render(&escape(&text), &Scope::default()), Ok(text));
        }
    }
}
