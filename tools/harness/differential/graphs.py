"""Random graphs of libraries. A seed always gives the same graph.

A graph starts as a sound design: libraries that need each other and use what the others offer. Each file is
then a copy of a design that may have drifted from it. Rival copies drift apart, so a wrong choice among them
shows in the verdict or in the error line.
"""

import random
from dataclasses import dataclass, field, replace

from harness.differential import edits
from harness.differential.architectures import FOREIGN
from harness.differential.builder import Elf
from harness.differential.scene import MAIN, SYSTEM, Entry, Folder, Scene, Symlink

_FOLDERS = ("/app", "/app/lib", "/opt/one", "/opt/two", SYSTEM)
_SEARCHED = ("/app", "/app/lib", "/opt/one", "/opt/two")
_DRIFTS = ("search", "candidate", "version", "symbol", "soname", "tls")
_BAD_CANDIDATES: tuple[Entry, ...] = (
    Elf(calls="puts", edit=edits.poke(edits.E_MACHINE, 183)),
    Elf(calls="puts", architecture=FOREIGN["aarch64"]),
    Elf(architecture=FOREIGN["i686"]),
    Elf(architecture=FOREIGN["s390x"]),
    Elf("libc.so.6", program=True, link="-pie", interpreter="/unused"),
    Elf(link="-z nodlopen"),
    Elf(link="-z execstack"),
    Symlink("nowhere"),
    Folder(),
    b"",
    b"INPUT(libother.so)\n" * 4,
)


@dataclass
class _Design:
    letter: str
    name: str
    versioned: bool
    needs: list["_Design"] = field(default_factory=list)

    def offers(self) -> list[str]:
        """Functions start with f and data with d. Each library's second version adds one of each."""
        first, second = (f"@@{self.letter.upper()}_{n}" if self.versioned else "" for n in (1, 2))
        return [
            f"{kind}{self.letter}{n}{version}" for kind in "fd" for n, version in ((1, first), (2, second))
        ]


def generate(seed: int) -> Scene:
    return _Generator(random.Random(seed)).scene()


