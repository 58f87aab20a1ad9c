"""`tools/accuracy hosts`: real JARs and Node addons, loaded by the java and node of three systems."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import cache, markdown
from harness.accuracy import prediction
from harness.userlands import private_apt, roots
from harness.userlands.roots import Userland

_ADDON_DEBS = "node-iconv node-libpq node-modern-syslog node-node-expat node-re2 node-sqlite3 node-websocket"
_JNI_DEBS = """
libatk-wrapper-java-jni libdb5.3-java-jni libjffi-jni libjna-jni libjunixsocket-jni liblz4-jni libmecab-jni
libnative-platform-jni libservice-wrapper-jni libsnappy-jni libxerial-sqlite-jdbc-jni libzmq-jni
"""
# The JARs of each case, and the static method by which their own code picks and loads a build.
_JARS = {
    "pyspark=4.1.2": {
        "snappy-java-*": "org.xerial.snappy.Snappy#getNativeLibraryVersion",
        "zstd-jni-*": "com.github.luben.zstd.util.Native#load",
        "lz4-java-*": "net.jpountz.util.Native#load",
        "rocksdbjni-*": "org.rocksdb.RocksDB#loadLibrary",
        "leveldbjni-all-*": "org.fusesource.leveldbjni.internal.NativeOptions#",
        "jline-3*": "org.jline.nativ.JLineNativeLoader#initialize",
        "netty-*": "io.netty.channel.epoll.Epoll#ensureAvailability",
    },
    "maven=3.9.16": {"jansi-*": "org.fusesource.jansi.internal.JansiLoader#initialize"},
    "groovy=5_0_4": {
        "jna-*": "com.sun.jna.Native#",
        "jline-native-*": "org.jline.nativ.JLineNativeLoader#initialize",
    },
}
# The packages that each of these bundles are required by name, so their own code picks the build.
_NODE_PROGRAMS = ("code-server=4.114.0",)
_PROBE = """
public class Probe {
  public static void main(String[] words) throws Exception {
    String[] parts = words[0].split("#");
    if (words[0].startsWith("/")) {
      // JNI_OnLoad may look for classes of a JAR, which is in another package.
      try { System.load(words[0]); } catch (NoClassDefFoundError loaded) {}
    } else if (parts.length == 1) Class.forName(parts[0]);
    else if (Boolean.FALSE.equals(Class.forName(parts[0]).getMethod(parts[1]).invoke(null))) System.exit(1);
  }
}
"""
# An old node cannot parse new JavaScript, which says nothing about the addon.
_NOT_REACHED = "no addon was reached"
_REQUIRE = f"""
const open = process.dlopen; let opened = false;
process.dlopen = (...all) => {{ opened = true; return open(...all) }};
try {{ require(process.argv[1]) }}
catch (e) {{ console.error(opened ? e.message : "{_NOT_REACHED}"); process.exit(1) }}
process.exit(0)
"""


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    folder: Path  # which hostfit is given
    commands: Sequence[Sequence[str]]  # that load its native files


def run(hostfit: Path) -> int:
    """Prints each disagreement, and the table. Returns 1 if a verdict is wrong."""
    cases = [*_debian_cases(), *_jar_cases(), *_npm_cases()]
    counts: dict[str, Counter[str]] = {case.kind: Counter() for case in cases}
    for userland in (_oldest_userland(), *map(roots.fetch, roots.WITH_HOSTS)):
        for case in cases:
            real = _first_error(case, userland)
            if real == _NOT_REACHED:
                counts[case.kind]["skipped"] += 1
                continue
            predicted = prediction.ask_hostfit(hostfit, [case.folder, "--target", userland.root])
            agrees = predicted.verdict == ("fails" if real else "loads")
            counts[case.kind][predicted.verdict if agrees or predicted.verdict == "unknown" else "wrong"] += 1
            has_line = bool(real) and agrees and _has_line(real, predicted)
            counts[case.kind]["line"] += has_line
            if not agrees or (real and not has_line):
                title = f"{'other line' if agrees else 'MISS'}: {case.name} on {userland.name}"
                print(prediction.disagreement(title, real[:600] or "loads", predicted), end="", flush=True)
    keys = ("loads", "fails", "line", "unknown", "wrong", "skipped")
    rows = [[kind, *(count[key] for key in keys)] for kind, count in counts.items()]
    print(
        markdown.table(
            ["Kind", "Both load", "Both fail", "With the line", "Unknown", "Wrong", "Not run"], rows
        ),
        end="",
    )
    return 1 if any(count["wrong"] for count in counts.values()) else 0


def _oldest_userland() -> Userland:
    """glibc 2.17, with conda-forge's node and java."""
    base = roots.fetch("glibc-2.17")

    def make(root: Path) -> None:
        cache.link_tree(base.root, root)
        cache.conda_create(
            root / "opt/conda", ["nodejs=18", "openjdk=17"], "--relocate-prefix", "/opt/conda", glibc="2.17"
        )

    return Userland("glibc-2.17-hosts", cache.entry("userlands/glibc-2.17-hosts", make), "glibc")


