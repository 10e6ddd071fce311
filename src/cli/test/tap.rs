//! Judges the output of a program that speaks TAP, the Test Anything Protocol.

#[derive(Default)]
pub struct Reader {
    planned: Option<usize>,
    /// The plan came after a check, so it must be the last word.
    is_closed: bool,
    checks: usize,
    failed: usize,
    /// The first breach of the protocol.
    breach: Option<String>,
}

impl Reader {
    pub fn read(&mut self, line: &str) {
        let breach = if let Some(reason) = line.strip_prefix("Bail out!") {
            Some(format!("bailed out: {}", reason.trim()))
        } else if let Some(count) = line.strip_prefix("1..").and_then(leading_number) {
            self.is_closed = self.checks > 0;
            self.planned.replace(count).map(|_| "printed more than one plan".to_owned())
        } else {
            self.check(line)
        };
        self.breach = self.breach.take().or(breach);
    }

    fn check(&mut self, line: &str) -> Option<String> {
        let is_whole_word = |rest: &&str| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        let negated = line.strip_prefix("not ");
        let rest = negated.unwrap_or(line).strip_prefix("ok").filter(is_whole_word)?;
        self.checks += 1;
        self.failed += usize::from(negated.is_some() && !is_to_do(rest));
        match leading_number(rest.trim_start()) {
            _ if self.is_closed => Some("printed its plan between two checks".to_owned()),
            Some(number) if number != self.checks => Some(format!("check {} is numbered {number}", self.checks)),
            _ => None,
        }
    }

    /// Why the program fails, now that it has ended.
    pub fn failure(self) -> Option<String> {
        let Self { checks, failed, .. } = self;
        self.breach.or(match self.planned {
            Some(planned) if planned != checks => Some(format!("broke its plan: {planned} planned, {checks} run")),
            _ if failed > 0 => Some(format!("{failed} of {checks} checks failed")),
            None => Some("printed no plan".to_owned()),
            Some(_) => None,
        })
    }
}

fn leading_number(text: &str) -> Option<usize> {
    text.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()
}

/// A check that is marked `# TODO` is expected to fail. A backslash makes a `#` plain text.
fn is_to_do(description: &str) -> bool {
    let unescaped = description.replace(r"\\", "").replace(r"\#", "");
    let word =
        unescaped.split_once('#').and_then(|(_, it)| it.trim_start().split(|c: char| !c.is_alphanumeric()).next());
    word.is_some_and(|word| word.eq_ignore_ascii_case("todo"))
}
