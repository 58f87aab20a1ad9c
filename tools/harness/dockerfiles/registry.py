"""The stand-in bases, served on loopback under their public names."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import cache, programs
from harness.accuracy.locks import installers
from harness.dockerfiles import bases
from harness.services import image

_READY_SECONDS = 60
_LISTENING = re.compile(r"listening on (127\.0\.0\.1:\d+)")
# The other registries that people name. A longer prefix wins over these.
_BLOCKED = ("*.io", "*.com", "*.dev", "*.net", "*.org")


@dataclass(frozen=True)
class Registry:
    # With these, skopeo and buildah look for every public name here.
    variables: Mapping[str, str]

    def environment(self) -> dict[str, str]:
        """For hostfit: the pinned pip and uv, a cache of its own, and no wheels that a build cannot see."""
        return installers.environment({**self.variables, "PIP_FIND_LINKS": ""}, False, "dockerfiles")


@contextmanager
def serving() -> Iterator[Registry]:
    """Bases that are not cached are made first."""
    if os.geteuid() != 0:
        raise cache.HarnessError("only root can build and start images with their real owners")
    cache.run([programs.TOP / "tools/install-packages", "dockerfiles"])
    with image.scratch_folder() as name, _server(Path(name)) as address:
        for base, make in bases.catalog().items():
            _publish(make(), f"{address}/{base}")
        settings = Path(name, "home/.config/containers/registries.conf")
        settings.parent.mkdir(parents=True)
        settings.write_text(_settings(address))
        # The way to the package indexes stays the user's.
        for installer in ("pip", "uv"):
            (settings.parent.parent / installer).symlink_to(Path.home() / ".config" / installer)
        yield Registry({"HOME": f"{name}/home", "CONTAINERS_REGISTRIES_CONF": str(settings)})


@contextmanager
def _server(scratch: Path) -> Iterator[str]:
    storage = cache.entry("dockerfiles/registry/storage", Path.mkdir)
    (scratch / "config.yml").write_text(
        "version: 0.1\nlog: {accesslog: {disabled: true}}\nhttp: {addr: '127.0.0.1:0'}\n"
        f"storage: {{filesystem: {{rootdirectory: '{storage}'}}}}\n"
    )
    log = scratch / "log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            ["docker-registry", "serve", scratch / "config.yml"], stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + _READY_SECONDS
        while not (listening := _LISTENING.search(log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                raise cache.HarnessError(f"docker-registry does not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield listening[1]
    finally:
        server.terminate()
        server.wait()


def _publish(base: image.Image, reference: str) -> None:
    def push(mark: Path) -> None:
        with image.scratch_folder() as layout:
            base.write_folder(Path(layout))
            options = ["--dest-tls-verify=false", "--dest-compress-level=1"]
            cache.run(["skopeo", "copy", *options, f"oci:{layout}", f"docker://{reference}"])
        mark.touch()

    cache.entry(f"dockerfiles/registry/pushed/{cache.digest(reference.partition('/')[2], base.key)}", push)


def _settings(address: str) -> str:
    """A `location` replaces the host, where a mirror would fall back on it."""
    hosts = sorted({name.partition("/")[0] for name in bases.catalog()})
    tables = [f'prefix = "{host}"\nlocation = "{address}/{host}"\ninsecure = true' for host in hosts]
    tables += [f'prefix = "{others}"\nblocked = true' for others in _BLOCKED]
    return 'unqualified-search-registries = ["docker.io"]\n' + "".join(
        f"\n[[registry]]\n{table}\n" for table in tables
    )
