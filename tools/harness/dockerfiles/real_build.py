"""The ground truth: a project's folder is built with buildah, and the image is started with runc."""

import json
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import cache
from harness.dockerfiles import bases
from harness.dockerfiles.registry import Registry
from harness.services import building, image, real_start
from harness.services.real_start import Start
from harness.services.recipes import Recipe

# Debian 12's is too old for here-documents.
_BUILDAH_VERSION = "1.43.0"
_BUILD_FAILED = "the build fails"
_FROM = re.compile(r"^FROM .*\n", re.MULTILINE)
_ENGINE_LINE = re.compile(r"^(hint: |subprocess exited with|Error: building at STEP).*\n?", re.MULTILINE)
_NETWORK_TROUBLE = re.compile(
    "Temporary failure|Failed to fetch|Connection (refused|reset)|timed out|No space left|signal: killed"
)
_KEPT_CHARACTERS = 10_000


@dataclass(frozen=True)
class Truth:
    start: Start
    build_seconds: float

    @property
    def built(self) -> bool:
        return self.start.stopped != _BUILD_FAILED


@dataclass(frozen=True)
class _Mounted(image.Image):
    """An image whose files buildah has mounted, so that nothing of it is kept."""

    folder: Path = Path()

    def root(self) -> Path:
        return self.folder


class Builder:
    """Builds one image at a time. Its store holds the bases, and is gone when the stack is closed."""

    def __init__(self, stack: ExitStack, registry: Registry) -> None:
        self._scratch = Path(stack.enter_context(image.scratch_folder()))
        self._registry = registry
        self._pulled = False
        self._bases = [make().key for make in bases.catalog().values()]
        self._arguments = building.write_settings(self._scratch / "settings")
        # For Poetry
        self._arguments["REQUESTS_CA_BUNDLE"] = self._arguments["SSL_CERT_FILE"]

    def truth(self, recipe: Recipe, folder: Path) -> Truth:
        """Cached by what the folder holds. The recipe says only what counts as a start."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = [(str(path.relative_to(folder)), path.stat().st_mode, path.read_bytes()) for path in paths]
        key = cache.digest(files, self._bases, recipe.kind, recipe.port, recipe.routes, recipe.ready_line)
        record = cache.remembered(
            f"dockerfiles/truths/{recipe.name}-{key}", lambda: asdict(self.now(recipe, folder))
        )
        return Truth(Start(**record["start"]), record["build_seconds"])

    def now(self, recipe: Recipe, folder: Path) -> Truth:
        """Never cached. The bases are at hand, and no layer or download of an earlier build is."""
        cache.progress(f"building {recipe.name}")
        self._pull_bases()
        # An ARG reaches each RUN, and stays out of the image's own variables.
        arguments = "".join(f"ARG {name}={value}\n" for name, value in self._arguments.items())
        dockerfile = self._scratch / "Dockerfile"
        dockerfile.write_text(
            _FROM.sub(lambda line: line[0] + arguments, (folder / "Dockerfile").read_text())
        )
        options = [
            "--isolation=chroot",
            "--pull=never",
            "--format=docker",
            "--no-cache",
            "--force-rm",
            "--tag=project",
        ]
        options += [f"--volume={self._scratch}/settings:{building.SETTINGS}:ro", f"--file={dockerfile}"]
        # buildah would otherwise try to raise these, which not every root may do.
        for name, limit in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            options.append("--ulimit={}={}:{}".format(name, *resource.getrlimit(limit)))
        began = time.perf_counter()
        done = subprocess.run(
            # A build that fails leaves its mounts behind, so it has a namespace of its own.
            ["nice", "unshare", "--mount", *self._buildah(), "build", *options, folder],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        seconds = time.perf_counter() - began
        # Cache mounts lie here.
        shutil.rmtree(self._scratch / "tmp")
        if done.returncode == 0:
            with self._mounted() as built:
                return Truth(real_start.now(recipe, built), seconds)
        output = done.stderr[-_KEPT_CHARACTERS:]
        if done.returncode < 0 or _NETWORK_TROUBLE.search(output):
            raise cache.HarnessError(f"the build of {recipe.name} met an accident:\n{output}")
        return Truth(Start(_BUILD_FAILED, _ENGINE_LINE.sub("", output) or output, 0), seconds)

    @contextmanager
    def _mounted(self) -> Iterator[image.Image]:
        buildah = self._buildah()
        with ExitStack() as stack:
            stack.callback(cache.run, [*buildah, "rmi", "project"])
            container = cache.run([*buildah, "from", "--pull=never", "project"]).strip()
            stack.callback(cache.run, [*buildah, "rm", container])
            config = json.loads(cache.run([*buildah, "inspect", "--type=image", "project"]))["OCIv1"][
                "config"
            ]
            yield _Mounted(config, (), folder=Path(cache.run([*buildah, "mount", container]).strip()))

    def _pull_bases(self) -> None:
        if not self._pulled:
            for name in bases.catalog():
                cache.run([*self._buildah(), "pull", "--quiet", name])
            self._pulled = True

    def _buildah(self) -> list[str]:
        (self._scratch / "tmp").mkdir(exist_ok=True)
        variables = {**self._registry.variables, "PATH": os.defpath, "TMPDIR": f"{self._scratch}/tmp"}
        return [
            *("env", "--ignore-environment", *map("=".join, variables.items()), _buildah_program()),
            *("--storage-driver=overlay", "--storage-opt=overlay.skip_mount_home=true"),
            *(f"--root={self._scratch}/storage", f"--runroot={self._scratch}/state"),
            f"--registries-conf={self._registry.variables['CONTAINERS_REGISTRIES_CONF']}",
        ]


def _buildah_program() -> str:
    name = f"tools/buildah-{_BUILDAH_VERSION}"
    # It finds its libraries by an absolute path.
    final = ["--relocate-prefix", str(cache.directory() / name)]
    prefix = cache.entry(name, lambda made: cache.conda_create(made, [f"buildah={_BUILDAH_VERSION}"], *final))
    return f"{prefix}/bin/buildah"
