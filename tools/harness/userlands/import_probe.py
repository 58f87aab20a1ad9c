"""Runs inside a userland: imports the modules named by its arguments, and prints what happened as JSON.

It imports nothing native beforehand, so the process is what `python -c "import MODULE"` would be.
"""

import _imp
import os
import sys
from collections.abc import Callable
from types import ModuleType

loader_errors: list[str] = []  # dlerror's texts, whether or not the package swallows them


def recording(load: Callable[..., object]) -> Callable[..., object]:
    def wrapper(*args: object) -> object:
        try:
            return load(*args)
        except (ImportError, OSError) as error:
            # A module's initialisation can raise too. The loader's errors name a file and no deeper frame.
            names_file = isinstance(error, OSError) or error.path is not None
            if names_file and error.__traceback__ and not error.__traceback__.tb_next:
                loader_errors.append(str(error))
            raise

    return wrapper


def watch_loads() -> None:
    def exec_dynamic(module: ModuleType, original: Callable[[ModuleType], int] = _imp.exec_dynamic) -> int:
        status = original(module)
        if module.__name__ == "_ctypes":
            vars(module)["dlopen"] = recording(module.dlopen)
        return status

    vars(_imp).update(create_dynamic=recording(_imp.create_dynamic), exec_dynamic=exec_dynamic)


def chain(error: BaseException | None) -> list[dict[str, str]]:
    """The exception that escaped, then its causes."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        seen.append(error)
        error = error.__cause__ or error.__context__
    return [{"type": type(link).__name__, "message": str(link)} for link in seen]


def mapped_files() -> set[str]:
    """Those with code that can run."""
    with open("/proc/self/maps") as maps:  # noqa: PTH123 (pathlib would load native modules)
        return {line[line.index("/") :].rstrip() for line in maps if "/" in line and "x" in line.split()[1]}


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # packages print banners
    watch_loads()
    at_start = mapped_files()
    escaped = None
    try:
        for module in sys.argv[1:]:
            __import__(module)
    except BaseException as error:
        escaped = error
    mapped = sorted(mapped_files() - at_start)

    import json

    json.dump({"exceptions": chain(escaped), "loader_errors": loader_errors, "mapped": mapped}, report)
    report.flush()
    os._exit(0)  # what happens at exit is no part of the import


if __name__ == "__main__":
    main()
