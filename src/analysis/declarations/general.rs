//! Finds the standard library's instances that would be the same for any types of the same layout.
//!
//! `List[Point].append` needs to know how large a `Point` is and how it is passed, but not that it is a `Point`. Such an
//! instance is *general*: its name describes its type arguments instead of naming them, so it says all that the code
//! depends on. A program then needs one for each layout, and a module need not even analyse one that is compiled.
//!
//! An instance stops being general when it, or anything that it calls, looks for a method, a field or the name of
//! one of the program's types. Invariant: the library never looks behind a pointer that it got as a type argument.

use std::fmt::Write;

use compact_str::{CompactString, format_compact};

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{FunctionId, Origin, Sharing};
use crate::analysis::frame::Env;
use crate::c_headers::declaration::Qualifiers;
use crate::diagnostic::Span;
use crate::modules::{Def, library};
use crate::syntax::ast::RecordKind;
use crate::syntax::with_stack;
use crate::types::{RecordId, Type, TypeId};

/// A type that takes more to describe goes by its own name.
const LONGEST_NAME: usize = 400;

/// A name in the making.
struct Description {
    text: String,
    /// The program's own types, which stand in the text by their places here.
    strangers: Vec<TypeId>,
    /// Where to report a type that has no size.
    span: Span,
}

impl<'g> Analyser<'g> {
    /// Analyses the body of a function that this module calls and does not define, unless there is no need.
    pub fn borrowed_body(&mut self, function: FunctionId, def: Def, env: Env<'g>) {
        let is_compiled = self.options.is_compiled.filter(|_| library::contains(def.module) && !self.is_in_templates);
        let name = is_compiled.and_then(|_| self.general_name(function, def, &env));
        let is_known = is_compiled.zip(name.as_ref()).is_some_and(|(is_compiled, name)| {
            // An optimiser borrows bodies, and a debugger's types are those that the bodies laid out.
            self.options.detail == Default::default()
                && is_compiled(&format_compact!("{}::{name}", self.inquiry.identity(def.module).name))
        });
        let Some(name) = name else { return self.function_body(function, def, env) };
        self.memos.generality.names.insert(function, name);
        if !is_known {
            self.memos.generality.current = Some(function);
            self.function_body(function, def, env);
            self.memos.generality.current = None;
        }
    }

    /// Notes that the text being analysed depends on which type of the program it has got.
    #[inline]
    pub fn depend_on_identity(&mut self) {
        if let Some(function) = self.memos.generality.current {
            self.memos.generality.names.remove(&function);
        }
    }

    /// The same, unless `record` is the library's.
    #[inline]
    pub fn look_into(&mut self, record: RecordId) {
        if self.memos.generality.current.is_some() && !self.types.is_library(record) {
            self.depend_on_identity();
        }
    }

    /// Once all bodies are analysed, gives the instances that are still general their names.
    pub fn name_general_instances(&mut self) {
        let (generality, functions) = (&mut self.memos.generality, &mut self.declared.functions);
        let is_particular =
            |id: &FunctionId| functions[*id].origin != Origin::Foreign && !generality.names.contains_key(id);
        let mut particular: Vec<_> = generality.callers.keys().copied().filter(is_particular).collect();
        while let Some(callee) = particular.pop() {
            let callers = generality.callers.remove(&callee).unwrap_or_default();
            particular.extend(callers.into_iter().filter(|caller| generality.names.remove(caller).is_some()));
        }
        for (function, name) in generality.names.drain() {
            if let Origin::Declared { full_name, sharing, .. } = &mut functions[function].origin {
                (*full_name, *sharing) = (name, Sharing::General);
            }
        }
    }

    fn general_name(&mut self, function: FunctionId, def: Def, env: &Env<'g>) -> Option<CompactString> {
        let demand = env.demand.as_ref()?;
        let mut description = Description { text: String::new(), strangers: Vec::new(), span: demand.span };
        let arguments: Vec<_> = env.generics.iter().map(|&(_, ty)| ty).collect();
        let (of_class, own) = arguments.split_at(arguments.len() - self.decl(def).generics.len());
        self.within(Env { module: demand.module, nodes: demand.nodes, ..env.clone() }, |this| {
            if let Some(class) = env.class {
                description.text.push_str(this.name_of(class));
                this.describe_all(of_class, &mut description)?;
                description.text.push('.');
            }
            description.text.push_str(this.name_of(def));
            this.describe_all(own, &mut description)
        })?;
        let Origin::Declared { full_name, .. } = &self.declared.functions[function].origin else { return None };
        if description.strangers.is_empty() {
            return Some(full_name.clone());
        }
        (!self.options.detail.debug).then(|| description.text.into())
    }

    fn describe_all(&mut self, types: &[TypeId], out: &mut Description) -> Option<()> {
        for (index, &ty) in types.iter().enumerate() {
            out.text.push_str(if index == 0 { "[" } else { ", " });
            with_stack(|| self.describe(ty, true, out))?;
        }
        out.text.push_str(if types.is_empty() { "" } else { "]" });
        Some(())
    }

