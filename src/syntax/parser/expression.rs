//! Expressions, by precedence climbing, and types.

use super::cursor::Parser;
use crate::diagnostic::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprId, ExprKind, ExprList, UnaryOp};
use crate::syntax::literal::{self, Mistake};
use crate::syntax::token::{TokenKind, TokenKind as K};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Assignment,
    Conditional,
    OrWord,
    AndWord,
    NotWord,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Prefix,
}

enum Infix {
    Binary(BinaryOp),
    Assign(Option<BinaryOp>),
    And,
    Or,
    In { negated: bool },
    Is,
    Conditional,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn add(&mut self, kind: ExprKind, start: Span) -> ExprId {
        self.tree.nodes.exprs.push(Expr { kind, span: self.since(start) })
    }

    pub(super) fn invalid(&mut self) -> ExprId {
        self.tree.nodes.exprs.push(Expr { kind: ExprKind::Invalid, span: self.token().span })
    }

    pub(super) fn expression(&mut self) -> ExprId {
        let expr = self.operand_of(Level::Assignment);
        if self.lost || self.at(K::Invalid) { self.partial(expr) } else { expr }
    }

    /// Marks what a mistake cut short: a message about a part of it would mislead.
    #[cold]
    pub(super) fn partial(&mut self, expr: ExprId) -> ExprId {
        self.tree.nodes.exprs.push(Expr { kind: ExprKind::Partial(expr), span: self.tree[expr].span })
    }

    /// `NAME`, where it is declared.
    pub(super) fn pattern(&mut self) -> ExprId {
        let span = self.name();
        self.tree.nodes.exprs.push(Expr { kind: ExprKind::Capture, span })
    }

    /// An expression that ends before any `=`.
    pub(super) fn value(&mut self) -> ExprId {
        self.operand_of(Level::Conditional)
    }

    /// The operator that stands here, its level, and the least level of its right operand.
    #[inline]
    fn infix(&self) -> Option<(Infix, Level, Level)> {
        use {BinaryOp as B, Level as L};
        let binary = |op, level, right| (Infix::Binary(op), level, right);
        let assign = |op| (Infix::Assign(op), L::Assignment, L::Assignment);
        Some(match self.kind() {
            K::Star => binary(B::Multiply, L::Product, L::Prefix),
            K::Slash => binary(B::Divide, L::Product, L::Prefix),
            K::Percent => binary(B::Remainder, L::Product, L::Prefix),
            K::Plus => binary(B::Add, L::Sum, L::Product),
            K::Minus => binary(B::Subtract, L::Sum, L::Product),
            K::ShiftLeft => binary(B::ShiftLeft, L::Shift, L::Sum),
            K::ShiftRight => binary(B::ShiftRight, L::Shift, L::Sum),
            K::Less => binary(B::Less, L::Order, L::Shift),
            K::LessEqual => binary(B::LessEqual, L::Order, L::Shift),
            K::Greater => binary(B::Greater, L::Order, L::Shift),
            K::GreaterEqual => binary(B::GreaterEqual, L::Order, L::Shift),
            K::Equal => binary(B::Equal, L::Equality, L::Order),
            K::NotEqual => binary(B::NotEqual, L::Equality, L::Order),
            K::Amp => binary(B::BitAnd, L::BitAnd, L::Equality),
            K::Caret => binary(B::BitXor, L::BitXor, L::BitAnd),
            K::Pipe => binary(B::BitOr, L::BitOr, L::BitXor),
            K::AmpAmp => (Infix::And, L::And, L::BitOr),
            K::PipePipe => (Infix::Or, L::Or, L::And),
            K::Not => (Infix::In { negated: true }, L::Order, L::Shift),
            K::Name if self.at_word("in") => (Infix::In { negated: false }, L::Order, L::Shift),
            K::Name if self.at_word("is") => (Infix::Is, L::Order, L::Shift),
            K::Name if self.at_word("and") => (Infix::And, L::AndWord, L::NotWord),
            K::Name if self.at_word("or") => (Infix::Or, L::OrWord, L::AndWord),
            K::If => (Infix::Conditional, L::Conditional, L::Conditional),
            K::Assign => assign(None),
            K::PlusAssign => assign(Some(B::Add)),
            K::MinusAssign => assign(Some(B::Subtract)),
            K::StarAssign => assign(Some(B::Multiply)),
            K::SlashAssign => assign(Some(B::Divide)),
            K::PercentAssign => assign(Some(B::Remainder)),
            K::AmpAssign => assign(Some(B::BitAnd)),
            K::PipeAssign => assign(Some(B::BitOr)),
            K::CaretAssign => assign(Some(B::BitXor)),
            K::ShiftLeftAssign => assign(Some(B::ShiftLeft)),
            K::ShiftRightAssign => assign(Some(B::ShiftRight)),
            _ => return None,
        })
    }

