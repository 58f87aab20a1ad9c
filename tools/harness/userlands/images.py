"""Container images of the userlands."""

import tempfile
from pathlib import Path

from harness import cache
from harness.userlands.roots import Userland


def of(userland: Userland) -> Path:
    """A `docker save` archive, written by umoci and skopeo."""

    def make(archive: Path) -> None:
        cache.progress(f"making an image of {userland.name}")
        with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".") as scratch:
            image = f"{scratch}/layout:v1"
            cache.run(["umoci", "init", "--layout", f"{scratch}/layout"])
            cache.run(["umoci", "new", "--image", image])
            cache.run(["umoci", "insert", "--rootless", "--image", image, userland.root, "/"])
            cache.run(["skopeo", "--insecure-policy", "copy", f"oci:{image}", f"docker-archive:{archive}"])

    return cache.entry(f"images/{userland.name}.tar", make)
