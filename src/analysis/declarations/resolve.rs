//! From the spelling of a type to the type.

use std::rc::Rc;

use super::lookup::{Path, Resolution};
use crate::analysis::analyser::Analyser;
use crate::analysis::index::Definition;
use crate::c_headers::declaration::Declaration;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Def, Namespace};
use crate::syntax::ast::{BinaryOp, DeclKind, ExprId, ExprKind};
use crate::syntax::{TokenKind, with_stack};
use crate::types::{Signature, Type, TypeId};

/// How many names it may take to spell a type in full.
const HEAVIEST_TYPE: u32 = 10_000;

/// What the name of a type stands for, before any brackets.
pub enum Head {
    Type(TypeId),
    Generic(Def),
}

impl<'g> Analyser<'g> {
    pub fn resolve(&mut self, expr: ExprId) -> TypeId {
        match self.resolve_head(expr) {
            Head::Type(ty) => ty,
            Head::Generic(def) => {
                let (name, wanted) = (self.name_of(def), counted(self.decl(def).generics.len(), "type argument"));
                self.error(self.span(expr), format!("`{name}` takes {wanted}, in square brackets"));
                TypeId::UNKNOWN
            }
        }
    }

    /// A type that a variable, parameter or field can have.
    pub fn resolve_sized(&mut self, expr: ExprId) -> TypeId {
        let ty = self.resolve(expr);
        self.extent(ty, self.span(expr)).map_or(TypeId::UNKNOWN, |_| ty)
    }

    /// The same, for where its size may not be known yet.
    pub fn resolve_value_type(&mut self, expr: ExprId) -> TypeId {
        match self.resolve(expr) {
            TypeId::NONE => self.extent(TypeId::NONE, self.span(expr)).map_or(TypeId::UNKNOWN, |_| TypeId::NONE),
            ty => ty,
        }
    }

    pub fn resolve_head(&mut self, expr: ExprId) -> Head {
        let (nodes, span) = (self.nodes(), self.span(expr));
        let ty = match nodes[expr].kind {
            ExprKind::TypeWord(word) => return Head::Type(word_type(word)),
            ExprKind::PointerType(pointee) => {
                let pointee = with_stack(|| self.resolve(pointee));
                self.types.pointer_to(pointee)
            }
            ExprKind::FunctionType { types, is_variadic } => {
                let (parameters, result) = nodes[types].split_at(nodes[types].len() - 1);
                let parameters = parameters.iter().map(|&parameter| self.resolve_value_type(parameter)).collect();
                let signature = Signature { parameters, result: self.resolve(result[0]), is_variadic };
                self.types.intern(Type::Function(Rc::new(signature)))
            }
            ExprKind::Index(..) => with_stack(|| self.resolve_brackets(expr)),
            ExprKind::Parenthesized(inner) => with_stack(|| self.resolve(inner)),
            ExprKind::Binary(BinaryOp::BitOr, ..) => with_stack(|| self.resolve_optional(expr)),
            ExprKind::Invalid => TypeId::UNKNOWN,
            ExprKind::Partial(inner) => {
                self.quietly(|this| _ = this.resolve_head(inner));
                TypeId::UNKNOWN
            }
            _ => match self.path(expr, true) {
                Some(path) => match self.named_type(path) {
                    Ok(head) => return head,
                    Err(item) => {
                        self.unusable(path, Namespace::Type, item);
                        TypeId::UNKNOWN
                    }
                },
                None => self.not_a_type(expr),
            },
        };
        Head::Type(self.of_bearable_weight(ty, span))
    }

    fn resolve_optional(&mut self, expr: ExprId) -> TypeId {
        let error = match self.nodes().optional_of(expr).map(|inner| (inner, self.resolve_value_type(inner))) {
            Some((inner, ty)) if self.types.pointee(ty).is_some() && !self.is_type_parameter(inner) => {
                Diagnostic::error("a pointer cannot be optional, since it may be `null` already").help("drop `| None`")
            }
            Some((_, ty)) => return self.types.optional(ty),
            None => Diagnostic::error("in a type, `|` takes only `None`"),
        };
        self.report(self.span(expr), error);
        TypeId::UNKNOWN
    }

    fn not_a_type(&mut self, expr: ExprId) -> TypeId {
        let error = match self.nodes()[expr].kind {
            ExprKind::Member(base, _) => {
                let qualifier = self.text(self.span(base));
                Diagnostic::error(format!("`{qualifier}` is not an imported module"))
                    .help(format!("add `import {qualifier}`"))
            }
            _ => Diagnostic::error("expected a type, found an expression"),
        };
        self.report(self.span(expr), error);
        TypeId::UNKNOWN
    }

    pub fn of_bearable_weight(&mut self, ty: TypeId, span: Span) -> TypeId {
        if self.types.weight(ty) <= HEAVIEST_TYPE {
            return ty;
        }
        let error = Diagnostic::error(format!("this type takes more than {HEAVIEST_TYPE} names to spell"));
        self.report(
            span,
            if self.frame.env.demand.is_some() { error.note("its instantiation seems to be endless") } else { error },
        );
        self.memos.instantiation_is_endless = true;
        TypeId::UNKNOWN
    }

