"""hostfit's answer, read from its JSON report."""

import json
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.accuracy.locks import installers, judges
from harness.accuracy.locks.case import Answer, Case

_REFUSING_RULES = ("wheel-missing", "python-unsupported", "install-refused")
_SECONDS = 300


def command(hostfit: Path, case: Case) -> list[str]:
    return [str(hostfit.resolve()), "check", *case.arguments]


def answer(hostfit: Path, case: Case) -> Answer:
    with judges.copy_of(case.project) as folder:
        try:
            done = subprocess.run(
                [*command(hostfit, case), "--format", "json"],
                cwd=folder / case.within,
                env=installers.environment(case.variables, case.loopback_only, "hostfit"),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return Answer(fault=f"no answer in {_SECONDS} s")
    words = " ".join(done.stderr.split())[-500:]
    if done.returncode == 2:
        return Answer(refusal=f"exit 2: {words}")
    try:
        result = json.loads(done.stdout)["results"][0]
    except (ValueError, LookupError):
        return Answer(fault=f"exit {done.returncode} and no report: {words}")
    wheels = sorted(package["file"] for package in result["packages"] if package.get("file"))
    built: list[str] = []
    for finding in result["findings"]:
        rule = finding["rule"]
        refuses = rule in _REFUSING_RULES and (finding["severity"], finding["stage"]) == ("error", "install")
        if (refuses or rule == "requirements-unresolved") and not wheels:
            return Answer(refusal=f"{rule}: {finding['message']}")
        if refuses:
            return Answer(fault=f"took wheels, and yet reports {rule}: {finding['message']}")
        if rule == "source-only":
            built += finding.get("packages", [])
    return Answer(wheels, sorted(canonicalize_name(name) for name in built))
