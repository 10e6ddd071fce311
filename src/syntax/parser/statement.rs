//! Statements and blocks.

use super::cursor::Parser;
use crate::syntax::ast::{Binding, Block, Code, ExprKind, For, Stmt, StmtKind, Switch};
use crate::syntax::token::TokenKind as K;

impl Parser<'_> {
    /// A statement that starts a line, with the end of that line.
    pub(super) fn line(&mut self) -> Stmt {
        let span = self.token().span;
        if self.at(K::Indent) {
            self.unexpected_indent();
            return Stmt { kind: StmtKind::invalid(self.block()), span: self.since(span) };
        }
        let statement = self.statement();
        if self.is_at_line_start() || self.end_line() {
            return statement;
        }
        // What the line opened is still worth checking.
        let block = if self.at(K::Indent) { self.block() } else { Vec::new() };
        match statement.kind {
            StmtKind::Var(_) | StmtKind::Const(_) => statement,
            _ => Stmt { kind: StmtKind::Invalid { partial: Some(Box::new(statement)), block }, span: self.since(span) },
        }
    }

    pub(super) fn is_at_line_start(&self) -> bool {
        !self.lost && matches!(self.tokens[self.at.saturating_sub(1)].kind, K::Newline | K::Dedent | K::Body)
    }

    /// A function's body, without its docstring.
    pub(super) fn code(&mut self, block: fn(&mut Self) -> Block) -> Code {
        let first = self.tree.exprs.next_idx();
        let opening = (0..).take_while(|&ahead| matches!(self.kind_ahead(ahead), K::Colon | K::Newline | K::Indent));
        self.docstring = Some(self.at + opening.count());
        Code { block: block(self), exprs: first..self.tree.exprs.next_idx() }
    }

    /// `INDENT stmt+ DEDENT`
    pub(super) fn block(&mut self) -> Block {
        let parsed = self.nested(|this| {
            this.bump();
            let mut block = Vec::new();
            while !this.eat(K::Dedent) && !this.at(K::End) {
                if !(this.docstring == Some(this.at) && this.eat_docstring()) {
                    block.push(this.line());
                }
            }
            block
        });
        parsed.unwrap_or_else(|| {
            self.lost = false;
            self.skip_block();
            self.invalid_block()
        })
    }

    fn invalid_block(&self) -> Block {
        vec![Stmt { kind: StmtKind::invalid(Vec::new()), span: self.token().span }]
    }

    /// `':' (stmt | NL block)`. After a mistake in the header, the block below it is still parsed.
    pub(super) fn arm(&mut self) -> Block {
        self.expect(K::Colon);
        if self.lost || self.at(K::Newline) {
            let line_end = self.token().span;
            let is_sound = self.end_line();
            if self.at(K::Indent) {
                return self.block();
            }
            if is_sound {
                self.report(line_end, "expected an indented block after this line; `pass` makes an empty one");
            }
            return self.invalid_block();
        }
        if self.docstring == Some(self.at) && self.eat_docstring() {
            return Vec::new();
        }
        let statement = self.nested(Self::statement);
        let goes_on = matches!(self.kind(), K::Elif | K::Else | K::While);
        match statement {
            Some(statement) if goes_on || self.is_at_line_start() || self.end_line() => vec![statement],
            Some(statement) => {
                let span = self.since(statement.span);
                vec![Stmt { kind: StmtKind::Invalid { partial: Some(Box::new(statement)), block: Vec::new() }, span }]
            }
            None => self.invalid_block(),
        }
    }

    /// A simple statement stops before the end of its line. A compound one may have taken it.
    fn statement(&mut self) -> Stmt {
        let span = self.token().span;
        let kind = match self.kind() {
            K::If => self.if_statement(),
            K::While => {
                self.bump();
                StmtKind::While(self.expression(), self.arm())
            }
            K::Do => {
                self.bump();
                let body = self.arm();
                if !self.eat(K::While) && self.is_at_line_start() {
                    self.report(span, "this `do` has no `while` after its block");
                    return Stmt { kind: StmtKind::invalid(body), span: self.since(span) };
                }
                StmtKind::DoWhile(body, self.expression())
            }
            K::For => self.for_statement(),
            K::Switch => self.switch_statement(),
            K::Var => StmtKind::Var(self.variables()),
            K::Return => {
                self.bump();
                let has_value = !matches!(self.kind(), K::Newline | K::Elif | K::Else | K::While);
                StmtKind::Return(has_value.then(|| self.expression()))
            }
            word @ (K::Break | K::Continue) => {
                self.bump();
                if word == K::Break { StmtKind::Break } else { StmtKind::Continue }
            }
            K::Elif | K::Else => self.misplaced("has no `if` before it"),
            K::Case | K::Default => self.misplaced("must stand directly in a `switch`"),
            K::Def | K::Extern | K::Struct | K::Class | K::Trait | K::Impl | K::Type | K::Export | K::Import => {
                self.misplaced("may only stand at top level")
            }
            K::Module => self.misplaced("may only be the first line of a file"),
            K::Name if self.at_from_import() || self.at_named("enum") || self.at_named("union") => {
                self.misplaced("may only stand at top level")
            }
            K::Name if self.at_named("const") => StmtKind::Const(self.constant()),
            K::Name if self.at_word("assert") => self.word_statement(Self::assert_statement),
            K::Name if self.at_word("defer") => self.word_statement(Self::defer_statement),
            _ => StmtKind::Expr(self.expression()),
        };
        Stmt { kind, span: self.since(span) }
    }

    /// Whether `word` stands here before a name, which no expression does.
    pub(super) fn at_named(&self, word: &str) -> bool {
        self.kind_ahead(1) == K::Name && self.at_word(word)
    }

    fn misplaced(&mut self, complaint: &str) -> StmtKind {
        let (word, span) = (self.kind(), self.token().span);
        self.fail(span, format!("`{}` {complaint}", self.tree.text(span)));
        self.end_line();
        if matches!(word, K::Elif | K::Else | K::Case | K::Default) && self.at(K::Indent) {
            return StmtKind::invalid(self.block());
        }
        self.skip_block();
        StmtKind::invalid(Vec::new())
    }

    fn if_statement(&mut self) -> StmtKind {
        self.bump();
        let mut arms = vec![(self.expression(), self.arm())];
        while self.eat(K::Elif) {
            arms.push((self.expression(), self.arm()));
        }
        StmtKind::If { arms, otherwise: self.eat(K::Else).then(|| self.arm()) }
    }

    /// `'for' ('var'? binding ',' expr ',' expr | NAME 'in' expr) arm`
    fn for_statement(&mut self) -> StmtKind {
        self.bump();
        let declares = self.eat(K::Var);
        let pattern = self.pattern();
        if !declares && self.eat_word("in") {
            return StmtKind::ForIn { pattern, items: self.expression(), body: self.arm() };
        } else if !declares {
            self.tree.nodes.exprs[pattern].kind = ExprKind::Name;
        }
        let ty = (declares && self.eat(K::Colon)).then(|| self.ty());
        let mut part = |before| {
            self.expect(before);
            self.expression()
        };
        let (start, test, step) = (part(K::Assign), part(K::Comma), part(K::Comma));
        let variable = Binding { pattern, ty, value: Some(start) };
        StmtKind::For(Box::new(For { variable, test, step, body: self.arm() }))
    }

    fn switch_statement(&mut self) -> StmtKind {
        self.bump();
        let mut switch = Switch { subject: self.expression(), cases: Vec::new(), default: None };
        let is_sound = self.lines("`case` arms", |this| {
            if switch.default.is_some() {
                this.report(this.token().span, "nothing may follow `default` in a `switch`");
            }
            if this.eat(K::Default) {
                switch.default = Some(this.arm());
            } else {
                this.expect(K::Case);
                let mut labels = vec![this.expression()];
                while this.eat(K::Comma) {
                    labels.push(this.expression());
                }
                switch.cases.push((labels, this.arm()));
            }
            if !this.is_at_line_start() {
                this.end_line();
            }
        });
        if !is_sound {
            switch.default.get_or_insert_with(|| self.invalid_block());
        }
        StmtKind::Switch(Box::new(switch))
    }

    /// `'var' list(binding)`
    fn variables(&mut self) -> Vec<Binding> {
        self.bump();
        let mut bindings = vec![self.binding()];
        while self.eat(K::Comma) {
            bindings.push(self.binding());
        }
        bindings
    }

    /// `pattern (':' type)? ('=' expr)?`, with at least one of the two.
    pub(super) fn binding(&mut self) -> Binding {
        let pattern = self.pattern();
        let ty = self.eat(K::Colon).then(|| self.ty());
        if ty.is_none() && !self.at(K::Assign) {
            self.expected("`:` and a type, or `=` and a value");
        }
        Binding { pattern, ty, value: (self.lost || self.eat(K::Assign)).then(|| self.expression()) }
    }

    pub(super) fn constant(&mut self) -> Binding {
        self.bump();
        let binding = self.binding();
        let value = binding.value.unwrap_or_else(|| {
            self.expected("`=` and the constant's value");
            self.invalid()
        });
        Binding { value: Some(value), ..binding }
    }

    /// A line that starts with a word which is not reserved, and so may be a variable's or a function's name.
    fn word_statement(&mut self, rule: fn(&mut Self) -> StmtKind) -> StmtKind {
        let (start, span) = (self.at, self.token().span);
        match self.kind_ahead(1) {
            K::OpenParen | K::OpenBracket | K::Minus | K::PlusPlus | K::MinusMinus => {}
            K::Name
            | K::Integer
            | K::Float
            | K::Character
            | K::String
            | K::FormatString
            | K::Bang
            | K::Tilde
            | K::OpenBrace => {
                return rule(self);
            }
            word if word.is_reserved_word() && !matches!(word, K::Else | K::Elif) => return rule(self),
            _ => return StmtKind::Expr(self.expression()),
        }
        let as_expression = self.attempt(Self::expression).map(|expr| (expr, self.at));
        self.at = start;
        let Some((expr, end)) = as_expression else { return rule(self) };
        let as_statement = self.attempt(rule);
        self.at = end;
        match as_statement {
            Some(kind) => StmtKind::Either { expr, otherwise: Box::new(Stmt { kind, span: self.since(span) }) },
            None => StmtKind::Expr(expr),
        }
    }

    /// What `rule` gives, if it reaches the end of the statement without a mistake. Nothing is reported.
    fn attempt<T>(&mut self, rule: fn(&mut Self) -> T) -> Option<T> {
        let errors = self.tree.errors.len();
        let result = rule(self);
        let is_whole = matches!(self.kind(), K::Newline | K::Elif | K::Else | K::While);
        let is_sound = is_whole && self.tree.errors.len() == errors;
        self.tree.errors.truncate(errors);
        self.lost = false;
        is_sound.then_some(result)
    }

    fn assert_statement(&mut self) -> StmtKind {
        self.bump();
        StmtKind::Assert { condition: self.expression(), message: self.eat(K::Comma).then(|| self.expression()) }
    }

    fn defer_statement(&mut self) -> StmtKind {
        self.bump();
        self.nested(Self::statement).map_or(StmtKind::invalid(Vec::new()), |inner| StmtKind::Defer(Box::new(inner)))
    }
}
