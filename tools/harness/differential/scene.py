"""What is put in front of a loader: some files, an environment, and the one file to open or start."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.differential.builder import Elf

MAIN = "/app/main"  # The file that is opened, or started if it is a program.
SYSTEM = "{system}"  # In a path: the loader's own default folder for libraries.


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class HardLink:
    target: str


@dataclass(frozen=True)
class Folder:
    pass


@dataclass(frozen=True)
class Absent:
    pass


Entry = Elf | bytes | Symlink | HardLink | Folder | Absent


@dataclass(frozen=True)
class Scene:
    files: Mapping[str, Entry]
    subject: str = MAIN
    env: Mapping[str, str] = field(default_factory=dict)
    cpu: str | None = None  # A name that both hostfit and `loaders.QEMU_CPUS` know, or "host".
    page_size: int | None = None
    registered: str | None = None  # Folders for ld.so.conf and ldconfig, or for musl's path file.
    cache_format: str | None = None
    afterwards: Mapping[str, Entry] = field(default_factory=dict)  # Changes once the folders are registered.

    @property
    def starts_program(self) -> bool:
        entry = self.files[self.subject]
        if isinstance(entry, Symlink):
            entry = self.files[posixpath.normpath(f"{self.subject}/../{entry.target}")]
        return isinstance(entry, Elf) and entry.program
