//! Turns a template into one term, with its variables resolved and the helpers that it includes written out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gotmpl::parse::{BranchNode, CommandNode, Expr, ListNode, Node, Number, Parser, PipeNode};
use serde_json::Value;

use super::reads::{Reads, hands_on};
use super::term::{EACH, KEY, Shape, Site, Term};
use crate::model::chart_tree::GLOBAL;

/// A variable that each of many branches adds to doubles with each, and is given up at this size.
const LARGEST_VARIABLE: usize = 20_000;
/// For one template with its helpers. The largest in public charts take a tenth of this.
const MOST_STEPS: usize = 300_000;
const DEEPEST_INCLUDE: usize = 16;

/// A parsed file, or a named template.
#[derive(Clone)]
pub struct Template {
    pub file: Arc<str>,
    pub body: Arc<ListNode>,
}

#[derive(Default)]
pub struct Reader {
    named: HashMap<String, Template>,
    included: HashSet<String>,
    including: Vec<String>,
    steps: usize,
    pub reads: Reads,
}

struct Frame {
    file: Arc<str>,
    dot: Term,
    variables: Vec<(String, Term)>,
}

impl Reader {
    /// Learns the file's named templates, in place of any earlier ones. None where it does not parse.
    pub fn parse(&mut self, file: &str, text: &str) -> Option<Template> {
        let (body, named) = Parser::new(text, "{{", "}}").and_then(Parser::parse).ok()?;
        let template = |body: ListNode| Template { file: file.into(), body: body.into() };
        self.named.extend(named.into_iter().map(|own| (own.name.to_string(), template(own.body))));
        Some(template(body))
    }

    pub fn read(&mut self, template: &Template, dot: Term) -> Term {
        self.steps = 0;
        self.body_of(template, dot)
    }

    /// The named templates that nothing has been seen to include. A computed name or a parent chart still may.
    pub fn never_included(&self) -> Vec<Template> {
        self.named.iter().filter(|(name, _)| !self.included.contains(*name)).map(|(_, own)| own.clone()).collect()
    }

    fn body_of(&mut self, template: &Template, dot: Term) -> Term {
        let variables = vec![("$".to_owned(), dot.clone())];
        self.list(&template.body, &mut Frame { file: template.file.clone(), dot, variables })
    }

    fn list(&mut self, list: &ListNode, frame: &mut Frame) -> Term {
        Term::text(list.nodes.iter().filter_map(|node| self.node(node, frame)).collect())
    }

    fn node(&mut self, node: &Node, frame: &mut Frame) -> Option<Term> {
        self.steps += 1;
        Some(match node {
            Node::Text(text) => Term::literal(&*text.text),
            Node::List(list) => self.list(list, frame),
            Node::Action(action) if action.pipe.decl.is_empty() => {
                let term = self.pipe(&action.pipe, frame);
                self.reads.consume(&term);
                Shape::Printed(term, frame.site(action.pos.line)).into()
            }
            Node::Action(action) => {
                let term = Some(self.pipe(&action.pipe, frame)).filter(|term| term.may_fail)?;
                Shape::Printed(Term::call("discard", vec![term]), frame.site(action.pos.line)).into()
            }
            Node::Template(call) => {
                let dot = call.pipe.as_ref().map_or_else(Term::unknown, |pipe| self.pipe(pipe, frame));
                self.include(Some(&call.name), dot)
            }
            Node::If(branch) | Node::With(branch) => {
                let outer = frame.variables.len();
                let condition = self.pipe(&branch.pipe, frame);
                let dot = if matches!(node, Node::With(_)) { condition.clone() } else { frame.dot.clone() };
                let term = self.branches(branch, condition, dot, frame);
                frame.variables.truncate(outer);
                term
            }
            Node::Range(branch) => self.range(branch, frame),
            Node::Define(_) | Node::Break(_) | Node::Continue(_) => return None,
        })
    }

