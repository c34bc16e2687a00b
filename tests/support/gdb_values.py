"""Run inside gdb: prints each frame's variables as JSON, as plain numbers, strings and lists."""
import json

import gdb

OPTIMIZED_OUT = "<optimized out>"


def is_char(kind):
    return kind.strip_typedefs().unqualified().name == "char"


def members(value):
    for field in value.type.strip_typedefs().fields():
        if field.name:
            yield field.name, plain(value[field], nested=True)
        else:
            yield from members(value[field])


def pointer(value, kind):
    try:
        if is_char(kind.target()):
            return value.string("latin-1")
    except gdb.MemoryError:
        pass
    return int(value)


def plain(value, nested=False):
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        found = {} if nested else dict(members(value))
        return OPTIMIZED_OUT if set(map(str, found.values())) == {OPTIMIZED_OUT} else found
    if value.is_optimized_out:
        return OPTIMIZED_OUT
    if kind.code == gdb.TYPE_CODE_ARRAY:
        items = [plain(value[i], nested) for i in range(min(kind.range()[1] + 1, 16))]
        return "".join(items).split("\0")[0] if is_char(kind.target()) else items
    if kind.code == gdb.TYPE_CODE_PTR:
        return pointer(value, kind)
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value)
    if kind.code == gdb.TYPE_CODE_ENUM:
        text = str(value).strip("()")
        return int(text) if text.isdigit() else text
    return chr(int(value) % 256) if is_char(kind) else int(value)


def variables(frame):
    block = frame.block()
    while True:
        for symbol in block:
            is_constant = symbol.addr_class == gdb.SYMBOL_LOC_CONST
            if symbol.is_argument or symbol.is_variable or is_constant:
                try:
                    yield symbol.name, plain(symbol.value(frame))
                except gdb.error:
                    yield symbol.name, OPTIMIZED_OUT
        if block.function:
            return
        block = block.superblock


def frames():
    frame = gdb.newest_frame()
    while frame and frame.name() != "main":
        yield frame.name(), dict(variables(frame))
        frame = frame.older()


print("VALUES", json.dumps(dict(frames())))
