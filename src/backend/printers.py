"""Makes gdb show pyxc's values as `print` does. A program that is built with `-g` carries this file.

To add a type, write a function that gives its text, and list it in `BY_NAME`.
"""

import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Optional

import gdb

Show = Callable[[gdb.Value], str]
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def limit() -> Optional[int]:
    return gdb.parameter("print elements") or None


def joined(texts: Iterable[str]) -> str:
    """As many as `set print elements` allows."""
    rest = iter(texts)
    shown = list(itertools.islice(rest, limit()))
    return ", ".join(shown + ["..." for _ in itertools.islice(rest, 1)])


def show_text(value: gdb.Value) -> str:
    text = value.string("utf-8", "backslashreplace")
    quote = '"' if "'" in text and '"' not in text else "'"
    escapes = {**{chr(code): f"\\x{code:02x}" for code in [*range(32), 127]}, **ESCAPES, quote: "\\" + quote}
    shown = text[: limit()]
    return quote + shown.translate(str.maketrans(escapes)) + quote + ("" if shown == text else "...")


def show_float(value: gdb.Value) -> str:
    number = float(value)
    if value.type.sizeof == 4 and math.isfinite(number):
        # The fewest digits that give the same `float32`.
        rounded = (float(f"{number:.{digits}g}") for digits in range(1, 10))
        return repr(next(near for near in rounded if struct.pack("f", near) == struct.pack("f", number)))
    return repr(number)


def show_enum(value: gdb.Value) -> str:
    members = (f"{value.type.name}.{field.name}" for field in value.type.fields() if field.enumval == int(value))
    return next(members, f"{value.type.name}({int(value)})")


def show_item(value: gdb.Value) -> str:
    """What stands inside a collection. gdb itself shows what `print` cannot."""
    code = value.type.code
    if code == gdb.TYPE_CODE_BOOL:
        return str(bool(value))
    if code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        return str(int(value))
    if code == gdb.TYPE_CODE_FLT:
        return show_float(value)
    if code == gdb.TYPE_CODE_PTR:
        if int(value) == 0:
            return "null"
        return show_text(value) if value.type.target().name == "int8" else hex(int(value))
    return str(value)


def entries(table: gdb.Value) -> Iterator[gdb.Value]:
    for at in range(int(table["first"]), int(table["used"])):
        if not int(table["removed"][at // 64]) >> at % 64 & 1:
            yield table["entries"][at]


def show_list(buffer: gdb.Value) -> str:
    return "[" + joined(show_item(buffer["items"][at]) for at in range(int(buffer["count"]))) + "]"


def show_dict(table: gdb.Value) -> str:
    return "{" + joined(f"{show_item(entry['key'])}: {show_item(entry['value'])}" for entry in entries(table)) + "}"


def show_set(table: gdb.Value) -> str:
    items = joined(show_item(entry["key"]) for entry in entries(table))
    return "{" + items + "}" if items else "set()"


def collection(show: Show) -> Show:
    """For a type that is one pointer to its storage."""

    def show_collection(value: gdb.Value) -> str:
        storage = value["storage"]
        if int(storage) == 0:
            return "<never made, or freed>"
        if not 0 <= int(storage["count"]) <= int(storage["capacity"]):
            return "<not valid>"
        return show(storage.dereference())

    return show_collection


# By how a type's name starts, and that of its first field's type, since C or a program may have a `List` of its own.
BY_NAME: dict[tuple[str, str], Show] = {
    ("List", "Buffer"): collection(show_list),
    ("Dict", "Table"): collection(show_dict),
    ("Set", "Table"): collection(show_set),
}


class Printer:
    def __init__(self, show: Show, value: gdb.Value) -> None:
        self._show, self._value = show, value

    def to_string(self) -> str:
        try:
            return self._show(self._value)
        except gdb.MemoryError:
            # As a variable is before its declaration has run.
            return "<not valid>"


def find_printer(value: gdb.Value) -> Optional[Printer]:
    ty, show = value.type, None
    if ty.code == gdb.TYPE_CODE_ENUM and is_pyxc_enum(ty):
        show = show_enum
    elif ty.code == gdb.TYPE_CODE_STRUCT and ty.name and ty.fields():
        show = BY_NAME.get((stem(ty), stem(ty.fields()[0].type)))
    return Printer(show, value) if show and not value.is_optimized_out else None


def stem(ty: gdb.Type) -> str:
    """The name of a type or of what it points at, without its arguments."""
    return ((ty.target() if ty.code == gdb.TYPE_CODE_PTR else ty).name or "").partition("[")[0]


def is_pyxc_enum(ty: gdb.Type) -> bool:
    try:
        return ty.target().name == "int32"
    except RuntimeError:
        return False


gdb.current_objfile().pretty_printers.append(find_printer)
