//! What stands at top level.

use super::cursor::{Dialect, Parser};
use crate::diagnostic::Span;
use crate::syntax::ast::{
    Body, Decl, DeclId, DeclKind, EnumMember, ExprKind, Field, Function, FunctionHeader, Generic, Item, ItemKind,
    ParameterDefault, Record, RecordKind, Stmt, StmtKind,
};
use crate::syntax::borrowable::{borrowable, mentions};
use crate::syntax::digest::Digest;
use crate::syntax::token::TokenKind as K;

/// What a method takes from its class or `impl`.
#[derive(Clone, Copy)]
struct Owner {
    decl: DeclId,
    is_generic: bool,
}

impl Parser<'_> {
    pub(super) fn item(&mut self) {
        let (first_token, first_decl) = (self.at, self.tree.decls.next_idx());
        let is_exported = self.eat(K::Export);
        let kind = match self.kind() {
            K::Var => self.globals(),
            K::Name if self.at_from_import() => self.import(is_exported),
            K::Import if !is_exported => self.import(false),
            K::Module if !is_exported => self.module_line(),
            K::String | K::Character if !is_exported && self.is_at_opening() && self.eat_docstring() => {
                ItemKind::Docstring
            }
            _ if self.declaration() => ItemKind::Declaration(first_decl),
            _ if is_exported => {
                self.expected("a declaration or `from` after `export`");
                self.end_line();
                self.skip_block();
                ItemKind::Invalid
            }
            _ => ItemKind::Statement(self.line()),
        };
        self.tree.decls[first_decl..].iter_mut().for_each(|decl| decl.is_exported = is_exported);
        let span = self.since(self.tokens[first_token].span);
        self.tree.items.push(Item { kind, span });
    }

    fn is_at_opening(&self) -> bool {
        matches!(self.tree.items[..], [] | [Item { kind: ItemKind::Module, .. }])
    }

    /// Tells whether one stood here.
    fn declaration(&mut self) -> bool {
        let first = self.at;
        match self.kind() {
            K::Def => drop(self.function(None, false)),
            K::Extern => self.external(),
            K::Type => self.alias(),
            K::Struct => self.record(RecordKind::Struct),
            K::Class => self.record(RecordKind::Class),
            K::Name if self.kind_ahead(1) == K::Class && self.at_word("ref") => self.record(RecordKind::Class),
            K::Trait => self.trait_decl(),
            K::Impl => self.impl_decl(),
            K::Name if self.at_named("union") => self.record(RecordKind::Union),
            K::Name if self.at_named("enum") => self.enum_decl(),
            K::Name if self.at_named("const") => {
                let binding = self.constant();
                self.end_line();
                self.declare(first, self.tree[binding.pattern].span, Vec::new(), DeclKind::Const(binding));
            }
            _ => return false,
        }
        true
    }

    /// Adds a declaration that began at the token `first` and ends here.
    fn declare(&mut self, first: usize, name: Span, generics: Vec<Generic>, kind: DeclKind) -> DeclId {
        let (span, digest) = (self.since(self.tokens[first].span), self.digest(first..self.at));
        self.tree.decls.push(Decl { name, span, is_exported: false, generics, kind, digest })
    }

    fn digest(&self, tokens: impl IntoIterator<Item = usize>) -> Digest {
        Digest::of_tokens(&self.tree.source, tokens.into_iter().map(|at| &self.tokens[at]))
    }

    /// `('[' list(NAME (':' type)?) ']')?`
    fn generics(&mut self) -> Vec<Generic> {
        let mut generics = Vec::new();
        if self.eat(K::OpenBracket) {
            if self.at(K::CloseBracket) {
                self.expected("a type parameter");
            }
            self.separated(K::CloseBracket, |this| {
                generics.push(Generic { name: this.name(), bound: this.eat(K::Colon).then(|| this.ty()) });
            });
        }
        generics
    }

    /// `NAME ':' type`
    fn field(&mut self, is_private: bool) -> Field {
        let name = self.name();
        if !self.eat(K::Colon) {
            self.expected(&format!("`:` and the type of `{}`", self.tree.text(name)));
        }
        Field { name, ty: self.ty(), is_private }
    }

    /// `'(' list(field ('=' value)?)? ')' ('->' type)?`
    fn header(&mut self, may_be_variadic: bool) -> FunctionHeader {
        let start = self.token().span;
        let (mut parameters, mut defaults) = (Vec::new(), Vec::new());
        let is_variadic = self.parameter_list(|this| {
            if this.at_word("self") && this.kind_ahead(1) != K::Colon {
                this.report(this.token().span, "a method does not list `self`: it is always there");
                this.bump();
            } else {
                let parameter = this.field(false);
                parameters.push(parameter);
                if this.eat(K::Assign) {
                    defaults.push(this.parameter_default());
                } else if !defaults.is_empty() {
                    let name = this.tree.text(parameter.name);
                    this.fail(parameter.name, format!("`{name}` needs a default, since a parameter before it has one"));
                    defaults.clear();
                }
            }
        });
        if is_variadic && !may_be_variadic {
            self.report(self.since(start), "only an `extern def` may end in `...`");
        }
        FunctionHeader { parameters, defaults, result: self.eat(K::Arrow).then(|| self.ty()), is_variadic }
    }

    fn parameter_default(&mut self) -> ParameterDefault {
        let (first, value) = (self.at, self.value());
        let block = [Stmt { kind: StmtKind::Return(Some(value)), span: self.tree[value].span }].into();
        ParameterDefault { value, block, mentions: mentions(&self.tokens[first..self.at]) }
    }

    fn function(&mut self, owner: Option<Owner>, is_private: bool) -> DeclId {
        let first = self.at - usize::from(is_private);
        self.expect(K::Def);
        let (name, generics, mut header) = (self.name(), self.generics(), self.header(false));
        if self.lost {
            // Any call is let through, and the body is still checked against the parameters that were read.
            (header.result, header.is_variadic) = (Some(self.invalid()), true);
        } else if self.at(K::Newline) {
            self.fail(self.token().span, format!("expected `:` and the body of `{}`", self.tree.text(name)));
        }
        let body_start = self.at;
        let is_generic = !generics.is_empty() || owner.is_some_and(|owner| owner.is_generic);
        let line_end = (self.at..self.tokens.len()).find(|&at| self.tokens[at].kind == K::Newline).unwrap_or(self.at);
        let (body, borrowable) = match self.tokens.get(line_end + 1).filter(|next| next.kind == K::Body) {
            Some(body) => {
                self.expect(K::Colon);
                self.end_line();
                self.eat(K::Body);
                (Body::Deferred(body.span), None)
            }
            None => {
                let code = self.code(Self::arm);
                if !self.is_at_line_start() {
                    self.end_line();
                }
                (Body::Parsed(code), borrowable(&self.tokens[body_start..self.at], is_generic))
            }
        };
        let function =
            Function { header, body: Some(body), owner: owner.map(|owner| owner.decl), is_private, borrowable };
        let (span, digest) = (self.since(self.tokens[first].span), self.digest(first..body_start));
        self.tree.decls.push(Decl {
            name,
            span,
            is_exported: false,
            generics,
            kind: DeclKind::Function(function),
            digest,
        })
    }

    fn external(&mut self) {
        let first = self.at;
        self.bump();
        let (is_library, mut generics) = (self.dialect == Dialect::Library, Vec::new());
        let (name, kind) = if is_library && self.eat(K::Var) {
            let field = self.field(false);
            (field.name, DeclKind::ExternGlobal(field.ty))
        } else {
            self.expect(K::Def);
            let name = self.name();
            if is_library {
                generics = self.generics();
            }
            let header = self.header(true);
            (
                name,
                DeclKind::Function(Function { header, body: None, owner: None, is_private: false, borrowable: None }),
            )
        };
        let kind = if self.end_line() { kind } else { DeclKind::Invalid };
        if matches!(kind, DeclKind::Invalid) {
            self.skip_block();
        }
        self.declare(first, name, generics, kind);
    }

    fn alias(&mut self) {
        let first = self.at;
        self.bump();
        let name = self.name();
        self.expect(K::Assign);
        let ty = self.ty();
        self.end_line();
        self.declare(first, name, Vec::new(), DeclKind::Alias(ty));
    }

    fn globals(&mut self) -> ItemKind {
        let first_decl = self.tree.decls.next_idx();
        loop {
            // Takes `var` or a comma.
            self.bump();
            let first = self.at;
            let binding = self.binding();
            let decl = self.declare(first, self.tree[binding.pattern].span, Vec::new(), DeclKind::Global(binding));
            if binding.ty.is_some() {
                // With a type given, the value is this module's own business.
                let type_end = (first..self.at).find(|&at| self.tokens[at].kind == K::Assign).unwrap_or(self.at);
                self.tree.decls[decl].digest = self.digest(first..type_end);
            }
            if !self.at(K::Comma) {
                break;
            }
        }
        self.end_line();
        ItemKind::Globals(first_decl..self.tree.decls.next_idx())
    }

    /// Takes the next id, so that a class or `impl` comes before its methods and they can name it.
    fn reserve(&mut self, name: Span, generics: Vec<Generic>) -> DeclId {
        self.declare(self.at, name, generics, DeclKind::Invalid)
    }

    /// `kept` are the tokens that count for the digest: a method has its own.
    fn fill(&mut self, decl: DeclId, kind: DeclKind, kept: Vec<usize>) {
        let (span, digest) = (self.since(self.tokens[kept[0]].span), self.digest(kept));
        let decl = &mut self.tree.decls[decl];
        (decl.kind, decl.span, decl.digest) = (kind, span, digest);
    }

    fn eat_pass(&mut self) -> bool {
        self.kind_ahead(1) == K::Newline && self.eat_word("pass") && self.end_line()
    }

    fn record(&mut self, kind: RecordKind) {
        let first = self.at;
        let (is_ref, keyword) = (self.eat_word("ref"), self.bump());
        let (name, generics) = (self.name(), self.generics());
        let owner = Owner { is_generic: !generics.is_empty(), decl: self.reserve(name, generics) };
        let mut record =
            Record { kind, is_ref, traits: Vec::new(), fields: Vec::new(), methods: Vec::new(), is_damaged: false };
        let only_classes = |this: &mut Self, what: &str| {
            if kind != RecordKind::Class {
                let message = format!("a {} cannot have {what}; make it a class", this.tree.text(keyword));
                this.report(this.token().span, message);
            }
        };
        if self.at(K::OpenParen) {
            only_classes(self, "traits");
            self.bump();
            self.separated(K::CloseParen, |this| record.traits.push(this.ty()));
        }
        let mut kept = Vec::from_iter(first..self.at);
        let is_empty_class = kind == RecordKind::Class && self.kind_ahead(1) == K::Name && self.eat(K::Colon);
        if is_empty_class && !self.eat_pass() {
            self.expected("`pass`, or the members on lines of their own");
            record.is_damaged = !self.end_line();
        }
        let is_sound = is_empty_class
            || self.members("members", |this| {
                let member = this.at;
                if kind == RecordKind::Class && this.eat_pass() {
                    return;
                }
                let is_private = this.at(K::Private);
                if is_private || this.at(K::Public) {
                    only_classes(this, "`public` or `private` members");
                    this.bump();
                }
                if this.at(K::Def) {
                    only_classes(this, "methods");
                    record.methods.push(this.function(Some(owner), is_private));
                } else {
                    record.fields.push(this.field(is_private));
                    if !this.end_line() {
                        record.is_damaged = true;
                        this.skip_block();
                    }
                    kept.extend(member..this.at);
                }
            });
        record.is_damaged |= !is_sound;
        self.fill(owner.decl, DeclKind::Record(record), kept);
    }

    /// `'enum' NAME ':' (members NL | NL INDENT (members NL)+ DEDENT)`
    fn enum_decl(&mut self) {
        let first = self.at;
        self.bump();
        let name = self.name();
        let mut members = Vec::new();
        let mut is_sound = true;
        let mut line = |this: &mut Self| {
            loop {
                members.push(EnumMember { name: this.name(), value: this.eat(K::Assign).then(|| this.value()) });
                if !this.eat(K::Comma) || this.at(K::Newline) {
                    break;
                }
            }
            is_sound &= this.end_line();
        };
        let has_block = if self.at(K::Colon) && self.kind_ahead(1) != K::Newline {
            self.bump();
            line(self);
            true
        } else {
            self.members("members", line)
        };
        if has_block && members.is_empty() {
            self.report(name, "an enum needs a member");
        }
        self.declare(
            first,
            name,
            Vec::new(),
            if has_block && is_sound && !members.is_empty() { DeclKind::Enum(members) } else { DeclKind::Invalid },
        );
    }

    fn trait_decl(&mut self) {
        let first = self.at;
        self.bump();
        let (name, generics) = (self.name(), self.generics());
        if let Some(extra) = generics.get(1) {
            self.report(extra.name, "a trait has at most one type parameter");
        }
        let mut methods = Vec::new();
        self.members("method headers", |this| {
            this.expect(K::Def);
            let method = (this.name(), this.header(false));
            if let Some(default) = method.1.defaults.first() {
                let span = this.tree[default.value].span;
                this.report(span, "a trait's method has no defaults; give them to the method of each class");
            }
            if this.eat_documentation() {
                return methods.push(method);
            } else if this.at(K::Colon) {
                this.fail(this.token().span, "a trait's method has no body");
            }
            if this.end_line() { methods.push(method) } else { this.skip_block() }
        });
        self.declare(first, name, generics, DeclKind::Trait(methods));
    }

    fn impl_decl(&mut self) {
        let first = self.at;
        let keyword = self.bump();
        let of = self.ty();
        self.expect(K::For);
        let target = self.ty();
        let header = Vec::from_iter(first..self.at);
        let is_generic = matches!(self.tree[target].kind, ExprKind::Index(..));
        let owner = Owner { decl: self.reserve(keyword, Vec::new()), is_generic };
        let mut methods = Vec::new();
        self.members("methods", |this| {
            if matches!(this.kind(), K::Public | K::Private) {
                this.report(this.token().span, "the methods of an `impl` are public, and take no marker");
                this.bump();
            }
            if !this.eat_pass() {
                methods.push(this.function(Some(owner), false));
            }
        });
        self.fill(owner.decl, DeclKind::Impl { of, target, methods }, header);
    }
}