    fn operand_of(&mut self, least: Level) -> ExprId {
        self.nested(|this| this.operators(least)).unwrap_or_else(|| self.invalid())
    }

    #[inline]
    fn operators(&mut self, least: Level) -> ExprId {
        let start = self.token().span;
        let mut left = self.prefix(least);
        while let Some((infix, level, right)) = self.infix()
            && level >= least
        {
            self.bump();
            let kind = match infix {
                Infix::Binary(op) => ExprKind::Binary(op, left, self.operand_of(right)),
                Infix::Assign(op) => ExprKind::Assign { op, target: left, value: self.operand_of(right) },
                Infix::And => ExprKind::And(left, self.operand_of(right)),
                Infix::Or => ExprKind::Or(left, self.operand_of(right)),
                Infix::In { negated } => {
                    if negated && !self.eat_word("in") {
                        self.expected("`in`");
                    }
                    ExprKind::In { item: left, items: self.operand_of(right), negated }
                }
                Infix::Is => ExprKind::Is { left, negated: self.eat(K::Not), right: self.operand_of(right) },
                Infix::Conditional => {
                    let condition = self.operand_of(Level::OrWord);
                    self.expect(K::Else);
                    ExprKind::Conditional { condition, then: left, otherwise: self.operand_of(right) }
                }
            };
            left = self.add(kind, start);
        }
        left
    }

    #[inline]
    fn prefix(&mut self, least: Level) -> ExprId {
        let (first, start) = (self.kind(), self.token().span);
        let level = match first {
            K::Minus | K::Tilde | K::Bang | K::PlusPlus | K::MinusMinus => Level::Prefix,
            K::Not if least <= Level::NotWord => Level::NotWord,
            _ => return self.postfix(),
        };
        self.bump();
        let operand = self.operand_of(level);
        let kind = match first {
            K::Minus => ExprKind::Unary(UnaryOp::Negate, operand),
            K::Tilde => ExprKind::Unary(UnaryOp::Complement, operand),
            K::Bang | K::Not => ExprKind::Unary(UnaryOp::Not, operand),
            _ => step(first, operand, true),
        };
        self.add(kind, start)
    }

    fn postfix(&mut self) -> ExprId {
        let start = self.token().span;
        let mut expr = self.atom();
        loop {
            let kind = match self.kind() {
                K::OpenParen => ExprKind::Call(expr, self.list(K::CloseParen, Self::argument)),
                K::OpenBracket | K::Dot => self.selector(expr),
                sign @ (K::PlusPlus | K::MinusMinus) => {
                    self.bump();
                    step(sign, expr, false)
                }
                _ => return expr,
            };
            expr = self.add(kind, start);
        }
    }

    /// `'.' word | '[' (list(expr) | expr? ':' expr? (':' expr?)?) ']'`
    fn selector(&mut self, base: ExprId) -> ExprKind {
        if self.eat(K::Dot) {
            return ExprKind::Member(base, self.word());
        }
        if self.kind_ahead(1) == K::CloseBracket {
            self.fail(self.token().span, "expected an index, a size or a type in these brackets");
        }
        self.bump();
        let (first, start) = (self.pending.len(), if self.at(K::Colon) { self.left_out() } else { self.expression() });
        self.pending.push(start);
        if !self.at(K::Colon) {
            return ExprKind::Index(base, self.rest_of_list(first, K::CloseBracket, Self::expression));
        }
        for _ in ["stop", "step"] {
            let is_given = self.eat(K::Colon) && !matches!(self.kind(), K::Colon | K::CloseBracket);
            let part = if is_given { self.expression() } else { self.left_out() };
            self.pending.push(part);
        }
        self.expect(K::CloseBracket);
        ExprKind::Slice(base, self.finish_list(first))
    }

