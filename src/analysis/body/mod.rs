//! Statements and expressions.

mod arguments;
mod assign;
mod binder;
mod builtin;
mod call;
mod certain_stops;
mod collection;
mod construct;
mod convert;
mod expression;
mod format;
mod function;
mod instance;
mod intrinsic;
mod literal;
mod loops;
mod member;
mod narrowing;
mod operator;
mod overload;
mod print;
mod statement;
mod str_rules;
mod subscript;
mod switch;
mod text;