    /// Afterwards each variable holds what either branch has left in it.
    fn branches(&mut self, branch: &BranchNode, condition: Term, dot: Term, frame: &mut Frame) -> Term {
        let (site, mut inner) =
            (frame.site(branch.pos.line), Frame { file: frame.file.clone(), dot, variables: frame.variables.clone() });
        let (then, count) = (self.list(&branch.body, &mut inner), frame.variables.len());
        let otherwise = branch.else_body.as_ref().map_or_else(|| Term::literal(""), |list| self.list(list, frame));
        let either = |then, otherwise| {
            Term::from(Shape::If { condition: condition.clone(), site: site.clone(), then, otherwise })
        };
        for ((_, own), (_, other)) in frame.variables.iter_mut().zip(inner.variables).take(count) {
            if !own.is(&other) {
                *own = self.bounded(either(other, own.clone()));
            }
        }
        either(then, otherwise)
    }

    fn bounded(&mut self, term: Term) -> Term {
        if term.size <= LARGEST_VARIABLE {
            return term;
        }
        self.reads.consume(&term);
        Term::unknown()
    }

    fn range(&mut self, branch: &BranchNode, frame: &mut Frame) -> Term {
        let (over, outer) = (self.commands(&branch.pipe.commands, frame), frame.variables.len());
        let declare = |frame: &mut Frame, key: Term, entry: &Term| {
            let names = branch.pipe.decl.iter().rev().map(ToString::to_string);
            frame.variables.extend(names.zip([entry.clone(), key]));
        };
        // A loop over a written list is unrolled, since its items are often the names of values.
        if let Some(items) = items_of(&over).filter(|items| !items.is_empty()) {
            let mut turn = |item: &Term| {
                let dot = std::mem::replace(&mut frame.dot, item.clone());
                declare(frame, Term::unknown(), item);
                let term = self.list(&branch.body, frame);
                frame.variables.truncate(outer);
                frame.dot = dot;
                term
            };
            return Term::text(items.iter().map(&mut turn).collect());
        }
        self.reads.consume(&over);
        let (key, entry) = (self.field(&over, KEY), self.field(&over, EACH));
        declare(frame, key, &entry);
        let condition = Term::call(if branch.pipe.decl.len() > 1 { "range-keys" } else { "range" }, vec![over]);
        let term = self.branches(branch, condition, entry, frame);
        frame.variables.truncate(outer);
        term
    }

    fn pipe(&mut self, pipe: &PipeNode, frame: &mut Frame) -> Term {
        let term = self.commands(&pipe.commands, frame);
        if let Some(name) = pipe.decl.first() {
            let term = self.bounded(term.clone());
            match frame.variables.iter_mut().rfind(|(own, _)| pipe.is_assign && own == name.as_str()) {
                Some((_, own)) => *own = term,
                None => frame.variables.push((name.to_string(), term)),
            }
        }
        term
    }

    fn commands(&mut self, commands: &[CommandNode], frame: &mut Frame) -> Term {
        let mut piped = None;
        for CommandNode { pos, args } in commands {
            let Some((first, rest)) = args.split_first() else { continue };
            let arguments: Vec<Term> = rest.iter().map(|own| self.expression(own, frame)).chain(piped).collect();
            piped = Some(match first {
                Expr::Identifier(_, name) => self.call(name, arguments, &frame.site(pos.line)),
                _ if arguments.is_empty() => self.expression(first, frame),
                _ => self.call("method", arguments, &frame.site(pos.line)),
            });
        }
        piped.unwrap_or_else(Term::unknown)
    }

    fn expression(&mut self, expression: &Expr, frame: &mut Frame) -> Term {
        let (start, fields) = match expression {
            Expr::Dot(_) => return frame.dot.clone(),
            Expr::Identifier(pos, name) => return self.call(name, Vec::new(), &frame.site(pos.line)),
            Expr::String(_, text) => return Term::literal(&**text),
            Expr::Number(_, Number::Int(number)) => return Term::literal(*number),
            Expr::Number(_, Number::Uint(number)) => return Term::literal(*number),
            Expr::Number(_, Number::Float(number)) => return Term::literal(*number),
            Expr::Bool(_, truth) => return Term::literal(*truth),
            Expr::Nil(_) => return Term::literal(Value::Null),
            Expr::Pipe(_, pipe) => return self.pipe(pipe, frame),
            Expr::Field(_, fields) => (frame.dot.clone(), fields),
            Expr::Chain(_, inner, fields) => (self.expression(inner, frame), fields),
            Expr::Variable(_, name, fields) => {
                let found = frame.variables.iter().rfind(|(own, _)| own == name.as_str());
                (found.map_or_else(Term::unknown, |(_, term)| term.clone()), fields)
            }
        };
        fields.iter().fold(start, |term, key| self.field(&term, key))
    }

