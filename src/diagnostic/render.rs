//! Diagnostics as text for people and as JSON for tools.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use super::{Diagnostic, Edit, Excerpt, Fix, Label, LineColumn, Severity};

/// A path as the user would type it: relative to the current folder where it lies below it.
pub fn display_path(path: &Path) -> String {
    static CURRENT: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());
    match path.strip_prefix(&*CURRENT).unwrap_or(path) {
        relative if relative.as_os_str().is_empty() => ".".to_owned(),
        relative => relative.display().to_string(),
    }
}

impl Diagnostic {
    /// Always styled: the stream that it goes to strips the colours where they are unwanted.
    pub fn render(&self) -> String {
        self.render_with(Renderer::styled())
    }

    pub fn to_json(&self) -> Value {
        let place = |Label { excerpt, text }: &Label| {
            let start = LineColumn { line: excerpt.line, column: excerpt.column };
            range_json(&excerpt.path, start, excerpt.end, "label", text)
        };
        let edit = |Edit { path, start, end, text }: &Edit| range_json(path, *start, *end, "text", text);
        let fix = |Fix { title, edits }: &Fix| json!({"title": title, "edits": Vec::from_iter(edits.iter().map(edit))});
        let mut object = json!({
            "severity": self.severity,
            "message": self.message,
            "related": self.related.iter().map(place).collect::<Vec<_>>(),
            "notes": self.notes,
            "help": self.help,
            "fixes": self.fixes.iter().map(fix).collect::<Vec<_>>(),
            "rendered": self.render_with(Renderer::plain()),
        });
        if let (Some(object), Some(Value::Object(place))) = (object.as_object_mut(), self.primary.as_ref().map(place)) {
            object.extend(place);
        }
        object
    }

    fn render_with(&self, renderer: Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut first = Group::with_title(level.primary_title(&self.message));
        if let Some(label) = &self.primary {
            first = quote(first, &label.excerpt, &label.text);
        }
        let notes = self.notes.iter().map(|text| Level::NOTE.message(text));
        let help = self.help.iter().map(|text| Level::HELP.message(text));
        let mut groups = vec![first.elements(notes.chain(help))];
        for label in &self.related {
            groups.push(quote(Group::with_title(Level::NOTE.secondary_title(&label.text)), &label.excerpt, ""));
        }
        // A snippet whose position is given apart gets an empty line of its own for one.
        let is_empty_origin = |line: &&str| anstream::adapter::strip_str(line).to_string().trim() == ":::";
        renderer.render(&groups).lines().filter(|line| !is_empty_origin(line)).collect::<Vec<_>>().join("\n")
    }
}

fn range_json(path: &Path, start: LineColumn, end: LineColumn, key: &str, text: &str) -> Value {
    json!({
        "file": display_path(path),
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
        key: text,
    })
}

/// The position is given apart from the snippet, whose line may have lost its start to clipping.
fn quote<'a>(group: Group<'a>, excerpt: &'a Excerpt, text: &'a str) -> Group<'a> {
    let origin = Origin::path(display_path(&excerpt.path)).line(excerpt.line as usize);
    let mark = AnnotationKind::Primary.span(excerpt.mark.range()).label((!text.is_empty()).then_some(text));
    group
        .element(origin.char_column(excerpt.column as usize))
        .element(Snippet::source(&excerpt.text).line_start(excerpt.line as usize).annotation(mark))
}

/// `1 argument`, `2 arguments`
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
