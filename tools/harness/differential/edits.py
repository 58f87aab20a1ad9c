"""Changes to a linked file that no linker would make. All but `poke` take 64-bit little-endian ELF."""

import struct
from collections.abc import Callable, Iterator

Edit = Callable[[bytearray], None]

EI_CLASS, EI_DATA, EI_VERSION, EI_OSABI, EI_ABIVERSION, EI_PAD = range(4, 10)
E_TYPE, E_MACHINE, E_VERSION, E_PHOFF, E_SHOFF, E_PHENTSIZE, E_PHNUM, E_SHNUM = 16, 18, 20, 32, 40, 54, 56, 60
PT_NULL, PT_LOAD, PT_DYNAMIC, PT_TLS, PT_GNU_STACK = 0, 1, 2, 7, 0x6474E551
DT_NEEDED, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RPATH, DT_DEBUG, DT_JMPREL, DT_RUNPATH = (
    1,
    5,
    6,
    7,
    15,
    21,
    23,
    29,
)
DT_GNU_HASH, DT_AUDIT, DT_VERSYM, DT_VERNEED = 0x6FFFFEF5, 0x6FFFFEFC, 0x6FFFFFF0, 0x6FFFFFFE

_PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
_SEGMENT_FIELDS = ("type", "flags", "offset", "vaddr", "paddr", "filesz", "memsz", "align")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_FIELDS = ("name", "info", "other", "shndx", "value", "size")


def together(*steps: Edit) -> Edit:
    def edit(image: bytearray) -> None:
        for step in steps:
            step(image)

    return edit


def poke(offset: int, value: int, size: int = 1) -> Edit:
    return lambda image: _write(image, offset, size, value)


def truncate(size: int) -> Edit:
    def edit(image: bytearray) -> None:
        del image[size:]

    return edit


drop_section_headers = together(poke(E_SHOFF, 0, 8), poke(E_SHNUM, 0, 4))


def segments(kind: int, which: slice = slice(None), /, **values: int) -> Edit:
    """Sets fields of the program headers of one type."""

    def edit(image: bytearray) -> None:
        for position, fields in _segments(image, kind)[which]:
            _PROGRAM_HEADER.pack_into(image, position, *(fields | values).values())

    return edit


def shift_last_segment(distance: int) -> Edit:
    """Moves the file offset of the last PT_LOAD, and leaves its address."""

    def edit(image: bytearray) -> None:
        offset = _segments(image, PT_LOAD)[-1][1]["offset"]
        segments(PT_LOAD, slice(-1, None), offset=offset + distance)(image)

    return edit


def retag(old: int, new: int) -> Edit:
    """Changes the tag of the first dynamic entry that has it. DT_DEBUG is as good as removing the entry."""
    return lambda image: _write(image, _dynamic_entry(image, old), 8, new)


def dynamic_value(tag: int, value: int) -> Edit:
    return lambda image: _write(image, _dynamic_entry(image, tag) + 8, 8, value)


def relocation_type(table: int, kind: int, index: int = 0) -> Edit:
    """Sets the type of an entry of DT_RELA or DT_JMPREL."""
    return lambda image: _write(image, _table(image, table) + 24 * index + 8, 4, kind)


def version_need(*, weak: bool = False, wrong_hash: bool = False) -> Edit:
    """Changes the first version that the file needs."""

    def edit(image: bytearray) -> None:
        need = _table(image, DT_VERNEED)
        version = need + _read(image, need + 8, 4)
        _write(image, version, 4, _read(image, version, 4) + wrong_hash)
        _write(image, version + 4, 2, 2 * weak)

    return edit


def symbol(name: str, /, **values: int) -> Edit:
    """Sets fields of a dynamic symbol."""

    def edit(image: bytearray) -> None:
        strings = _table(image, DT_STRTAB)
        for position in range(_table(image, DT_SYMTAB), strings, _SYMBOL.size):
            fields = dict(zip(_SYMBOL_FIELDS, _SYMBOL.unpack_from(image, position), strict=True))
            if image.startswith(name.encode() + b"\0", strings + fields["name"]):
                _SYMBOL.pack_into(image, position, *(fields | values).values())
                return
        raise ValueError(f"no symbol is called {name}")

    return edit


def clear_bloom_filter(image: bytearray) -> None:
    """Makes DT_GNU_HASH deny every symbol, while the symbol table still lists them."""
    table = _table(image, DT_GNU_HASH)
    _write(image, table + 16, 8 * _read(image, table + 8, 4), 0)


def _read(image: bytearray, offset: int, size: int) -> int:
    return int.from_bytes(image[offset : offset + size], "little")


def _write(image: bytearray, offset: int, size: int, value: int) -> None:
    image[offset : offset + size] = value.to_bytes(size, "little")


def _all_segments(image: bytearray) -> Iterator[tuple[int, dict[str, int]]]:
    for index in range(_read(image, E_PHNUM, 2)):
        position = _read(image, E_PHOFF, 8) + index * _PROGRAM_HEADER.size
        yield position, dict(zip(_SEGMENT_FIELDS, _PROGRAM_HEADER.unpack_from(image, position), strict=True))


def _segments(image: bytearray, kind: int) -> list[tuple[int, dict[str, int]]]:
    found = [(position, fields) for position, fields in _all_segments(image) if fields["type"] == kind]
    if not found:
        raise ValueError(f"no segment has the type {kind:#x}")
    return found


def _dynamic_entry(image: bytearray, tag: int) -> int:
    _, dynamic = _segments(image, PT_DYNAMIC)[0]
    for position in range(dynamic["offset"], dynamic["offset"] + dynamic["filesz"], 16):
        if _read(image, position, 8) == tag:
            return position
    raise ValueError(f"no dynamic entry has the tag {tag:#x}")


def _table(image: bytearray, tag: int) -> int:
    """The file offset of a dynamic table. ld puts them all in the first segment."""
    return _read(image, _dynamic_entry(image, tag) + 8, 8) - _segments(image, PT_LOAD)[0][1]["vaddr"]