    fn field(&mut self, term: &Term, key: &str) -> Term {
        let below = |keys: &[String]| [keys, &[key.to_owned()]].concat();
        match term.shape() {
            Shape::Root(scope) if key == "Values" => {
                (1..=scope.len()).for_each(|length| self.reads.name(&scope[..length]));
                Shape::Value(scope.clone()).into()
            }
            Shape::Root(_) if key == "Subcharts" => Term::call("subcharts", vec![term.clone()]),
            Shape::Root(_) if key.starts_with(char::is_uppercase) => Term::unknown(),
            Shape::Value(keys) if key == "AsMap" => Shape::Value(keys.clone()).into(),
            Shape::Value(keys) => {
                let keys = if key == GLOBAL && !keys.iter().any(|own| own == EACH) { below(&[]) } else { below(keys) };
                self.reads.name(&keys);
                Shape::Value(keys).into()
            }
            Shape::Dict(entries) if let Some((_, found)) = entries.iter().rfind(|(own, _)| own == key) => found.clone(),
            Shape::If { condition, site, then, otherwise } => {
                let (then, otherwise) = (self.field(then, key), self.field(otherwise, key));
                Shape::If { condition: condition.clone(), site: site.clone(), then, otherwise }.into()
            }
            Shape::Call(name, arguments) => {
                match (name.as_str(), Vec::from_iter(arguments.iter().map(Term::shape)).as_slice()) {
                    ("subcharts", [Shape::Root(scope)]) => Shape::Root(below(scope)).into(),
                    ("required", _) if let Some(last) = arguments.last() => self.field(last, key),
                    ("default" | "or" | "merge" | "concat", _) => {
                        let name = if name == "default" { "default" } else { "or" };
                        let is_empty = |own: &&Term| matches!(own.shape(), Shape::Dict(entries) if entries.is_empty());
                        let parts: Vec<Term> =
                            arguments.iter().filter(|own| !is_empty(own)).map(|own| self.field(own, key)).collect();
                        if parts.len() < arguments.len() {
                            self.reads.name_loosely(key);
                        }
                        if let [only] = &parts[..] { only.clone() } else { Term::call(name, parts) }
                    }
                    ("and", _) if let Some(last) = arguments.last() => self.field(last, key),
                    _ => {
                        self.reads.consume(term);
                        self.lost(key)
                    }
                }
            }
            // `set` may have added the key.
            Shape::Dict(entries) if !entries.is_empty() && ![EACH, KEY].contains(&key) => {
                self.reads.name_loosely(key);
                Term::literal(Value::Null)
            }
            // Helpers are often given a copy of the top dot that has been through some function.
            _ if key == "Values" => Shape::Value(Vec::new()).into(),
            _ => self.lost(key),
        }
    }

    fn lost(&mut self, key: &str) -> Term {
        self.reads.name_loosely(key);
        Term::unknown()
    }

    fn path(&mut self, start: &Term, keys: &[Term]) -> Term {
        keys.iter().fold(start.clone(), |term, key| match key.as_text() {
            Some(key) => self.field(&term, key),
            None => {
                self.reads.consume(&term);
                self.reads.consume(key);
                Term::unknown()
            }
        })
    }

