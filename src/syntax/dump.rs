//! `--emit tokens`, `syntax`, `ast` and `interface`. A tree has one construct a line, with operators and calls in prefix form.

use std::fmt::Write;

use super::ast::{
    Binding, Body, Decl, DeclId, DeclKind, ExprId, ExprKind, FunctionHeader, ImportForm, ImportRequest, Item, ItemKind,
    Stmt, StmtKind, Tree,
};
use super::lexer::lex;
use super::stack::with_stack;
use crate::diagnostic::Span;

pub fn tokens(tree: &Tree) -> String {
    let lines = lex(&tree.source, &[]).tokens.into_iter().map(|token| {
        let place = tree.source.excerpt(token.span);
        let line = format!("{}:{}\t{:?}\t{}", place.line, place.column, token.kind, tree.text(token.span));
        format!("{}\n", line.trim_end())
    });
    lines.collect()
}

/// All of the tree: the items in their order, with their ranges and the comments.
pub fn syntax(tree: &Tree) -> String {
    let mut printer = Printer::new(tree, View::Syntax);
    for item in &tree.items {
        printer.start(item.span);
        printer.item(item);
    }
    printer.comments_before(u32::MAX);
    printer.out
}

/// Only what the program means: imports, declarations, and then top-level code.
pub fn ast(tree: &Tree) -> String {
    let mut printer = Printer::new(tree, View::Ast);
    tree.imports().for_each(|import| printer.import(&import.request));
    tree.decls.iter().filter(|decl| !decl.is_method()).for_each(|decl| printer.decl(decl));
    let code = Vec::from_iter(tree.items.iter().filter(|item| item.is_code()));
    if !code.is_empty() {
        printer.under("top level".into(), code, |this, item| match &item.kind {
            ItemKind::Globals(decls) => {
                tree.decls[decls.clone()].iter().for_each(|it| this.line(format!("initialise {}", tree.text(it.name))));
            }
            _ => this.item(item),
        });
    }
    printer.out
}

/// What importers can see, without the bodies.
pub fn interface(tree: &Tree) -> String {
    let mut printer = Printer::new(tree, View::Interface);
    let is_visible = |item: &&Item| match &item.kind {
        ItemKind::Import(import) => import.request.is_exported || import.request.form == ImportForm::Plain,
        ItemKind::Declaration(decl) => tree.decls[*decl].is_exported,
        ItemKind::Globals(decls) => tree.decls[decls.start].is_exported,
        ItemKind::Invalid | ItemKind::Module | ItemKind::Docstring | ItemKind::Statement(_) => false,
    };
    tree.items.iter().filter(is_visible).for_each(|item| printer.item(item));
    printer.out
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Syntax,
    Ast,
    Interface,
}

struct Printer<'a> {
    tree: &'a Tree,
    out: String,
    depth: usize,
    view: View,
    /// Those that are still to print.
    comments: &'a [Span],
    /// Of the construct whose first line comes next.
    range: Option<Span>,
}

impl<'a> Printer<'a> {
    fn new(tree: &'a Tree, view: View) -> Self {
        Self { tree, out: String::new(), depth: 0, view, comments: &tree.comments, range: None }
    }

    fn line(&mut self, text: String) {
        _ = write!(self.out, "{:indent$}{}", "", text.trim_end(), indent = 2 * self.depth);
        if let Some(span) = self.range.take() {
            let [start, end] = [span.start, span.end].map(|offset| self.tree.source.line_column(offset));
            _ = write!(self.out, "  @{}:{}-{}:{}", start.line, start.column, end.line, end.column);
        }
        self.out.push('\n');
    }

    fn comments_before(&mut self, offset: u32) {
        while let [comment, rest @ ..] = self.comments
            && comment.start < offset
        {
            self.line(self.tree.text(*comment).to_owned());
            self.comments = rest;
        }
    }

    fn start(&mut self, span: Span) {
        if self.view == View::Syntax {
            self.comments_before(span.start);
            self.range = Some(span);
        }
    }

