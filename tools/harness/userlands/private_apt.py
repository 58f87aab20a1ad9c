"""apt-get with sources of its own, leaving the machine's configuration alone."""

import shutil
import tempfile
from pathlib import Path

from harness import cache


def command(scratch: Path, kind: str, suite: str, component: str) -> list[str]:
    """The start of a command line, for which the lists have been fetched from this machine's mirror."""
    mirrors = cache.run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).split()
    if not mirrors:
        raise cache.HarnessError("apt knows no Debian mirror: run `apt-get update`")
    (scratch / "lists/partial").mkdir(parents=True)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (scratch / "sources.list").write_text(f"{kind} [signed-by={keyring}] {mirrors[0]} {suite} {component}\n")
    apt = [
        "apt-get",
        f"-oDir::Etc::SourceList={scratch}/sources.list",
        "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={scratch}/lists",
        f"-oDir::Cache={scratch}",
    ]
    cache.run([*apt, "update"])
    return apt


def archive(package: str, component: str = "main") -> Path:
    """A package of Debian 12."""

    def make(file: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            cache.run([*command(scratch, "deb", "bookworm", component), "download", package], cwd=scratch)
            shutil.move(next(scratch.glob("*.deb")), file)

    return cache.entry(f"tools/debian-{package}.deb", make)


def unpacked(package: str, component: str = "main") -> Path:
    """Its files."""

    def make(folder: Path) -> None:
        cache.run(["dpkg-deb", "--extract", archive(package, component), folder])

    return cache.entry(f"tools/debian-{package}", make)
