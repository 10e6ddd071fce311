//! A build's timeline as a page that needs no other file, and as a Chrome trace.

use std::collections::BTreeMap;
use std::time::Duration;

use html_escape::encode_quoted_attribute as escape;
use serde_json::json;

use crate::engine::Outcome;
use crate::engine::timeline::{Interval, Phase};

const SLOWEST_SHOWN: usize = 15;
const MODULE_PHASES: [Phase; 3] = [Phase::Check, Phase::Lower, Phase::Compile];

/// Also its class in the style sheet.
fn name(phase: Phase) -> &'static str {
    match phase {
        Phase::Discover => "parse",
        Phase::C => "C",
        Phase::Check => "check",
        Phase::Lower => "lower",
        Phase::Compile => "compile",
        Phase::Link => "link",
    }
}

fn length(interval: &Interval) -> Duration {
    interval.end - interval.start
}

fn readable(time: Duration) -> String {
    format!("{time:.2?}")
}

fn percent(part: Duration, whole: Duration) -> f64 {
    100.0 * part.div_duration_f64(whole.max(Duration::from_nanos(1)))
}

fn by_worker(timeline: &[Interval]) -> BTreeMap<usize, Vec<&Interval>> {
    let mut lanes = BTreeMap::<_, Vec<_>>::new();
    timeline.iter().for_each(|interval| lanes.entry(interval.worker).or_default().push(interval));
    // A worker that waits inside one step takes up others, which are drawn over it.
    lanes.values_mut().for_each(|lane| lane.sort_by_key(|interval| interval.start));
    lanes
}

/// For `chrome://tracing` and Perfetto.
pub fn trace(timeline: &[Interval]) -> String {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
    let events = by_worker(timeline).into_iter().flat_map(|(worker, lane)| {
        let arguments = json!({"name": format!("worker {worker}")});
        let title = json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": worker, "args": arguments});
        let step = move |it: &Interval| {
            let (start, length) = (microseconds(it.start), microseconds(length(it)));
            json!({"name": it.subject, "cat": name(it.phase), "ph": "X", "ts": start, "dur": length, "pid": 1, "tid": worker})
        };
        std::iter::once(title).chain(lane.into_iter().map(step))
    });
    json!({"traceEvents": Vec::from_iter(events), "displayTimeUnit": "ms"}).to_string()
}

pub fn page(title: &str, outcome: &Outcome) -> String {
    let Outcome { timeline, elapsed, work, .. } = outcome;
    format!(
        include_str!("timings.html"),
        title = escape(title),
        style = include_str!("timings.css"),
        result = if outcome.is_ok() { "Finished in" } else { "Failed after" },
        elapsed = readable(*elapsed),
        modules = work.modules,
        checked = work.checked,
        compiled = work.compiled,
        axis = axis(*elapsed),
        lanes = String::from_iter(by_worker(timeline).iter().map(|(&worker, steps)| lane(worker, steps, *elapsed))),
        phases = phases(timeline),
        slowest = slowest(timeline),
    )
}

/// At most ten marks, at round times.
fn axis(whole: Duration) -> String {
    let steps = (4..12).flat_map(|power| [1, 2, 5].map(|digit| Duration::from_micros(digit * 10u64.pow(power) / 100)));
    let step = steps.into_iter().find(|&step| step * 10 >= whole).unwrap_or(whole);
    let marks = (1..).map(|count| step * count).take_while(|&time| percent(time, whole) < 96.0);
    marks.map(|time| format!("<span style=\"left:{:.2}%\">{time:?}</span>", percent(time, whole))).collect()
}

fn lane(worker: usize, steps: &[&Interval], whole: Duration) -> String {
    let step = |it: &&Interval| {
        let (phase, subject, time) = (name(it.phase), escape(&it.subject), readable(length(it)));
        let place = format!("left:{:.4}%;width:{:.4}%", percent(it.start, whole), percent(length(it), whole));
        format!("<div class=\"{phase}\" style=\"{place}\" title=\"{phase} {subject}: {time}\"><b>{subject}</b></div>\n")
    };
    format!("<h3>worker {worker}</h3><div class=\"lane\">\n{}</div>\n", String::from_iter(steps.iter().map(step)))
}

fn bar(phase: Phase, time: Duration, longest: Duration) -> String {
    format!("<i class=\"{}\" style=\"width:{:.2}%\"></i>", name(phase), percent(time, longest))
}

fn phases(timeline: &[Interval]) -> String {
    let mut totals = BTreeMap::<_, Duration>::new();
    timeline.iter().for_each(|interval| *totals.entry(interval.phase).or_default() += length(interval));
    let (sum, longest) = (totals.values().sum(), totals.values().copied().max().unwrap_or_default());
    let row = |(&phase, &time)| {
        let (share, bar) = (percent(time, sum), bar(phase, time, longest));
        format!("<tr><th>{}<td>{}<td>{share:.0}%<td>{bar}\n", name(phase), readable(time))
    };
    totals.iter().map(row).collect()
}

fn slowest(timeline: &[Interval]) -> String {
    let mut times = BTreeMap::<&str, [Duration; MODULE_PHASES.len()]>::new();
    for interval in timeline {
        if let Some(column) = MODULE_PHASES.iter().position(|&phase| phase == interval.phase) {
            times.entry(&interval.subject).or_default()[column] += length(interval);
        }
    }
    let mut modules: Vec<_> = times.into_iter().map(|(name, parts)| (parts.iter().sum(), name, parts)).collect();
    modules.sort_by_key(|&(total, ..)| std::cmp::Reverse(total));
    let Some(&(longest, ..)) = modules.first() else { return "<tr><th>No module was built again.".to_owned() };
    let row = |(total, name, parts): (Duration, &str, [Duration; _])| {
        let bars: String =
            MODULE_PHASES.into_iter().zip(parts).map(|(phase, time)| bar(phase, time, longest)).collect();
        format!("<tr><th>{}<td>{}<td>{bars}\n", escape(name), readable(total))
    };
    modules.into_iter().take(SLOWEST_SHOWN).map(row).collect()
}
