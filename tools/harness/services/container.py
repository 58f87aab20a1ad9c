"""Runs an image with runc, set up as Docker sets up a container, but with no network beyond its loopback."""

import ctypes
import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from harness import cache
from harness.services import image as images
from harness.services.image import Image

_CLONE_NEWNS, _CLONE_NEWNET = 0x20000, 0x40000000
_HOSTNAME = "service"
_CAPABILITIES = (
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
    "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
)  # fmt: skip
_MOUNTS = (
    ("/proc", "proc", ["nosuid"]),
    ("/dev", "tmpfs", ["mode=755"]),
    ("/dev/pts", "devpts", ["newinstance", "ptmxmode=0666"]),
    ("/dev/shm", "tmpfs", ["mode=1777"]),
    ("/sys", "sysfs", ["ro"]),
)

T = TypeVar("T")


@dataclass(frozen=True)
class Container:
    process: subprocess.Popen[bytes]
    logs: tuple[Path, Path]
    # By time.perf_counter, just before runc began. The files were in place by then.
    began: float

    def output(self) -> str:
        """Standard output so far, and then standard error, with runc's. Mixed, their order would vary."""
        return "\n".join(log.read_bytes().decode(errors="replace") for log in self.logs)


def isolated(work: Callable[[], T]) -> T:
    """Calls it in a thread with its own mounts and network. What it starts has the same."""

    def enter() -> T:
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS | _CLONE_NEWNET) != 0:
            raise cache.HarnessError(f"cannot make namespaces: {os.strerror(ctypes.get_errno())}")
        cache.run(["mount", "--make-rprivate", "/"])
        cache.run(["ip", "link", "set", "lo", "up"])
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter).result()


def start(stack: ExitStack, image: Image, env: Mapping[str, str], tracer: Sequence[str | Path]) -> Container:
    """Only within `isolated`. It runs until the stack is closed. `env` is added as by `docker run --env`."""
    bundle = Path(stack.enter_context(images.scratch_folder()))
    root = bundle / "rootfs"
    for name in ("rootfs", "upper", "work"):
        (bundle / name).mkdir()
    (bundle / "upper").chmod(0o755)
    folders = f"lowerdir={image.root()},upperdir={bundle}/upper,workdir={bundle}/work"
    cache.run(["mount", "--types", "overlay", "--options", f"{folders},volatile", "overlay", root])
    stack.callback(cache.run, ["umount", "--lazy", root])
    if image.patch:
        images.apply_layer(image.patch, root)
    (root / "etc").mkdir(exist_ok=True)
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost {_HOSTNAME}\n")
    (bundle / "config.json").write_text(json.dumps(_specification(image, root, env)))

    # With a log of its own, runc prints its errors as an engine shows them, unquoted.
    runc = ["runc", f"--root={bundle}/state", f"--log={bundle}/runc.log"]
    name = f"hostfit-{bundle.name}"
    logs = (bundle / "stdout", bundle / "stderr")
    began = time.perf_counter()
    with logs[0].open("wb") as out, logs[1].open("wb") as errors:
        process = subprocess.Popen(
            [*tracer, *runc, "run", name], cwd=bundle, stdin=subprocess.DEVNULL, stdout=out, stderr=errors
        )
    stack.callback(process.wait)
    stack.callback(subprocess.run, [*runc, "kill", name, "KILL"], capture_output=True)
    return Container(process, logs, began)


def user(name: str, root: Path) -> dict[str, Any]:
    """An image's User as numbers. Its other groups count only if it names none."""

    def table(file: Path) -> list[list[str]]:
        return [line.split(":") for line in file.read_text().splitlines()] if file.exists() else []

    who, _, group = (name or "0").partition(":")
    groups = table(root / "etc/group")
    account = next(
        (row for row in table(root / "etc/passwd") if who in (row[0], row[2])), [who, "", who, "0"]
    )
    gid = next((row[2] for row in groups if row[0] == group), group or account[3])
    others = [] if group else [int(row[2]) for row in groups if account[0] in row[3].split(",")]
    return {"uid": int(account[2]), "gid": int(gid), "additionalGids": others}


def _specification(image: Image, root: Path, added: Mapping[str, str]) -> dict[str, Any]:
    who = user(image.config.get("User", ""), root)
    env = {"PATH": images.DEFAULT_PATH, "HOSTNAME": _HOSTNAME, **image.env, **added}
    # Another user would keep them until execve, which would then ignore the modes.
    sets = ("bounding", "effective", "permitted") if who["uid"] == 0 else ("bounding",)
    return {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs"},
        "hostname": _HOSTNAME,
        "process": {
            "user": who,
            "args": image.command,
            "env": list(map("=".join, env.items())),
            "cwd": image.working_folder,
            "capabilities": {each: [f"CAP_{name}" for name in _CAPABILITIES] for each in sets},
        },
        "mounts": [
            {"destination": place, "type": kind, "source": kind, "options": options}
            for place, kind, options in _MOUNTS
        ],
        # The network is the calling thread's, so that it can be the service's client.
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "ipc", "uts", "mount")]},
    }