    fn left_out(&mut self) -> ExprId {
        let span = Span { end: self.token().span.start, ..self.token().span };
        self.tree.nodes.exprs.push(Expr { kind: ExprKind::TypeWord(K::None), span })
    }

    /// `(word '=')? expr`. The field of a C struct may be a reserved word, as in `Event(type=1)`.
    fn argument(&mut self) -> ExprId {
        if self.kind_ahead(1) != K::Assign || !(self.at(K::Name) || self.kind().is_reserved_word()) {
            return self.expression();
        }
        let start = self.bump();
        let name = self.add(ExprKind::Name, start);
        self.bump();
        let value = self.expression();
        self.add(ExprKind::Named { name, value }, start)
    }

    /// From the opening bracket that stands here to `close`.
    fn list(&mut self, close: TokenKind, element: impl Fn(&mut Self) -> ExprId) -> ExprList {
        self.bump();
        self.rest_of_list(self.pending.len(), close, element)
    }

    /// The same, when the elements from `first` on are read already.
    fn rest_of_list(&mut self, first: usize, close: TokenKind, element: impl Fn(&mut Self) -> ExprId) -> ExprList {
        if self.pending.len() == first || self.eat(K::Comma) {
            self.separated(close, |this| {
                let expr = element(this);
                this.pending.push(expr);
            });
        } else {
            self.expect(close);
        }
        self.finish_list(first)
    }

    pub(super) fn finish_list(&mut self, first: usize) -> ExprList {
        let start = self.tree.nodes.lists.len() as u32;
        self.tree.nodes.lists.extend(self.pending.drain(first..));
        ExprList { start, end: self.tree.nodes.lists.len() as u32 }
    }

    fn atom(&mut self) -> ExprId {
        let start = self.token().span;
        let kind = match self.kind() {
            K::Name => self.single(ExprKind::Name),
            K::True => self.single(ExprKind::Bool(true)),
            K::False => self.single(ExprKind::Bool(false)),
            K::Integer => self.literal(literal::integer).map_or(ExprKind::Invalid, ExprKind::Integer),
            K::Float => {
                self.literal(literal::float).map_or(ExprKind::Invalid, |(wide, narrow)| ExprKind::Float(narrow, wide))
            }
            K::Character | K::String | K::FormatString => self.text(),
            K::OpenParen => ExprKind::Parenthesized(self.in_parentheses(Self::expression)),
            K::OpenBracket => ExprKind::Brackets(self.list(K::CloseBracket, Self::element)),
            K::OpenBrace => ExprKind::Braces(self.list(K::CloseBrace, Self::entry)),
            K::Addr => {
                self.bump();
                ExprKind::Addr(self.in_parentheses(Self::expression))
            }
            K::Sizeof => {
                self.bump();
                ExprKind::Sizeof(self.in_parentheses(Self::ty))
            }
            _ => self.built_in_type("an expression"),
        };
        self.add(kind, start)
    }

    #[inline]
    fn single(&mut self, kind: ExprKind) -> ExprKind {
        self.bump();
        kind
    }

    #[inline]
    pub(super) fn literal<T>(&mut self, read: impl Fn(&str) -> Result<T, Mistake>) -> Option<T> {
        let span = self.bump();
        let offset = span.start as usize;
        let value = read(self.tree.text(span));
        value.map_err(|(message, part)| self.report((offset + part.start..offset + part.end).into(), message)).ok()
    }

    fn in_parentheses(&mut self, inner: impl Fn(&mut Self) -> ExprId) -> ExprId {
        self.expect(K::OpenParen);
        let expr = inner(self);
        self.expect(K::CloseParen);
        expr
    }