    fn call(&mut self, name: &str, arguments: Vec<Term>, site: &Site) -> Term {
        let name = match name {
            "coalesce" => "or",
            "mergeOverwrite" | "mustMerge" | "mustMergeOverwrite" => "merge",
            "tuple" => "list",
            "prepend" | "mustAppend" => "append",
            other => other,
        };
        match (name, &arguments[..]) {
            ("include", [name, dot]) => return self.include(name.as_text(), dot.clone()),
            ("deepCopy" | "mustDeepCopy", [only]) => return only.clone(),
            ("index" | "get", [start, keys @ ..]) => return self.path(start, keys),
            ("dig", [keys @ .., fallback, start]) => {
                let then = self.path(start, keys);
                let condition = Term::call("kindIs", vec![Term::literal("invalid"), then.clone()]);
                return Shape::If { condition, site: site.clone(), then: fallback.clone(), otherwise: then }.into();
            }
            ("ternary", [then, otherwise, condition]) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(Term::clone);
                return Shape::If { condition, site: site.clone(), then, otherwise }.into();
            }
            ("dict", pairs) if pairs.chunks(2).all(|pair| pair.len() == 2 && pair[0].as_text().is_some()) => {
                let entry = |pair: &[Term]| (pair[0].as_text().unwrap_or_default().to_owned(), pair[1].clone());
                return Shape::Dict(pairs.chunks(2).map(entry).collect()).into();
            }
            ("append", [list, item]) if let Some(items) = items_of(list) => {
                return Term::call("list", [items, std::slice::from_ref(item)].concat());
            }
            // Charts gather their complaints so, and fail if that gives any text.
            ("join", [_, list])
                if let Shape::Call(name, parts) = list.shape()
                    && (name == "compact"
                        || (name == "without" && parts.last().and_then(Term::as_text) == Some("")))
                    && let Some(items) = parts.first().and_then(items_of) =>
            {
                return Term::call("print", items.to_vec());
            }
            ("hasKey", [map, key]) => {
                let found = self.path(map, std::slice::from_ref(key));
                return Term::call("not", vec![Term::call("kindIs", vec![Term::literal("invalid"), found])]);
            }
            // The text is read by itself, where it stands in the values or in a file.
            ("tpl", [text, dot]) => {
                self.reads.consume(text);
                self.hand_over(dot);
            }
            ("set" | "unset", [map, rest @ ..]) => {
                rest.iter().for_each(|own| self.hand_over(own));
                return map.clone();
            }
            // It changes its first argument, through which the others can then be read.
            ("merge", _) => arguments.iter().for_each(|own| self.reads.consume(own)),
            ("not" | "empty" | "kindIs" | "typeIs" | "kindOf" | "typeOf" | "len", _) => {}
            _ if hands_on(name) => {}
            _ => arguments.iter().for_each(|own| self.reads.consume(own)),
        }
        Term::call(name, arguments)
    }

    /// For a dot that goes where it cannot be followed. Each file, text and helper is read with the top dot anyway.
    fn hand_over(&mut self, dot: &Term) {
        match dot.shape() {
            Shape::Root(_) => {}
            Shape::Dict(entries) => entries.iter().for_each(|(_, own)| self.hand_over(own)),
            _ => self.reads.consume(dot),
        }
    }

    fn include(&mut self, name: Option<&str>, dot: Term) -> Term {
        self.reads.is_incomplete |= self.steps > MOST_STEPS;
        let may_follow = |name: &&str| {
            self.steps <= MOST_STEPS
                && self.including.len() < DEEPEST_INCLUDE
                && !self.including.iter().any(|own| own == name)
        };
        let Some((name, template)) = name.filter(may_follow).and_then(|name| self.named.get_key_value(name)) else {
            self.hand_over(&dot);
            return Term::unknown();
        };
        let (name, template) = (name.clone(), template.clone());
        self.included.insert(name.clone());
        self.including.push(name);
        let term = self.body_of(&template, dot);
        self.including.pop();
        term
    }
}

impl Frame {
    fn site(&self, line: usize) -> Site {
        Site { file: self.file.clone(), line }
    }
}

/// Of a list that the template writes out.
fn items_of(list: &Term) -> Option<&[Term]> {
    if let Shape::Call(name, items) = list.shape() { (name == "list").then_some(items) } else { None }
}
