#!/usr/bin/env python3
"""Print the figures that `make bench` measured as Markdown tables, and draw the build times as a chart."""

import argparse
import json
from pathlib import Path
from xml.sax.saxutils import escape

# Seconds, or in the row "size" bytes, by row and then by tool.
Figures = dict[str, dict[str, float]]

TABLES = {
    "dev": "Development build",
    "release": "Release build",
    "collections": "Collections, development",
    "collections-release": "Collections, release",
    "chain": "A chain of 300 imports",
    "huge": "One huge module among 50",
    "small": "Ten modules",
    "programs": "Running the program",
}
PANELS = [
    ("dev", "cold", "From nothing"),
    ("release", "cold", "From nothing, release"),
    ("dev", "body", "One constant edited"),
    ("release", "body", "One constant edited, release"),
    ("dev", "grow", "Twenty lines added to a function"),
    ("dev", "comment", "A comment in the module that all import"),
    ("dev", "export", "A new export in the module that all import"),
    ("dev", "no-op", "Nothing changed"),
]
WIDTH, ROW, MARGIN, NAME_WIDTH, LONGEST_BAR = 420, 20, 16, 84, 240
STYLE = "text{font:13px sans-serif;fill:#24292f}.title{font-weight:bold}.peer{fill:#afb8c1}.pyxc{fill:#0969da}"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.3g} MB"


def has_work(scenario: str, tool: str) -> bool:
    """A watcher is not run when nothing changed, so it has no time to show."""
    return not (scenario == "no-op" and tool.endswith("-watch"))


def table(title: str, figures: Figures) -> str:
    tools = list(next(iter(figures.values())))
    rows = [[title, *tools], ["---", *("--:" for _ in tools)]]
    for row, times in figures.items():
        show = megabytes if row == "size" else duration
        rows.append([row, *(show(times[tool]) if has_work(row, tool) else "" for tool in tools)])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def panel(title: str, times: dict[str, float]) -> list[str]:
    """Bars on a linear scale of the panel's own, quickest first."""
    shapes = [f'<text class="title" y="14">{escape(title)}</text>']
    for row, (tool, seconds) in enumerate(sorted(times.items(), key=lambda item: item[1]), 1):
        y, length = row * ROW + 4, max(1, round(LONGEST_BAR * seconds / max(times.values())))
        kind = "pyxc" if tool.startswith("pyxc") else "peer"
        shapes += [
            f'<text y="{y + 12}">{escape(tool)}</text>',
            f'<rect class="{kind}" x="{NAME_WIDTH}" y="{y}" width="{length}" height="{ROW - 5}"/>',
            f'<text x="{NAME_WIDTH + length + 6}" y="{y + 12}">{duration(seconds)}</text>',
        ]
    return shapes


def chart(results: dict[str, Figures]) -> str:
    shapes, top = [], MARGIN
    for pair in zip(PANELS[::2], PANELS[1::2], strict=True):
        rows = 0
        for column, (profile, scenario, title) in enumerate(pair):
            times = {tool: time for tool, time in results[profile][scenario].items() if has_work(scenario, tool)}
            shapes += [f'<g transform="translate({MARGIN + column * WIDTH} {top})">', *panel(title, times), "</g>"]
            rows = max(rows, len(times))
        top += (rows + 2) * ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {top}" width="{2 * WIDTH}" role="img">',
            "<title>Build times of pyxc and its peers; shorter is better</title>",
            f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the JSON files that bench/run writes")
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    args = parser.parse_args()
    results = {name: json.loads((args.folder / f"{name}.json").read_text()) for name in TABLES}
    print("\n".join(table(title, results[name]) for name, title in TABLES.items()), end="")
    if args.chart:
        args.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
