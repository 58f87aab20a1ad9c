"""Predicts import and load failures of wheels and ELF files before deployment.

Each function runs the command of its name. `options` are more of that command's arguments, as in
`["--offline"]`. What the command cannot answer raises `Error`.
"""

import os
from typing import Iterable, List, Mapping, Optional, Union

from hostfit import _program
from hostfit._program import Error
from hostfit._reports import (
    Finding,
    Floor,
    Inspection,
    Part,
    Plan,
    Report,
    Result,
    Step,
    floor_of,
    plan_of,
    report_of,
)

__all__ = [
    "Error",
    "Finding",
    "Floor",
    "Inspection",
    "Part",
    "Plan",
    "Report",
    "Result",
    "Step",
    "audit",
    "check",
    "fix",
    "floor",
    "gate",
    "inspect",
]

Text = Union[str, "os.PathLike[str]"]
Texts = Union[Text, Iterable[Text]]


def check(
    paths: Texts,
    targets: Texts = (),
    imports: Texts = (),
    *,
    run: Optional[str] = None,
    user: Optional[str] = None,
    read_only: bool = False,
    python: Optional[Text] = None,
    cpu: Optional[str] = None,
    gpus: Texts = (),
    driver: Optional[str] = None,
    env: Optional[Mapping[str, str]] = None,
    with_packages: Texts = (),
    find_links: Texts = (),
    extras: Texts = (),
    groups: Texts = (),
    installer: Optional[str] = None,
    stage: Optional[str] = None,
    build_args: Optional[Mapping[str, str]] = None,
    options: Texts = (),
) -> Report:
    """What happens when the paths are installed together and imported, on each target or on this host."""
    flags = _flags(env, target=targets, import_=imports, python=python, cpu=cpu, gpu=gpus, driver=driver)
    flags += _flags(None, with_=with_packages, stage=stage, build_arg=_settings(build_args))
    flags += _start_flags(run, user, read_only) + _install_flags(find_links, extras, groups, installer)
    return report_of(*_program.run("check", flags + _listed(options), _listed(paths)))


def fix(
    paths: Texts,
    targets: Texts = (),
    imports: Texts = (),
    *,
    run: Optional[str] = None,
    user: Optional[str] = None,
    read_only: bool = False,
    python: Optional[Text] = None,
    cpu: Optional[str] = None,
    gpus: Texts = (),
    driver: Optional[str] = None,
    env: Optional[Mapping[str, str]] = None,
    with_packages: Texts = (),
    find_links: Texts = (),
    extras: Texts = (),
    groups: Texts = (),
    installer: Optional[str] = None,
    stage: Optional[str] = None,
    build_args: Optional[Mapping[str, str]] = None,
    options: Texts = (),
) -> Plan:
    """The fewest changes that make that check pass. Nothing is changed."""
    flags = _flags(env, target=targets, import_=imports, python=python, cpu=cpu, gpu=gpus, driver=driver)
    flags += _flags(None, with_=with_packages, stage=stage, build_arg=_settings(build_args))
    flags += _start_flags(run, user, read_only) + _install_flags(find_links, extras, groups, installer)
    return plan_of(*_program.run("fix", flags + _listed(options), _listed(paths)))


def floor(
    paths: Texts,
    *,
    target: Optional[Text] = None,
    imports: Texts = (),
    run: Optional[str] = None,
    user: Optional[str] = None,
    read_only: bool = False,
    python: Optional[Text] = None,
    cpu: Optional[str] = None,
    gpus: Texts = (),
    driver: Optional[str] = None,
    env: Optional[Mapping[str, str]] = None,
    with_packages: Texts = (),
    find_links: Texts = (),
    extras: Texts = (),
    groups: Texts = (),
    installer: Optional[str] = None,
    stage: Optional[str] = None,
    build_args: Optional[Mapping[str, str]] = None,
    options: Texts = (),
) -> Floor:
    """The least machine on which that check passes. With a target, only the hardware is sought."""
    flags = _flags(env, target=target, import_=imports, python=python, cpu=cpu, gpu=gpus, driver=driver)
    flags += _flags(None, with_=with_packages, stage=stage, build_arg=_settings(build_args))
    flags += _start_flags(run, user, read_only) + _install_flags(find_links, extras, groups, installer)
    return floor_of(*_program.run("floor", flags + _listed(options), _listed(paths)))


def audit(paths: Texts, *, options: Texts = ()) -> Report:
    """Holds each wheel's claims against its contents."""
    return report_of(*_program.run("audit", _listed(options), _listed(paths)))


def gate(
    paths: Texts,
    policy: Optional[Text] = None,
    *,
    find_links: Texts = (),
    extras: Texts = (),
    groups: Texts = (),
    installer: Optional[str] = None,
    options: Texts = (),
) -> Report:
    """Audits and checks under a policy. By default it is searched for from the working folder."""
    flags = _flags(None, policy=policy) + _install_flags(find_links, extras, groups, installer)
    return report_of(*_program.run("gate", flags + _listed(options), _listed(paths)))


def inspect(paths: Texts, *, options: Texts = ()) -> Inspection:
    """What the files require, with no target."""
    _, report = _program.run("inspect", _listed(options), _listed(paths))
    return Inspection([*report["inspections"], *report["targets"], *report["dockerfiles"]], report)


def _listed(texts: Optional[Texts]) -> List[str]:
    if isinstance(texts, (str, os.PathLike)):
        return [os.fspath(texts)]
    return [os.fspath(each) for each in texts or ()]


def _start_flags(run: Optional[str], user: Optional[str], read_only: bool) -> List[str]:
    return _flags(None, run=run, user=user) + (["--read-only"] if read_only else [])


def _install_flags(find_links: Texts, extras: Texts, groups: Texts, installer: Optional[str]) -> List[str]:
    return _flags(None, find_links=find_links, extra=extras, group=groups, installer=installer)


def _settings(values: Optional[Mapping[str, str]]) -> List[str]:
    return [f"{name}={value}" for name, value in (values or {}).items()]


def _flags(env: Optional[Mapping[str, str]], **values: Optional[Texts]) -> List[str]:
    values["env"] = _settings(env)
    words: List[str] = []
    for name, texts in values.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for each in _listed(texts):
            # Joined to its flag, a value that starts with a dash stays a value.
            # An empty one would take the next word.
            words += [f"{flag}={each}"] if each else [flag, ""]
    return words
