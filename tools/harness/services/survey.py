"""What a sound image holds and its start uses, by real paths: the things that a sabotage can harm."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from harness.services.image import Image
from harness.services.real_start import Trace
from harness.services.recipes import Recipe

_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")
_LIBRARY = re.compile(r"lib[^/]+\.so(\.[\d.]+)?")
_EXTENSION = re.compile(r".+\.(abi3|cpython-[\w-]+)\.so")
_ELF_INTERPRETER = "/lib64/ld-linux-x86-64.so.2"


class Survey:
    def __init__(self, recipe: Recipe, image: Image, trace: Trace) -> None:
        self.image = image
        self._root = image.root()
        self._own_texts = {text.encode() for text in recipe.files.values() if text}
        self.used = self._files(_BYTECODE.sub(r"\1.py", path) for path in trace.opened)
        # The kernel opens the programs that `#!` lines name, so the trace lacks them.
        scripts = [path for path in self._files(trace.executed) if self.is_script(path)]
        self._run = [*trace.executed, *(self.read(path)[2:].split()[0].decode() for path in scripts)]
        self.programs = self._files(self._run)

    def read(self, path: PurePosixPath) -> bytes:
        return self._outside(path).read_bytes()

    def is_script(self, path: PurePosixPath) -> bool:
        with self._outside(path).open("rb") as file:
            return file.read(2) == b"#!"

    def resolve(self, name: str) -> tuple[PurePosixPath, list[PurePosixPath]]:
        """The real path within the image, and the links that the file itself is reached by."""
        path = PurePosixPath(self.image.working_folder, name)
        if path == path.parent:
            return path, []
        folder = self.resolve(str(path.parent))[0]
        path = folder.parent if path.name == ".." else folder / path.name
        if not self._outside(path).is_symlink():
            return path, []
        real, links = self.resolve(str(folder / self._outside(path).readlink()))
        return real, [path, *links]

    @property
    def links_to_programs(self) -> list[PurePosixPath]:
        return sorted({link for name in self._run for link in self.resolve(name)[1]})

    @property
    def elf_interpreter(self) -> list[PurePosixPath]:
        return self._files([_ELF_INTERPRETER])

    @cached_property
    def own_modules(self) -> list[PurePosixPath]:
        return [path for path in self.used if path.suffix == ".py" and self.read(path) in self._own_texts]

    @property
    def extensions(self) -> list[PurePosixPath]:
        return [path for path in self.used if _EXTENSION.fullmatch(path.name)]

    @property
    def libraries(self) -> list[PurePosixPath]:
        return [path for path in self.used if _LIBRARY.fullmatch(path.name)]

    @property
    def idle_libraries(self) -> list[PurePosixPath]:
        """Those that lie beside a used one."""
        folders = {path.parent for path in self.libraries}
        beside = [folder / each.name for folder in folders for each in self._outside(folder).iterdir()]
        found = self._files(str(path) for path in beside if _LIBRARY.fullmatch(path.name))
        return sorted(set(found) - set(self.used))

    @cached_property
    def distributions(self) -> dict[PurePosixPath, Path]:
        """The .dist-info folders beside used code, each with its place on this machine."""
        folders = sorted({folder for path in self.used if path.suffix == ".py" for folder in path.parents})
        return {
            folder / record.parent.name: record.parent
            for folder in folders
            for record in sorted(self._outside(folder).glob("*.dist-info/RECORD"))
        }

    @cached_property
    def users_folders(self) -> list[PurePosixPath]:
        """The topmost folders of any user but root."""
        found = []
        for name, folders, _ in os.walk(self._root):
            if Path(name).stat().st_uid != 0:
                found.append(PurePosixPath("/", Path(name).relative_to(self._root)))
                folders.clear()
        return sorted(
            path for path in found if not path.is_relative_to("/var/cache") and "apt" not in path.parts
        )

    def _outside(self, path: PurePosixPath) -> Path:
        return self._root / path.relative_to("/")

    def _files(self, names: Iterable[str]) -> list[PurePosixPath]:
        return sorted({path for name in names if self._outside(path := self.resolve(name)[0]).is_file()})
