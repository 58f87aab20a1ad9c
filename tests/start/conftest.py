"""A small real machine, which is packed as an image for hostfit and really started."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from harness.userlands import host_root
from workshop import MACHINE, MINOR

PROGRAMS = "dash bash env cat sleep dirname id mkdir cp rm grep nohup chown setpriv"
# What the interpreter needs to start, to run a module, and to write a log or a database.
STANDARD = (
    "os.py encodings runpy.py importlib collections contextlib.py functools.py keyword.py operator.py "
    "reprlib.py types.py warnings.py pathlib.py fnmatch.py re enum.py copyreg.py urllib ipaddress.py "
    "linecache.py tokenize.py token.py logging traceback.py textwrap.py weakref.py _weakrefset.py string.py "
    "threading.py site.py sqlite3 datetime.py"
)


class Machine:
    site = f"usr/local/lib/python3.{MINOR}/dist-packages"

    def __init__(self, shop, base):
        self.shop = shop
        self.root = shop.folder / "machine"
        subprocess.run(["cp", "-al", base, self.root], check=True)

    def put(self, files):
        """A file that begins with #! may be run. A Path is copied."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, path)
            else:
                path.write_bytes(content.encode())
                path.chmod(0o755 if content.lstrip("\ufeff").startswith("#!") else 0o644)

    def image(self, command, env=None, **config):
        folder = self.shop.folder / "image"
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-cf", folder / "layer", "-C", self.root, "."], check=True)
        variables = [f"{name}={value}" for name, value in self._variables(env).items()]
        config = {"Cmd": command, "Env": variables, "WorkingDir": "/app"} | config
        architecture = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
        (folder / "config").write_text(
            json.dumps({"os": "linux", "architecture": architecture, "config": config})
        )
        (folder / "manifest.json").write_text('[{"Config": "config", "Layers": ["layer"]}]')
        return "image"

    def really(self, command, env=None, user=None, read_only=False):
        """Its last line of errors, or None if it exits with 0."""
        sandbox = ["bwrap", "--ro-bind" if read_only else "--bind", self.root, "/", "--chdir", "/app"]
        if user is not None:
            if os.geteuid() != 0:
                pytest.skip("only root can be another user")
            sandbox = ["chroot", f"--userspec={user}:{user}", self.root, "/usr/bin/env", "-C", "/app"]
        else:
            sandbox += ["--dev", "/dev"]
        sandbox[0] = shutil.which(sandbox[0], path="/usr/bin:/usr/sbin")
        variables = self._variables(env) | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([*sandbox, *command], env=variables, capture_output=True, timeout=60)
        return None if done.returncode == 0 else done.stderr.decode().rstrip("\n").rpartition("\n")[2]

    def agree(self, command, verdict, rule=None, env=None, user=None, read_only=False, same_line=True):
        """Holds hostfit's answer against `verdict`, and that against the real start. Gives a finding."""
        image = self.image(command, env, User=str(user or ""))
        result = self.shop.check(image, *(["--read-only"] if read_only else []))
        line = self.really(command, env, user, read_only)
        assert result["verdict"] == verdict, result["findings"]
        assert verdict == "unknown" or (line is None) == (verdict == "loads"), line
        first = result["findings"][0] if result["findings"] else None
        assert (first and first["rule"]) == rule, first
        if verdict == "fails" and same_line:
            assert first["loader_message"] and line.endswith(first["loader_message"]), (line, first)
        return first

    @staticmethod
    def _variables(env):
        return {"PATH": "/usr/bin:/bin"} | (env or {})


@pytest.fixture(scope="session")
def base_machine(tmp_path_factory):
    root = tmp_path_factory.mktemp("base") / "root"
    for folder in ("usr/bin", "app", "tmp", "dev", "etc", "root", Machine.site):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "bin").symlink_to("usr/bin")
    python = Path(sys.executable).resolve()
    for program in (*(Path("/usr/bin", name) for name in PROGRAMS.split()), python):
        host_root.make(root, like=program)
        shutil.copy(program, root / "usr/bin")
    (root / "usr/bin/sh").symlink_to("dash")
    (root / "usr/bin/python3").symlink_to(python.name)
    library = Path(sysconfig.get_path("stdlib"))
    copy = root / library.relative_to("/")
    (copy / "lib-dynload").mkdir(parents=True)
    sqlite = next(library.glob("lib-dynload/_sqlite3.*"))
    host_root.make(root, like=sqlite)
    shutil.copy(sqlite, copy / "lib-dynload")
    for name in STANDARD.split():
        if (library / name).is_dir():
            shutil.copytree(library / name, copy / name, ignore=shutil.ignore_patterns("__pycache__", "cp*"))
        else:
            shutil.copy(library / name, copy)
    return root


@pytest.fixture
def machine(shop, base_machine):
    return Machine(shop, base_machine)
