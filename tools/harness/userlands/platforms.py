"""What the platform tag of an x86-64 wheel promises."""

import re

_LEGACY_GLIBC_MINORS = {"manylinux1_x86_64": 5, "manylinux2010_x86_64": 12, "manylinux2014_x86_64": 17}

# Newest first, as an installer on a current host prefers them.
PREFERENCE = {
    "glibc": [
        *(f"manylinux_2_{minor}_x86_64" for minor in range(39, 4, -1)),
        *reversed(_LEGACY_GLIBC_MINORS),
    ],
    "musl": ["musllinux_1_2_x86_64", "musllinux_1_1_x86_64"],
}


def of(wheel: str) -> list[str]:
    return wheel.removesuffix(".whl").rpartition("-")[2].split(".")


def most_preferred(wheel: str) -> str:
    return min(of(wheel), key=[*PREFERENCE["glibc"], *PREFERENCE["musl"], "any"].index)


def fits(platform: str, glibc_version: tuple[int, ...] | None) -> bool:
    """Whether an installer accepts the tag on this glibc, or, given None, on musl 1.2."""
    if platform == "any":
        return True
    if glibc_version is None:
        return platform in PREFERENCE["musl"]
    if match := re.fullmatch(r"manylinux_2_(\d+)_x86_64", platform):
        return (2, int(match[1])) <= glibc_version
    return platform in _LEGACY_GLIBC_MINORS and (2, _LEGACY_GLIBC_MINORS[platform]) <= glibc_version