    /// `None` for a type that only its own name describes.
    fn describe(&mut self, ty: TypeId, is_held: bool, out: &mut Description) -> Option<()> {
        (self.types.qualifiers(ty) == Qualifiers::default()).then_some(())?;
        match self.types[ty].clone() {
            Type::Pointer(pointee) => {
                out.text.push('*');
                with_stack(|| self.describe(pointee, false, out))?;
            }
            Type::Array(element, length) => {
                _ = write!(out.text, "[{length}]");
                with_stack(|| self.describe(element, is_held, out))?;
            }
            Type::Function(signature) => {
                out.text.push_str(if signature.is_variadic { "variadic" } else { "def" });
                self.describe_all(&[&[signature.result], &signature.parameters[..]].concat(), out)?;
            }
            Type::Record(record) if self.types.is_library(record) => {
                let record = &self.types.records[record];
                _ = write!(out.text, "{}::{}", record.home, record.name);
                self.describe_all(&record.arguments.clone(), out)?;
            }
            Type::Optional(inner) => {
                out.text.push('?');
                with_stack(|| self.describe(inner, is_held, out))?;
            }
            Type::Record(_) if self.types.is_handle(ty) => {
                out.number(ty);
                out.text.push_str("ref");
            }
            Type::Record(record) => {
                out.number(ty);
                if is_held {
                    self.record_def(record)?;
                    let extent = self.extent(ty, out.span)?;
                    _ = write!(out.text, "{{{}/{}", extent.size, extent.align);
                    // Anything larger is copied and passed as so many bytes.
                    if extent.size <= self.options.target.calling_convention().largest_in_registers() {
                        self.describe_scalars(ty, 0, &mut out.text)?;
                    }
                    if self.types.holds_handles(ty) {
                        self.describe_handles(ty, &mut out.text)?;
                    }
                    out.text.push_str(if self.types.is_inert(ty) { "}" } else { " active}" });
                }
            }
            Type::Enum(_) => {
                out.number(ty);
                out.text.push_str("enum");
            }
            Type::Unsupported(_) | Type::Unknown | Type::Parameter(_) => return None,
            _ => out.text.push_str(&self.types.full_name(ty)),
        }
        Some(())
    }

    /// Where the handles in a value are, which is all that counting needs to know.
    fn describe_handles(&self, ty: TypeId, out: &mut String) -> Option<()> {
        (out.len() < LONGEST_NAME).then_some(())?;
        with_stack(|| match self.types[ty] {
            _ if self.types.is_handle(ty) => write!(out, "ref").ok(),
            Type::Array(element, length) => {
                _ = write!(out, "{length}x{}", self.types.extent(element)?.size);
                self.describe_handles(element, out)
            }
            Type::Optional(inner) => self.describe_handles(inner, out),
            _ => {
                out.push('(');
                let fields = self.types.records[self.types.record(ty)?].shape.as_ref()?.fields.values();
                for field in fields.filter(|field| self.types.holds_handles(field.ty)) {
                    _ = write!(out, " {}:", field.position.offset);
                    self.describe_handles(field.ty, out)?;
                }
                write!(out, ")").ok()
            }
        })
    }

    /// What decides the registers in which a small value travels.
    fn describe_scalars(&self, ty: TypeId, offset: u64, out: &mut String) -> Option<()> {
        let size = self.types.extent(ty)?.size;
        with_stack(|| match self.types[ty] {
            _ if size == 0 => Some(()),
            _ if self.types.is_handle(ty) => write!(out, " {offset}:ptr").ok(),
            Type::Optional(inner) => {
                self.describe_scalars(inner, offset, out)?;
                self.describe_scalars(TypeId::BOOL, offset + self.types.presence_flag(ty)?.offset, out)
            }
            Type::Array(element, length) => {
                (0..length).try_for_each(|index| self.describe_scalars(element, offset + index * (size / length), out))
            }
            Type::Record(id) => {
                let record = &self.types.records[id];
                self.record_def(id).filter(|_| record.kind != RecordKind::Union)?;
                let mut fields = record.shape.as_ref()?.fields.values();
                fields.try_for_each(|field| self.describe_scalars(field.ty, offset + field.position.offset, out))
            }
            Type::Pointer(_) => write!(out, " {offset}:ptr").ok(),
            Type::Float32 | Type::Float64 => write!(out, " {offset}:f{}", 8 * size).ok(),
            _ => write!(out, " {offset}:i{}", 8 * u64::from(self.types.representation(ty)?.size)).ok(),
        })
    }
}

impl Description {
    fn number(&mut self, ty: TypeId) {
        let known = self.strangers.iter().position(|&stranger| stranger == ty);
        _ = write!(self.text, "#{}", known.unwrap_or(self.strangers.len()));
        self.strangers.extend(known.is_none().then_some(ty));
    }
}