    fn item(&mut self, item: &Item) {
        match &item.kind {
            ItemKind::Invalid => self.line("invalid".into()),
            ItemKind::Docstring => self.line("docstring".into()),
            ItemKind::Module => self.line(self.tree.text(item.span).to_owned()),
            ItemKind::Import(import) => self.import(&import.request),
            ItemKind::Declaration(decl) => self.decl(&self.tree.decls[*decl]),
            ItemKind::Globals(decls) => self.tree.decls[decls.clone()].iter().for_each(|decl| self.decl(decl)),
            ItemKind::Statement(statement) => self.statement(statement),
        }
    }

    fn import(&mut self, import: &ImportRequest) {
        let (export, path) = (if import.is_exported { "export " } else { "" }, &import.path);
        self.line(match &import.form {
            ImportForm::Plain => format!("import {path}"),
            ImportForm::As(name) => format!("import {path} as {name}"),
            ImportForm::Star => format!("{export}from {path} import *"),
            ImportForm::Names(names) => {
                let names: Vec<_> = names.iter().map(|name| format!("{} as {}", name.theirs, name.ours)).collect();
                format!("{export}from {path} import {}", names.join(", "))
            }
        });
    }

    fn under<T>(&mut self, title: String, children: impl IntoIterator<Item = T>, print: impl Fn(&mut Self, T)) {
        self.line(title);
        self.depth += 1;
        children.into_iter().for_each(|child| with_stack(|| print(self, child)));
        self.depth -= 1;
    }

    fn block(&mut self, title: String, block: &[Stmt]) {
        self.under(title, block, Self::statement);
    }

    fn decl(&mut self, decl: &Decl) {
        let tree = self.tree;
        let generics = decl.generics.iter().map(|it| format!("{}{}", tree.text(it.name), self.after(": ", it.bound)));
        let generics = generics.collect::<Vec<_>>().join(", ");
        let generics = if generics.is_empty() { generics } else { format!("[{generics}]") };
        let export = if decl.is_exported && self.depth == 0 { "export " } else { "" };
        let title = |word: &str| format!("{export}{word} {}{generics}", tree.text(decl.name));
        let method = |this: &mut Self, id: &DeclId| this.decl(&tree.decls[*id]);
        match &decl.kind {
            DeclKind::Invalid => self.line(title("invalid")),
            DeclKind::Function(function) => {
                let word = match (&function.body, function.is_private) {
                    (None, _) => "extern def",
                    (_, true) => "private def",
                    (_, false) => "def",
                };
                self.block(
                    title(word) + &self.header(&function.header),
                    match &function.body {
                        Some(Body::Parsed(code)) if self.view != View::Interface => &code.block,
                        _ => &[],
                    },
                );
            }
            DeclKind::Alias(ty) => self.line(format!("{} = {}", title("type"), self.exprs([*ty]))),
            DeclKind::Record(record) => {
                let word = format!("{}{:?}", if record.is_ref { "ref " } else { "" }, record.kind).to_lowercase();
                self.under(
                    format!("{} {}", title(&word), self.exprs(record.traits.clone())),
                    &record.fields,
                    |this, field| {
                        let marker = if field.is_private { "private " } else { "" };
                        this.line(format!("{marker}{}: {}", tree.text(field.name), this.exprs([field.ty])));
                    },
                );
                self.depth += 1;
                record.methods.iter().for_each(|id| method(self, id));
                self.depth -= 1;
            }
            DeclKind::Enum(members) => self.under(title("enum"), members, |this, member| {
                this.line(format!("{}{}", tree.text(member.name), this.after(" = ", member.value)));
            }),
            DeclKind::Trait(methods) => self.under(title("trait"), methods, |this, (name, header)| {
                this.line(format!("def {}{}", tree.text(*name), this.header(header)));
            }),
            DeclKind::Impl { of, target, methods } => {
                self.under(
                    format!("{export}impl {} for {}", self.exprs([*of]), self.exprs([*target])),
                    methods,
                    method,
                );
            }
            DeclKind::Const(binding) => self.line(format!("{export}const {}", self.binding(binding))),
            DeclKind::Global(binding @ Binding { ty: Some(_), .. }) if self.view == View::Interface => {
                self.line(format!("{export}var {}", self.binding(&Binding { value: None, ..*binding })));
            }
            DeclKind::Global(binding) => self.line(format!("{export}var {}", self.binding(binding))),
            DeclKind::ExternGlobal(ty) => self.line(format!("{}: {}", title("extern var"), self.exprs([*ty]))),
        }
    }