class _Generator:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # Each graph drifts in a few ways only. Otherwise the earliest phase of loading would hide the rest.
        self.drifts = rng.sample(_DRIFTS, rng.choice((1, 1, 2, 3)))
        self.designs = [
            _Design(letter, f"lib{letter}.so{rng.choice(('', '.1'))}", self.chance(0.65))
            for letter in "pqrstuv"[: rng.randint(2, 7)]
        ]
        self.main = _Design("m", "libmain.so", versioned=False)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def drifted(self, way: str, probability: float) -> bool:
        return way in self.drifts and self.chance(probability)

    def scene(self) -> Scene:
        self.connect()
        files: dict[str, Entry] = {MAIN: self.main_file()}
        for design in self.designs:
            folders = self.rng.sample(_FOLDERS, self.rng.choice((1, 2, 2, 3)))
            if SYSTEM not in folders and not self.drifted("search", 0.6):
                folders[-1] = SYSTEM
            for folder in folders:
                files |= self.candidate(design, folder)
        env = {}
        if self.chance(0.35):
            env["LD_LIBRARY_PATH"] = ":".join(self.rng.sample(_SEARCHED, self.rng.randint(1, 2)))
        if self.chance(0.06):
            files["/opt/preload.so"] = self.copy(self.designs[-1], "/opt")
            env["LD_PRELOAD"] = "/opt/preload.so"
        registered = " ".join(self.rng.sample(_SEARCHED, 2)) if self.chance(0.2) else None
        return Scene(files, env=env, registered=registered)

    def connect(self) -> None:
        ordered = [self.main, *self.designs]
        cyclic = self.chance(0.3)
        for index, design in enumerate(self.designs, start=1):
            for parent in self.rng.sample(ordered[:index], min(index, self.rng.randint(1, 3))):
                parent.needs.append(design)
            if cyclic and index > 1 and self.chance(0.5):
                design.needs.append(self.rng.choice(ordered[1:index]))
        for design in ordered:
            self.rng.shuffle(design.needs)

    def main_file(self) -> Elf:
        elf = self.copy(self.main, "/app")
        if self.chance(0.8):
            return elf
        link = f"{elf.link} {self.rng.choice(('-pie', '-no-pie'))}".replace("-Bsymbolic", "")
        return replace(elf, needs=f"{elf.needs} libc.so.6", program=True, soname=None, link=link)

    def candidate(self, design: _Design, folder: str) -> dict[str, Entry]:
        path = f"{folder}/{design.name}"
        if self.drifted("candidate", 0.25):
            return {path: self.rng.choice(_BAD_CANDIDATES)}
        if self.chance(0.1):
            return {
                path: Symlink(f"real/{design.name}"),
                f"{folder}/real/{design.name}": self.copy(design, folder),
            }
        return {path: self.copy(design, folder)}

    def copy(self, design: _Design, folder: str) -> Elf:
        defines, versions = self.definitions(design)
        needs = [each for each in design.needs if not self.drifted("symbol", 0.1)]
        references = self.references(design, needs, defined={_name(each) for each in defines})
        options = {"-z now": 0.3, "--hash-style=sysv": 0.15, "-Bsymbolic": 0.05}
        claims_tls = self.drifted("tls", 0.6)
        variable = f"t{self.rng.choice(('', design.letter))}"
        return Elf(
            needs=" ".join(each.name for each in needs),
            soname=self.soname(design),
            rpath=self.search_path(folder) if self.chance(0.45) else None,
            runpath=self.search_path(folder) if self.chance(0.35) else None,
            defines=" ".join(each if _name(each)[0] == "f" else f"data:{each}" for each in defines),
            versions=" ".join(versions),
            calls=" ".join(each for each in references if _name(each)[0] == "f"),
            reads=" ".join(each for each in references if _name(each)[0] == "d"),
            tls=f"{variable}:{self.rng.randint(8, 1400)}:{self.rng.choice((1, 8, 64))}" if claims_tls else "",
            initial_exec=variable if claims_tls and self.chance(0.8) else "",
            link=" ".join(option for option, probability in options.items() if self.chance(probability)),
            edit=edits.drop_section_headers if self.chance(0.1) else None,
        )

    def soname(self, design: _Design) -> str | None:
        # Nothing may come to need the opened file: glibc 2.17 sorts such a cycle by uninitialised memory.
        if design is not self.main and self.drifted("soname", 0.3):
            return self.rng.choice([None, "libother.so", *(each.name for each in self.designs)])
        return design.name

    def search_path(self, origin: str) -> str:
        elements = []
        for folder in self.rng.sample((*_SEARCHED, "/nowhere"), self.rng.randint(1, 3)):
            up = "/.." * origin.count("/")
            spellings = [folder, folder, f"{folder}/", f"$ORIGIN{up}{folder}", "$ORIGIN", "${ORIGIN}/lib"]
            elements.append(self.rng.choice(spellings))
        return ":".join(dict.fromkeys(elements))

    def definitions(self, design: _Design) -> tuple[list[str], list[str]]:
        symbols = design.offers()
        versions = [f"{design.letter.upper()}_{n}" for n in (1, 2)] if design.versioned else []
        if self.drifted("version", 0.15) and versions:  # An older release.
            return [each for each in symbols if not each.endswith("_2")], versions[:1]
        if self.drifted("version", 0.1):  # A build without the version script.
            return [_name(each) for each in symbols], []
        defines = []
        for symbol in symbols:
            name = _name(symbol)
            if versions and (self.drifted("version", 0.15) or self.chance(0.03)):
                first, second = (f"{name}@{version}" for version in versions)
                default = f"{name}@@{versions[1]}"
                defines += self.rng.choice(([name], [first], [second], [first, second], [first, default]))
            elif not self.drifted("symbol", 0.15):
                defines.append(symbol)
        if self.drifted("symbol", 0.4):  # It has taken over some of another library's symbols.
            other = self.rng.choice([each for each in self.designs if each is not design])
            keeps_version = design is not self.main and self.chance(0.5)
            defines += [each if keeps_version else _name(each) for each in self.rng.sample(other.offers(), 2)]
        return defines, versions

    def references(self, design: _Design, needs: list[_Design], defined: set[str]) -> list[str]:
        # Using a library without needing it works as long as something else brings it in.
        unlinked = [each for each in (self.main, *self.designs) if each is not design and self.chance(0.15)]
        references = {}
        for provider in [*unlinked, *design.needs]:
            linked = any(provider is each for each in needs)
            for symbol in self.rng.sample(provider.offers(), self.rng.randint(0, 3)):
                name = _name(symbol)
                versioned = linked and provider.versioned and name not in defined and self.chance(0.8)
                spelling = f"{provider.name}:{symbol.replace('@@', '@')}" if versioned else name
                references[name] = spelling + ("?" if name not in defined and self.chance(0.15) else "")
        return list(references.values())


def _name(symbol: str) -> str:
    return symbol.rpartition(":")[2].partition("@")[0].removesuffix("?")