    /// The type that `path` names, or else what it names instead.
    pub fn named_type(&mut self, path: Path) -> Result<Head, Option<Resolution>> {
        let name = self.text(path.name);
        if let Some(&(_, ty)) =
            self.frame.env.generics.iter().rfind(|(known, _)| *known == name && path.qualifier.is_none())
        {
            self.note(path.name, |_| Some(Definition::TypeParameter));
            return Ok(Head::Type(ty));
        }
        match self.item(path, Namespace::Type) {
            Some(Resolution::Source(def)) => Ok(self.declared_type(def, path.name)),
            Some(Resolution::C(header, Declaration::Type(ty))) => Ok(Head::Type(self.c_type(header, &ty))),
            other => Err(other),
        }
    }

    pub fn declared_type(&mut self, def: Def, span: Span) -> Head {
        let decl = self.decl(def);
        let ty = match &decl.kind {
            DeclKind::Record(_) if !decl.generics.is_empty() => return Head::Generic(def),
            DeclKind::Record(_) => Some(self.record_type(def, Vec::new(), span)),
            DeclKind::Alias(target) => {
                let resolve = |this: &mut Self, env| Some(this.within(env, |this| this.resolve(*target)));
                self.memoised(|memos| &mut memos.types, def, span, resolve)
            }
            DeclKind::Enum(members) => Some(self.enum_type(def, members)),
            _ => {
                let name = self.name_of(def);
                let error = Diagnostic::error(format!("`{name}` is a trait, not a type"));
                self.report(span, error.help(format!("a generic can ask for it, as in `def f[T: {name}](x: T)`")));
                None
            }
        };
        Head::Type(ty.unwrap_or(TypeId::UNKNOWN))
    }

    /// `Head[arguments][2][3]`: a generic takes the first brackets, and the rest are lengths, outermost first.
    fn resolve_brackets(&mut self, expr: ExprId) -> TypeId {
        let nodes = self.nodes();
        let (mut head, mut brackets) = (expr, Vec::new());
        while let ExprKind::Index(base, list) = nodes[head].kind {
            brackets.push((head, &nodes[list]));
            head = base;
        }
        let mut ty = match self.resolve_head(head) {
            // The brackets could hold types or lengths.
            Head::Type(TypeId::UNKNOWN) if !self.is_type_parameter(head) => return TypeId::UNKNOWN,
            Head::Type(ty) => ty,
            Head::Generic(def) => {
                let (whole, arguments) = brackets.pop().unwrap_or((expr, &[]));
                let arguments = self.type_arguments(def, arguments, self.span(whole));
                arguments.map_or(TypeId::UNKNOWN, |arguments| self.record_type(def, arguments, self.span(whole)))
            }
        };
        for (whole, inside) in brackets {
            let length = match inside {
                [length] if !matches!(nodes[*length].kind, ExprKind::TypeWord(_) | ExprKind::PointerType(_)) => {
                    self.array_length(*length)
                }
                _ => {
                    self.error(self.span(whole), format!("{} takes no type arguments", self.show(ty)));
                    None
                }
            };
            if ty == TypeId::NONE {
                self.error(self.span(whole), "there are no arrays of `None`");
                return TypeId::UNKNOWN;
            }
            if self.types.qualifiers(ty).align.is_some()
                && self.extent(ty, self.span(whole)).is_some_and(|it| !it.size.is_multiple_of(it.align.into()))
            {
                let reason = "its size is not a multiple of its alignment";
                self.error(self.span(whole), format!("there are no arrays of {}: {reason}", self.show(ty)));
                return TypeId::UNKNOWN;
            }
            ty = length.map_or(TypeId::UNKNOWN, |length| self.types.intern(Type::Array(ty, length)));
        }
        if self.is_own_text()
            && matches!(self.types[ty], Type::Array(..))
            && !self.types.is_dependent(ty)
            && !self.frame.is_partial
        {
            let span = self.span(expr);
            self.array_types.entry(ty).or_insert(span);
        }
        ty
    }

    fn is_type_parameter(&self, expr: ExprId) -> bool {
        self.frame.env.generics.iter().any(|(name, _)| Some(*name) == self.nodes().as_name(expr))
    }

    fn array_length(&mut self, expr: ExprId) -> Option<u64> {
        let length = self.constant_integer(expr, "an array's length")?;
        if length < 1 {
            self.error(self.span(expr), format!("an array's length is at least 1, and this is {length}"));
        }
        u64::try_from(length).ok().filter(|&length| length > 0)
    }

    pub fn type_arguments(&mut self, def: Def, arguments: &[ExprId], span: Span) -> Option<Vec<TypeId>> {
        let types: Vec<_> = arguments.iter().map(|&argument| self.resolve(argument)).collect();
        let wanted = self.decl(def).generics.len();
        if types.len() != wanted {
            self.error(
                span,
                format!("`{}` takes {}, not {}", self.name_of(def), counted(wanted, "type argument"), types.len()),
            );
        }
        (types.len() == wanted && !types.contains(&TypeId::UNKNOWN)).then_some(types)
    }
}

#[inline]
fn word_type(word: TokenKind) -> TypeId {
    match word {
        TokenKind::Bool => TypeId::BOOL,
        TokenKind::Float32 => TypeId::FLOAT32,
        TokenKind::Float64 | TokenKind::FloatWord => TypeId::FLOAT64,
        TokenKind::Int8 => TypeId::INT8,
        TokenKind::Int16 => TypeId::integer(2, true),
        TokenKind::Int32 => TypeId::INT32,
        TokenKind::Int64 | TokenKind::Int => TypeId::INT,
        TokenKind::Uint8 => TypeId::integer(1, false),
        TokenKind::Uint16 => TypeId::integer(2, false),
        TokenKind::Uint32 => TypeId::integer(4, false),
        TokenKind::Uint64 => TypeId::UINT64,
        _ => TypeId::NONE,
    }
}
