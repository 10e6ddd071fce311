"""Makes gdb show pyxc's values as `print` does. A program that is built with `-g` carries this file.

To add a type, write a function that gives its text, and list it in `BY_NAME`.
"""

# gdb may embed a Python that is older than `X | None`.
from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator

import gdb

Show = Callable[[gdb.Value], str]
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# The first member of every object, and of nothing else.
COUNT = "__handles__"
OR_NONE = " | None"


def limit() -> int | None:
    return gdb.parameter("print elements") or None


def joined(texts: Iterable[str]) -> str:
    """As many as `set print elements` allows."""
    rest = iter(texts)
    shown = list(itertools.islice(rest, limit()))
    return ", ".join(shown + ["..." for _ in itertools.islice(rest, 1)])


def within(number: gdb.Value, most: int) -> int:
    if not 0 <= int(number) <= most:
        raise gdb.MemoryError
    return int(number)


def escaped(character: str) -> str:
    code = ord(character)
    if character in ESCAPES or character.isprintable():
        return ESCAPES.get(character, character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def quoted(text: str) -> str:
    quote = '"' if "'" in text and '"' not in text else "'"
    shown = text[: limit()]
    return quote + "".join(map(escaped, shown)).replace(quote, "\\" + quote) + quote + ("" if shown == text else "...")


def show_str(handle: gdb.Value) -> str:
    text = handle["text"]
    # Enough for one character more than is shown.
    size = min(within(text["size"], 1 << 40), 4 * (limit() or 1 << 40) + 4)
    data = gdb.selected_inferior().read_memory(int(text["first"].address), size)
    return quoted(bytes(data).decode("utf-8", "surrogateescape"))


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
    if code == gdb.TYPE_CODE_PTR and not is_handle(value.type):
        if int(value) == 0:
            return "null"
        return (
            quoted(value.string("utf-8", "surrogateescape")) if value.type.target().name == "int8" else hex(int(value))
        )
    return str(value)


def entries(handle: gdb.Value) -> Iterator[gdb.Value]:
    table = handle["storage"]
    for at in range(int(table["first"]), within(table["used"], int(table["capacity"]))):
        if not int(table["removed"][at // 64]) >> at % 64 & 1:
            yield table["entries"][at]


def show_list(handle: gdb.Value) -> str:
    size = within(handle["size"], int(handle["capacity"]))
    return "[" + joined(show_item(handle["items"][at]) for at in range(size)) + "]"


def show_dict(handle: gdb.Value) -> str:
    return "{" + joined(f"{show_item(entry['key'])}: {show_item(entry['value'])}" for entry in entries(handle)) + "}"


def show_set(handle: gdb.Value) -> str:
    items = joined(show_item(entry["key"]) for entry in entries(handle))
    return "{" + items + "}" if items else "set()"


def collection(show: Show) -> Show:
    return lambda handle: "<freed>" if handle["is_freed"] else show(handle)


def show_weak(handle: gdb.Value) -> str:
    target = handle["target"]
    is_alive = int(target) != 0 and 0 < int(target["count"]) < 1 << 30
    return f"Weak({hex(int(target)) if is_alive else None})"


def show_object(handle: gdb.Value) -> str:
    fields = handle.type.target().fields()[1:]
    return f"{stem(handle.type)}({joined(f'{field.name}={show_item(handle[field.name])}' for field in fields)})"


def show_optional(value: gdb.Value) -> str:
    return show_item(value["value"]) if value["is_present"] else "None"


# By how a class's name starts, and its first field, since a program may have a `List` of its own.
BY_NAME: dict[tuple[str, str], Show] = {
    ("str", "text"): show_str,
    ("List", "items"): collection(show_list),
    ("Dict", "storage"): collection(show_dict),
    ("Set", "storage"): collection(show_set),
    ("Weak", "target"): show_weak,
}


class Walk:
    """Objects may form cycles, long chains and webs with very many paths, so only so much of them is shown."""

    DEEPEST = 20

    def __init__(self) -> None:
        self.path: list[int] = []
        self.objects_shown = 0

    def show(self, handle: gdb.Value) -> str:
        target = handle.type.target()
        name = stem(handle.type)
        if int(handle) == 0:
            return "None" if target.name.endswith(OR_NONE) else "''" if name == "str" else "<never made>"
        first = next((field.name for field in target.fields()[1:]), "")
        show = BY_NAME.get((name, first), show_object)
        self.objects_shown = (self.objects_shown if self.path else 0) + (show is show_object)
        is_too_much = len(self.path) > self.DEEPEST or self.objects_shown > (limit() or math.inf)
        if show is not show_str and (int(handle) in self.path or is_too_much):
            return "..."
        self.path.append(int(handle))
        try:
            return show(handle)
        except gdb.error:
            # A class of the program's own has the name of one of the library's, or the memory is not valid.
            return show_object(handle) if int(handle[COUNT]) > 0 else "<not valid>"
        finally:
            self.path.pop()


WALK = Walk()


class Printer:
    def __init__(self, show: Show, value: gdb.Value) -> None:
        self._show, self._value = show, value

    def to_string(self) -> str:
        try:
            return self._show(self._value)
        except gdb.MemoryError:
            # As a variable is before its declaration has run.
            return "<not valid>"


def find_printer(value: gdb.Value) -> Printer | None:
    ty, show = value.type, None
    if ty.code == gdb.TYPE_CODE_ENUM and is_pyxc_enum(ty):
        show = show_enum
    elif is_handle(ty):
        show = WALK.show
    elif ty.code == gdb.TYPE_CODE_STRUCT and (ty.name or "").endswith(OR_NONE) and not has_count(ty):
        show = show_optional
    return Printer(show, value) if show and not value.is_optimized_out else None


def has_count(ty: gdb.Type) -> bool:
    return ty.code == gdb.TYPE_CODE_STRUCT and COUNT in ty


def is_handle(ty: gdb.Type) -> bool:
    return ty.code == gdb.TYPE_CODE_PTR and has_count(ty.target())


def stem(handle: gdb.Type) -> str:
    """The name of a class, without its arguments."""
    return handle.target().name.removesuffix(OR_NONE).partition("[")[0]


def is_pyxc_enum(ty: gdb.Type) -> bool:
    try:
        return ty.target().name == "int32"
    except RuntimeError:
        return False


gdb.current_objfile().pretty_printers.append(find_printer)