    fn header(&self, header: &FunctionHeader) -> String {
        let defaults =
            std::iter::repeat_n(None, header.required()).chain(header.defaults.iter().map(|it| Some(it.value)));
        let parameters = header.parameters.iter().zip(defaults).map(|(it, default)| {
            format!("{}: {}{}", self.tree.text(it.name), self.exprs([it.ty]), self.after(" = ", default))
        });
        let parameters: Vec<_> = parameters.chain(header.is_variadic.then(|| "...".to_owned())).collect();
        format!("({}){}", parameters.join(", "), self.after(" -> ", header.result))
    }

    fn binding(&self, binding: &Binding) -> String {
        format!("{}{}{}", self.exprs([binding.pattern]), self.after(": ", binding.ty), self.after(" = ", binding.value))
    }

    fn after(&self, mark: &str, expr: Option<ExprId>) -> String {
        expr.map_or_else(String::new, |expr| format!("{mark}{}", self.exprs([expr])))
    }

    fn statement(&mut self, statement: &Stmt) {
        self.start(statement.span);
        match &statement.kind {
            StmtKind::Invalid { partial, block } => {
                self.under("invalid".into(), partial.as_deref().into_iter().chain(block), Self::statement);
            }
            StmtKind::Expr(expr) => self.line(self.exprs([*expr])),
            StmtKind::Var(bindings) => bindings.iter().for_each(|it| self.line(format!("var {}", self.binding(it)))),
            StmtKind::Const(binding) => self.line(format!("const {}", self.binding(binding))),
            StmtKind::Return(value) => self.line(format!("return {}", self.exprs(*value))),
            StmtKind::Break => self.line("break".into()),
            StmtKind::Continue => self.line("continue".into()),
            StmtKind::If { arms, otherwise } => {
                for (index, (condition, block)) in arms.iter().enumerate() {
                    self.block(
                        format!("{} {}", if index == 0 { "if" } else { "elif" }, self.exprs([*condition])),
                        block,
                    );
                }
                otherwise.iter().for_each(|block| self.block("else".into(), block));
            }
            StmtKind::While(condition, block) => self.block(format!("while {}", self.exprs([*condition])), block),
            StmtKind::DoWhile(block, condition) => self.block(format!("do while {}", self.exprs([*condition])), block),
            StmtKind::For(it) => {
                let declares = matches!(self.tree[it.variable.pattern].kind, ExprKind::Capture);
                let (var, variable) = (if declares { "var " } else { "" }, self.binding(&it.variable));
                self.block(
                    format!("for {var}{variable}, {}, {}", self.exprs([it.test]), self.exprs([it.step])),
                    &it.body,
                );
            }
            StmtKind::ForIn { pattern, items, body } => {
                self.block(format!("for {} in {}", self.exprs([*pattern]), self.exprs([*items])), body);
            }
            StmtKind::Switch(switch) => {
                let cases =
                    switch.cases.iter().map(|(labels, block)| (format!("case {}", self.exprs(labels.clone())), block));
                let arms: Vec<_> = cases.chain(switch.default.iter().map(|block| ("default".into(), block))).collect();
                let title = format!("switch {}", self.exprs([switch.subject]));
                self.under(title, arms, |this, (title, block)| this.block(title, block));
            }
            StmtKind::Assert { condition, message } => {
                self.line(format!("assert {}{}", self.exprs([*condition]), self.after(", ", *message)));
            }
            StmtKind::Defer(inner) => self.under("defer".into(), [&**inner], Self::statement),
            StmtKind::Either { expr, otherwise } => {
                self.under(format!("either {} or", self.exprs([*expr])), [&**otherwise], Self::statement);
            }
        }
    }

    fn exprs(&self, exprs: impl IntoIterator<Item = ExprId>) -> String {
        let mut out = String::new();
        exprs.into_iter().for_each(|expr| write_expr(self.tree, expr, &mut out));
        out.trim_start().to_owned()
    }
}

