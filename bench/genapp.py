#!/usr/bin/env python3
"""Write one large program in pyxc and in Go whose modules use lists, dictionaries and sets, as applications do.

It is laid out as genproject.py's is. Both print the same checksum.
"""

import argparse
import random
import textwrap
from collections.abc import Iterator
from pathlib import Path

from genproject import GROUP

Files = Iterator[tuple[str, list[str]]]

# Each pair is one function's body in pyxc and in Go. {a} and {b} are constants; {mix} is an imported function.
BODIES = [
    ("""var xs: List[int] = []
for k in range({b}):
    xs.append((h + k * {a}) % 997)
xs.sort()
var total = 0
for x in xs:
    if x % 2 == 0:
        total += x
return {mix}(total, xs[len(xs) - 1])""", """xs := []int{{}}
for k := 0; k < {b}; k++ {{ xs = append(xs, (h+k*{a})%997) }}
slices.Sort(xs)
total := 0
for _, x := range xs {{ if x%2 == 0 {{ total += x }} }}
return {mix}(total, xs[len(xs)-1])"""),
    ("""var counts: Dict[int, int] = {{}}
for k in range({b}):
    var key = (h + k * k * {a}) % 7
    counts[key] = counts.get(key, 0) + 1
var best = 0
for key in counts:
    if counts[key] * key > best:
        best = counts[key] * key
return {mix}(best, len(counts))""", """counts := map[int]int{{}}
for k := 0; k < {b}; k++ {{ counts[(h+k*k*{a})%7]++ }}
best := 0
for key, n := range counts {{ if n*key > best {{ best = n * key }} }}
return {mix}(best, len(counts))"""),
    ("""var items: List[Item{i}] = []
var seen: Set[int] = {{}}
for k in range({b}):
    var id = (h + k * {a}) % 11
    if id not in seen:
        seen.add(id)
        items.append(Item{i}(id, k))
items[0].weight += {a}
return {mix}(items[0].weight, items[len(items) - 1].id)""", """items := []Item{{}}
seen := map[int]bool{{}}
for k := 0; k < {b}; k++ {{
    id := (h + k*{a}) % 11
    if !seen[id] {{ seen[id] = true; items = append(items, Item{{id, k}}) }}
}}
items[0].weight += {a}
return {mix}(items[0].weight, items[len(items)-1].id)"""),
    ("""var byId: Dict[int, Item{i}] = {{}}
for k in range({b}):
    byId[(h + k) % 13] = Item{i}(k, {a})
var total = 0
for item in byId.values():
    total += item.id + item.weight
return {mix}(total, len(byId))""", """byId := map[int]Item{{}}
for k := 0; k < {b}; k++ {{ byId[(h+k)%13] = Item{{k, {a}}} }}
total := 0
for _, item := range byId {{ total += item.id + item.weight }}
return {mix}(total, len(byId))"""),
]


def dotted(i: int) -> str:
    return f"pkg{i // GROUP}.m{i}"


def module(i: int, functions: int, rng: random.Random) -> Files:
    imports = sorted({0, *(rng.randrange(i) for _ in range(4))}) if i else []
    pyxc = [
        *(f"import {dotted(d)}" for d in imports),
        f"export struct Item{i}:\n    id: int\n    weight: int",
        f"export def mix{i}(x: int, y: int) -> int: return (x * {2 * i + 31} + y) % 999983",
    ]
    go = [
        *(f"var _ = m{d}.Mix" for d in imports),
        "type Item struct { id, weight int }",
        f"func Mix(x, y int) int {{ return (x*{2 * i + 31} + y) % 999983 }}",
    ]
    for j in range(functions):
        (ours, theirs), source = rng.choice(BODIES), rng.choice(imports or [0])
        values = {"i": i, "a": rng.randrange(3, 999), "b": rng.randrange(4, 12)}
        pyxc += [f"def step{j}(h: int) -> int:", textwrap.indent(ours.format(mix=f"mix{source}", **values), "    ")]
        go += [f"func step{j}(h int) int {{", theirs.format(mix=f"m{source}.Mix" if i else "Mix", **values), "}"]
    steps = [f"    h = (h + step{j}(h)) % 999983" for j in range(functions)]
    pyxc += [f"export def run{i}(seed: int) -> int:", "    var h = seed + 1000003", *steps, "    return h"]
    go += ["func Run(seed int) int {", "    h := seed + 1000003", *steps, "    return h", "}"]
    packages = [*(f"app/m{d}" for d in imports), *(["slices"] if any("slices." in text for text in go) else [])]
    yield f"pyxc/src/pkg{i // GROUP}/m{i}.pyxc", pyxc
    yield f"go/m{i}/m{i}.go", [f"package m{i}", *(f'import "{name}"' for name in packages), *go]


def group(g: int, members: range) -> Files:
    pyxc = [f"import {dotted(i)}" for i in members]
    pyxc += [f"export def all{g}(h: int) -> int:", *(f"    h = run{i}(h)" for i in members), "    return h"]
    go = [f"package all{g}", *(f'import "app/m{i}"' for i in members)]
    go += ["func All(h int) int {", *(f"    h = m{i}.Run(h)" for i in members), "    return h", "}"]
    yield f"pyxc/src/pkg{g}/all.pyxc", pyxc
    yield f"go/all{g}/all.go", go


def files(modules: int, functions: int, seed: int) -> Files:
    rng, groups = random.Random(seed), range((modules + GROUP - 1) // GROUP)
    for i in range(modules):
        yield from module(i, functions, rng)
    for g in groups:
        yield from group(g, range(g * GROUP, min((g + 1) * GROUP, modules)))
    pyxc = [f"import pkg{g}.all" for g in groups]
    pyxc += ["def main():", "    var h = 1", *(f"    h = all{g}(h)" for g in groups), "    print(h)"]
    go = ["package main", *(f'import "app/all{g}"' for g in groups)]
    go += ["func main() {", "    h := 1", *(f"    h = all{g}.All(h)" for g in groups), "    println(h)", "}"]
    yield from [("pyxc/src/main.pyxc", pyxc), ("pyxc/pyxc.toml", ["[project]", 'name = "app"'])]
    yield from [("go/main.go", go), ("go/go.mod", ["module app", "go 1.23"])]


def write(folder: Path, modules: int, functions: int, seed: int) -> None:
    for name, lines in files(modules, functions, seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--modules", type=int, default=1000)
    parser.add_argument("--functions", type=int, default=12, help="per module; about 9 lines each")
    parser.add_argument("--seed", type=int, default=1)
    write(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