def _has_line(real: str, predicted: prediction.Prediction) -> bool:
    """Folders are left out: a JAR's library is loaded from a temporary one, under any name."""

    def plain(text: str) -> str:
        return re.sub(r"[^\s'(]*/|[^\s'(/]*\.(so|node)\b(?!\.)", "", " ".join(text.split()))

    return predicted.loader_line is not None and plain(predicted.loader_line) in plain(real)


def _first_error(case: Case, userland: Userland) -> str:
    outside = cache.directory() / "hosts"

    def observe() -> str:
        for argv in case.commands:
            inside = [word.replace(str(outside), "/hosts") for word in argv]
            command = userland.command(inside, {outside: "/hosts"}, {"PATH": "/usr/bin:/opt/conda/bin"})
            done = subprocess.run(command, capture_output=True, text=True, timeout=120)
            if done.stderr.startswith("bwrap:"):
                raise cache.HarnessError(done.stderr)
            if done.returncode != 0:
                return done.stderr.strip() or f"exit status {done.returncode}"
        return ""

    return str(cache.remembered(f"hosts/real/{cache.digest(case.commands)}@{userland.name}", observe))


def _probe() -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "Probe.java").write_text(_PROBE)
        cache.run(["javac", "--release", "11", "Probe.java"], cwd=folder)

    return cache.entry(f"hosts/probe-{cache.digest(_PROBE)}", make)


def _java(what: str | Path, jars: Sequence[Path] = ()) -> list[str]:
    return ["java", "-Xshare:off", "-cp", ":".join(map(str, [_probe(), *jars])), "Probe", str(what)]


def _node(what: Path) -> list[str]:
    return ["node", "-e", _REQUIRE, str(what)]


def _debian_cases() -> Iterator[Case]:
    def make(folder: Path, suite: str) -> None:
        apt = [*private_apt.command(folder / "apt", "deb", suite, "main"), "-oDir::State::status=/dev/null"]
        known = cache.run(["apt-cache", *apt[1:], "pkgnames"]).split()
        names = [name for name in f"{_ADDON_DEBS} {_JNI_DEBS}".split() if name in known]
        cache.run([*apt, "download", *names], cwd=folder / "apt")
        for deb in folder.glob("apt/*.deb"):
            cache.run(["dpkg-deb", "--extract", deb, folder / deb.name.partition("_")[0]])

    for suite in ("bullseye", "trixie"):
        name = f"hosts/{suite}-{cache.digest(_ADDON_DEBS, _JNI_DEBS)}"
        for package in sorted(cache.entry(name, partial(make, suite=suite)).iterdir()):
            files = sorted(path for path in package.glob("usr/lib/**/*") if not path.is_symlink())
            addons = [_node(path) for path in files if path.suffix == ".node"]
            libraries = [_java(path) for path in files if ".so" in path.suffixes]
            if addons or libraries:
                kind = "Debian's addons" if addons else "Debian's JNI libraries"
                yield Case(kind, f"{package.name} of {suite}", package / "usr/lib", addons or libraries)


def _conda_prefix(spec: str) -> Path:
    return cache.entry(f"hosts/{spec}", lambda path: cache.conda_create(path, [spec], "--no-deps"))


def _jar_cases() -> Iterator[Case]:
    def make(folder: Path, spec: str, pattern: str) -> None:
        folder.mkdir()
        for name, jar in {jar.name: jar for jar in _conda_prefix(spec).rglob(f"{pattern}.jar")}.items():
            os.link(jar, folder / name)

    for spec, loaders in _JARS.items():
        for pattern, method in loaders.items():
            name = f"{pattern.rstrip('-*')} of {spec}"
            folder = cache.entry(
                f"hosts/jars/{name.replace(' ', '-')}",
                partial(make, spec=spec, pattern=pattern),
            )
            yield Case("conda-forge's JARs", name, folder, [_java(method, sorted(folder.iterdir()))])


def _npm_cases() -> Iterator[Case]:
    for spec in _NODE_PROGRAMS:
        prefix = _conda_prefix(spec)
        homes = (re.match(r".*/node_modules/(@[^/]+/)?[^/]+", str(path)) for path in prefix.rglob("*.node"))
        for package in sorted({Path(home[0]) for home in homes if home}):
            yield Case("conda-forge's addons", f"{package.name} of {spec}", package, [_node(package)])
