"""`tools/accuracy paths`: sys.path under random settings, against real interpreters."""

import json
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from harness import cache, markdown
from harness.accuracy.scoring import Share
from harness.userlands import pythons

DEBIANS = "/usr/bin/python3"
# The one way in which hostfit shows its sys.path is in the error that this raises.
_PROBE = "import sys\nraise RuntimeError(':'.join(sys.path))\n"
# Makes a venv in the folder, or gives an interpreter that is there already.
Maker = Callable[[Path, random.Random], Path]


def venv_of(*command: str | Path) -> Maker:
    def make(folder: Path, dice: random.Random) -> Path:
        shares = dice.random() < 0.5
        copies = ["--copies"] * ("--without-pip" in command and dice.random() < 0.3)
        cache.run([*command, *["--system-site-packages"] * shares, *copies, folder / "env"])
        settings = folder / "env/pyvenv.cfg"
        spelling = dice.choice(["include-system-site-packages = {}", "Include-System-Site-Packages={}\r"])
        value = dice.choice([str(shares), str(shares).lower(), str(shares).upper()])
        kept = [line for line in settings.read_text().splitlines() if not line.startswith("include-")]
        settings.write_text("\n".join([*kept, spelling.format(value), ""]))
        return folder / "env/bin/python"

    return make


def plain(interpreter: str | Path) -> Maker:
    return lambda _folder, _dice: Path(interpreter)


def trials(hostfit: Path, make: Maker, folder: Path, count: int) -> Iterator[tuple[list[str], list[str]]]:
    """Gives hostfit's sys.path and the real one, each without the standard library."""
    for seed in range(count):
        dice = random.Random(seed)
        top = folder / str(seed)
        top.mkdir()
        python = make(top, dice)
        variables = _furnish(top, python, dice)
        real = subprocess.run(
            [python, "-B", "-c", "import probe"], env=variables, capture_output=True, text=True
        )
        subject = [top / "env"] if (top / "env").exists() else [top / "none", "--python", python]
        command = [hostfit, "check", *map(str, subject), "--import", "probe", "--format", "json"]
        report = json.loads(
            subprocess.run(list(map(str, command)), env=variables, capture_output=True).stdout
        )
        lines = [each["loader_message"] or "" for each in report["results"][0]["findings"]]
        yield _entries("".join(lines[:1])), _entries(real.stderr.splitlines()[-1].partition(": ")[2])
        shutil.rmtree(top)


def _furnish(top: Path, python: Path, dice: random.Random) -> Mapping[str, str]:
    version = cache.run([python, "-c", "import sys; print('python%d.%d' % sys.version_info[:2])"]).strip()
    extras = [top / name for name in ("one", "two words", "three", "absent")]
    sites = [top / base / "lib" / version / "site-packages" for base in ("home/.local", "base")]
    sites += top.glob("env/lib/*/site-packages")
    optional = [top / "env/lib/python3/dist-packages", top / "env/local/lib" / version / "dist-packages"]
    sites += [site for site in optional if (top / "env").exists() and dice.random() < 0.3]
    for folder in [*extras[:-1], *sites]:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "probe.py").write_text(_PROBE)
    for site in sites:
        (site / "inner").mkdir()
        for name in dice.sample(["a.pth", "z.pth", "a.txt"], dice.randrange(3)):
            choices = [*map(str, extras), "inner", "# inner", "", "import os", "./inner/ "]
            (site / name).write_text(dice.choice(["\n", "\r\n"]).join(dice.choices(choices, k=3)))
    # Something to check, when all comes from the named interpreter.
    (top / "none").mkdir()
    (top / "none/empty.py").touch()
    variables = {"HOME": str(top / "home"), "PATH": "/usr/bin:/bin"}
    if dice.random() < 0.3:
        variables["PYTHONUSERBASE"] = str(top / "base")
    if dice.random() < 0.3:
        variables["PYTHONNOUSERSITE"] = "1"
    if dice.random() < 0.5 or ("PYTHONNOUSERSITE" in variables and not (top / "env").exists()):
        variables["PYTHONPATH"] = ":".join(map(str, [extras[2], *dice.sample(extras, 2)]))
    return variables


def _entries(text: str) -> list[str]:
    def is_standard(path: Path) -> bool:
        return path.suffix == ".zip" or path.name == "lib-dynload" or (path / "os.py").exists()

    return [
        each
        for each in text.split(":")
        if each and not each.endswith("/none") and not is_standard(Path(each))
    ]


def run(hostfit: Path, count: int) -> int:
    """Prints each disagreement, and the table. Returns 1 if there is one."""
    conda = cache.entry("pythons/conda-here", Path.mkdir) / "prefix"
    if not conda.exists():
        cache.conda_create(conda, ["python=3.12"])
    makers = {
        "Debian's": plain(DEBIANS),
        "conda's": plain(conda / "bin/python"),
        "A venv of Debian's": venv_of(DEBIANS, "-m", "venv", "--without-pip"),
        "A venv of conda's": venv_of(conda / "bin/python", "-m", "venv", "--without-pip"),
        "A uv venv": venv_of(*pythons.tool("uv"), "venv", "--python", DEBIANS),
    }
    shares = {}
    for name, make in makers.items():
        with tempfile.TemporaryDirectory() as scratch:
            pairs = list(trials(hostfit, make, Path(scratch), count))
        for ours, real in pairs:
            if ours != real:
                print(f"{name}\n  hostfit: {ours}\n  real:    {real}")
        shares[name] = Share(sum(ours == real for ours, real in pairs), len(pairs))
    print(markdown.table(["Interpreter", "The same sys.path"], [list(row) for row in shares.items()]), end="")
    return 0 if all(share.part == share.whole for share in shares.values()) else 1