    /// `'*'? expr`
    fn element(&mut self) -> ExprId {
        let start = self.token().span;
        if !self.eat(K::Star) {
            return self.expression();
        }
        let kind = if self.eat(K::Star) { ExprKind::Merge(self.value()) } else { ExprKind::Spread(self.value()) };
        self.add(kind, start)
    }

    /// `'**' expr | '*' expr | expr (':' expr)?`
    fn entry(&mut self) -> ExprId {
        let start = self.token().span;
        let key = self.element();
        if !self.eat(K::Colon) {
            return key;
        }
        let value = self.expression();
        self.add(ExprKind::Pair(key, value), start)
    }

    /// `single_type ('|' single_type)*`
    pub(super) fn ty(&mut self) -> ExprId {
        let (start, mut ty) = (self.token().span, self.single_type());
        while self.eat(K::Pipe) {
            let kind = ExprKind::Binary(BinaryOp::BitOr, ty, self.single_type());
            ty = self.add(kind, start);
        }
        if self.lost { self.partial(ty) } else { ty }
    }

    /// `(NAME | '(' type ')' | built_in_type) selector*`
    fn single_type(&mut self) -> ExprId {
        let start = self.token().span;
        let first = match self.kind() {
            K::Name => self.single(ExprKind::Name),
            K::OpenParen => ExprKind::Parenthesized(self.in_parentheses(Self::inner_type)),
            _ => self.built_in_type("a type"),
        };
        let mut ty = self.add(first, start);
        while matches!(self.kind(), K::Dot | K::OpenBracket) {
            let kind = self.selector(ty);
            ty = self.add(kind, start);
        }
        ty
    }

    fn inner_type(&mut self) -> ExprId {
        self.nested(Self::ty).unwrap_or_else(|| self.invalid())
    }

    /// `SCALAR | 'None' | 'ptr' '[' (type | function_type) ']'`
    fn built_in_type(&mut self, wanted: &str) -> ExprKind {
        match self.kind() {
            word @ (K::Bool | K::None | K::FloatWord | K::Float32 | K::Float64)
            | word @ (K::Int | K::Int8 | K::Int16 | K::Int32 | K::Int64)
            | word @ (K::Uint8 | K::Uint16 | K::Uint32 | K::Uint64) => self.single(ExprKind::TypeWord(word)),
            K::Ptr => {
                self.bump();
                self.expect(K::OpenBracket);
                let pointee = if self.at(K::Def) { self.function_type() } else { self.inner_type() };
                self.expect(K::CloseBracket);
                ExprKind::PointerType(pointee)
            }
            _ => {
                self.expected(wanted);
                ExprKind::Invalid
            }
        }
    }

    /// `'def' '(' list(type)? '...'? ')' ('->' type)?`
    fn function_type(&mut self) -> ExprId {
        let start = self.bump();
        let first = self.pending.len();
        let is_variadic = self.parameter_list(|this| {
            let ty = this.inner_type();
            this.pending.push(ty);
        });
        let result = if self.eat(K::Arrow) { self.inner_type() } else { self.add(ExprKind::TypeWord(K::None), start) };
        self.pending.push(result);
        let types = self.finish_list(first);
        self.add(ExprKind::FunctionType { types, is_variadic }, start)
    }

    /// `'(' list(parameter)? '...'? ')'`. Tells whether the dots were there.
    pub(super) fn parameter_list(&mut self, mut parameter: impl FnMut(&mut Self)) -> bool {
        let mut is_variadic = false;
        self.expect(K::OpenParen);
        self.separated(K::CloseParen, |this| {
            if is_variadic {
                this.fail(this.token().span, "`...` must come last");
            } else if this.eat(K::Ellipsis) {
                is_variadic = true;
            } else {
                parameter(this);
            }
        });
        is_variadic
    }
}

fn step(sign: TokenKind, target: ExprId, is_prefix: bool) -> ExprKind {
    ExprKind::Step { target, op: if sign == K::PlusPlus { BinaryOp::Add } else { BinaryOp::Subtract }, is_prefix }
}