/// Writes a space, and then the expression.
fn write_expr(tree: &Tree, expr: ExprId, out: &mut String) {
    let enclose = |open: &str, inside: &[ExprId], close: &str, out: &mut String| {
        out.push_str(open);
        for (at, &part) in inside.iter().enumerate() {
            let start = out.len();
            with_stack(|| write_expr(tree, part, out));
            out.replace_range(start..=start, if at == 0 { "" } else { ", " });
        }
        out.push_str(close);
    };
    let (title, operands): (String, Vec<ExprId>) = match tree[expr].kind {
        ExprKind::Parenthesized(inner) => return write_expr(tree, inner, out),
        ExprKind::Partial(inner) => ("partial".into(), vec![inner]),
        ExprKind::Named { name, value } => ("named".into(), vec![name, value]),
        ExprKind::Unary(op, operand) => (format!("{op:?}").to_lowercase(), vec![operand]),
        ExprKind::Step { target, op, is_prefix } => {
            (format!("{}{1}{1}", if is_prefix { "pre" } else { "post" }, op.sign()), vec![target])
        }
        ExprKind::Binary(op, left, right) => (op.sign().into(), vec![left, right]),
        ExprKind::And(left, right) => ("and".into(), vec![left, right]),
        ExprKind::Or(left, right) => ("or".into(), vec![left, right]),
        ExprKind::In { item, items, negated } => (if negated { "not-in" } else { "in" }.into(), vec![item, items]),
        ExprKind::Conditional { condition, then, otherwise } => ("if".into(), vec![condition, then, otherwise]),
        ExprKind::Assign { op, target, value } => (format!("{}=", op.map_or("", |op| op.sign())), vec![target, value]),
        ExprKind::Call(callee, arguments) => ("call".into(), [&[callee], &tree[arguments]].concat()),
        ExprKind::Format(parts) => ("format".into(), tree[parts].to_vec()),
        ExprKind::Field { value, conversion, spec } => {
            let title = conversion.map_or("field".into(), |it| format!("{it:?}").to_lowercase());
            (title, [&[value], &tree[spec]].concat())
        }
        ExprKind::String(text) => return out.push_str(&format!(" {:?}", tree.string(text))),
        ExprKind::Slice(object, parts) => ("slice".into(), [&[object], &tree[parts]].concat()),
        ExprKind::Index(base, indices) => {
            with_stack(|| write_expr(tree, base, out));
            return enclose("[", &tree[indices], "]", out);
        }
        ExprKind::Member(base, name) => {
            with_stack(|| write_expr(tree, base, out));
            return out.extend([".", tree.text(name)]);
        }
        ExprKind::Is { left, right, negated } => (if negated { "is-not" } else { "is" }.into(), vec![left, right]),
        ExprKind::Addr(place) => ("addr".into(), vec![place]),
        ExprKind::Sizeof(ty) => ("sizeof".into(), vec![ty]),
        ExprKind::Brackets(elements) => ("brackets".into(), tree[elements].to_vec()),
        ExprKind::Braces(elements) => ("braces".into(), tree[elements].to_vec()),
        ExprKind::Pair(key, value) => ("pair".into(), vec![key, value]),
        ExprKind::Spread(items) => ("spread".into(), vec![items]),
        ExprKind::Merge(mapping) => ("merge".into(), vec![mapping]),
        ExprKind::PointerType(pointee) => return enclose(" ptr[", &[pointee], "]", out),
        ExprKind::FunctionType { types, is_variadic } => {
            let (parameters, result) = tree[types].split_at(tree[types].len() - 1);
            enclose(" def(", parameters, if is_variadic { ", ...)" } else { ")" }, out);
            return enclose(" -> ", result, "", out);
        }
        ExprKind::TypeWord(word) => return out.extend([" ", word.describe().trim_matches('`')]),
        _ => return out.extend([" ", tree.text(tree[expr].span)]),
    };
    _ = write!(out, " ({title}");
    operands.into_iter().for_each(|operand| with_stack(|| write_expr(tree, operand, out)));
    out.push(')');
}
