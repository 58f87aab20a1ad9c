"""The fuzzers' first inputs, built from sources, and the files that the targets expect around them."""

import base64
import gzip
import hashlib
import io
import json
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import zstandard

import package_writer
from gpu import bundle_writer, fatbin_writer
from harness import cache
from harness.accuracy import cpu_fixtures
from harness.programs import TOP
from harness.userlands import host_root
from wheel_writer import write_wheel

# Inputs that once showed a fault, as "TARGET FAULT BASE64" with the input deflated.
FOUND = TOP / "tests/fuzz/found.txt"
LONGEST_INPUT = 40_000

_PROVIDER = """
__thread int counter __attribute__((tls_model("initial-exec")));
int puts(const char *); int (*table[])(const char *) = {puts};
static int one(void) { return counter; }
static void *choose(void) { return one; }
int f(void) __attribute__((ifunc("choose")));
__attribute__((weak)) int g(void) { return puts("numpy.core._multiarray_umath"); }
void *PyInit_libv(void) { return table; }
"""
_SWITCH = """
int g(int); double scale;
__attribute__((constructor)) static void start(void) { scale = g(0x12345) * 1.5 + 1e9; }
static int ratio(int a, int b) { return a / b; }
void *table[] = {ratio};
int f(int a, int b) {
  switch (a) { case 0: return g(b); case 1: return 7; case 2: return b * b; case 3: return g(1) + 2;
               case 4: return a > b ? a : b; case 5: return g(a) * scale; }
  return 0;
}
"""
_ADDON = """
void node_module_register(void *), absent(void);
static struct { int version, flags; void *words[7]; } module = {115, 0, {0, "c", absent}};
__attribute__((constructor)) static void start(void) { node_module_register(&module); }
"""
_FROZEN = {
    "app.py": "import os, a.b as c\nfrom a import d\ndef f(x=(1.5, 2j, 1 << 70)): return x[1:] in {1, 2}",
    "a/__init__.py": "from . import b\ntry: import e\nexcept ImportError: pass",
    "a/b.py": "from .. import d",
}
_SMALL = ("-shared", "-fPIC", "-s", "-Wl,-z,max-page-size=4096,-z,noseparate-code,-z,norelro")


class Corpus:
    def __init__(self, folder: Path, hostfit: Path) -> None:
        """Furnishes `folder`, in which the fuzzer is to run."""
        self.folder = folder
        self.hostfit = hostfit
        (folder / "libraries").mkdir(parents=True)
        (folder / "v.map").write_text("V1 { f; PyInit_libv; }; V2 { g; counter; } V1;")
        self.provider = self._compile(
            "libraries/libv.so", _PROVIDER, "-Wl,-soname,libv.so,--version-script=v.map"
        )
        user = "int f(void), g(void); int use(void) { return f() + g(); }"
        self._compile("libraries/libuser.so", user, "-Llibraries", "-lv", "-Wl,-rpath,$ORIGIN")
        shutil.copy(folder / "libraries/libuser.so", folder)
        root = host_root.make(folder / "root")
        (root / "etc").mkdir()
        (root / "usr/lib/libv.so").write_bytes(self.provider)
        cache.run([hostfit, "profile", root, "--cpu=haswell", "--gpu=H100", "-o", folder / "root.profile"])

    def write(self, target: str, destination: Path) -> list[Path]:
        inputs = [each for each in TARGETS[target](self) if len(each) <= LONGEST_INPUT]
        for line in FOUND.read_text().splitlines():
            if line.startswith(f"{target} "):
                inputs.append(zlib.decompress(base64.b64decode(line.split()[2])))
        destination.mkdir(parents=True, exist_ok=True)
        files = {destination / hashlib.sha1(each).hexdigest(): each for each in inputs}
        for path, content in files.items():
            path.write_bytes(content)
        return list(files)

    def _compile(self, name: str, source: str, *flags: str, compiler: str = "gcc") -> bytes:
        (self.folder / "source.c").write_text(source)
        cache.run([compiler, *_SMALL, "source.c", *flags, "-o", name], cwd=self.folder)
        return (self.folder / name).read_bytes()

    def elf(self) -> Iterator[bytes]:
        yield self.provider
        yield (self.folder / "libuser.so").read_bytes()
        for flags in ("--hash-style=sysv,-z,execstack", "-z,pack-relative-relocs,-z,x86-64-v3,-F,libc.so.6"):
            yield self._compile("seed.so", _PROVIDER, f"-Wl,{flags}")
        yield self._compile("seed.so", _PROVIDER, "-m32", "-nostdlib")
        yield self._compile("seed.so", _PROVIDER, compiler="aarch64-linux-gnu-gcc")

    def ld_so_cache(self) -> Iterator[bytes]:
        for layout in ("old", "compat", "new"):
            cache.run(["/sbin/ldconfig", "-X", "-c", layout, "-r", self.folder / "root"])
            yield (self.folder / "root/etc/ld.so.cache").read_bytes()

    def archive(self) -> Iterator[bytes]:
        files = {
            "pkg/__init__.py": b"import os",
            "pkg/a.h": b'#include "a_b.h"\n',
            "pkg-1.0.data/scripts/x": b"#!",
        }
        wheel = self.folder / "pkg-1.0-py3-none-any.whl"
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
            yield write_wheel(wheel, files, ["Requires-Dist: a>1; extra == 'b'"], method).read_bytes()
        outer = io.BytesIO()
        with (
            zipfile.ZipFile(outer, "w") as archive,
            archive.open(wheel.name, "w", force_zip64=True) as member,
        ):
            member.write(wheel.read_bytes())
        yield outer.getvalue()

        names = {
            "etc/os-release": b"ID=x\n",
            "usr/" + "n" * 120: b"",
            "usr/.wh..wh..opq": b"",
            "etc/.wh.x": b"",
        }
        for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            layer = _tar(names | {"lib": "usr/lib", "lib64": "/lib"}, form)
            yield from (layer, gzip.compress(layer, mtime=0), zstandard.compress(layer))
        config = json.dumps({"os": "linux", "architecture": "amd64", "config": {"Env": ["A=b"]}}).encode()
        saved = json.dumps([{"Config": "c", "Layers": ["l", "l"], "RepoTags": ["a:b"]}]).encode()
        yield _tar({"manifest.json": saved, "c": config, "l": layer})
        index = json.dumps({"manifests": [{"digest": "s:m"}]}).encode()
        manifest = json.dumps({"config": {"digest": "s:c"}, "layers": [{"digest": "s:l"}]}).encode()
        blobs = {"blobs/s/m": manifest, "blobs/s/c": config, "blobs/s/l": layer}
        yield _tar({"oci-layout": b"{}", "index.json": index} | blobs)

    def package(self) -> Iterator[bytes]:
        files = {"usr/lib/libv.so": self.provider}
        yield package_writer.deb(self.folder, "a", files, "libc6 (>= 2.2), b | c:any", "-Znone").read_bytes()
        yield package_writer.rpm(self.folder, "a", files, "Requires: glibc >= 2.2, b", "w.ufdio").read_bytes()
        linked: package_writer.Files = {"usr/lib/libv.so.1": "libv.so", "usr/a": b"a", "usr/b": b"a", **files}
        for is_compressed in (False, True):
            yield package_writer.rpm_v6(self.folder, "a", linked, ["usr/ghost"], is_compressed).read_bytes()
        yield package_writer.conda(
            self.folder, "a", {"lib/libv.so": self.provider}, ["__glibc >=2.17"]
        ).read_bytes()
        index = json.dumps({"name": "a", "version": "1", "depends": ["b >=1"]}).encode()
        yield _tar({"info/index.json": index, "site-packages/a.py": b"import b"})
        yield _tar({"app/bin/x": "../lib/libv.so", "app/lib/libv.so": self.provider})
        placeholder = {"_path": "lib/libv.so", "prefix_placeholder": "libv.so" * 2, "file_mode": "binary"}
        for listed in (
            {"info/paths.json": json.dumps({"paths": [placeholder]}).encode()},
            {"info/has_prefix": b'a\n/opt/placeholder binary "lib/libv.so"'},
        ):
            yield _tar({"info/index.json": index, "lib/libv.so": self.provider, **listed})

    def conda(self) -> Iterator[bytes]:
        package, wheel = (
            "https://u:p@a.test/t/x/c/linux-64/a-1%212-0.conda",
            "https://a.test/b-1-py3-none-any.whl",
        )
        yield f"@EXPLICIT\n{package}#{'0' * 32}\n${{A}}/b-1-0.tar.bz2\n# pip b @ {wheel}\n".encode()
        yield (
            "a: &a {name: x}\n<<: *a\nchannels: [c, nodefaults, ./d]\nvariables: {A: b}\ndependencies:\n"
            f"- c::a >=1\n- {package}\n- sel(linux): b\n- pip: [b==1]\n"
        ).encode()
        yield (
            "version: 1\nmetadata: {platforms: [linux-64]}\npackage:\n"
            f"- {{manager: conda, platform: linux-64, url: '{package}', hash: {{md5: '{'0' * 32}'}}}}\n"
            f"- {{manager: pip, name: b, category: dev, platform: linux-64, url: '{wheel}'}}\n"
        ).encode()
        yield (
            "version: 7\nplatforms:\n- {name: p, subdir: linux-64, virtual-packages: [__cuda=12]}\n"
            f"environments:\n  default:\n    packages:\n      p:\n      - conda: {package}\n"
            f"      - pypi: {wheel}\n"
            f"      - conda_source: s[0] @ ./s\n"
            f"packages:\n- conda: {package}\n  depends: ['__glibc >=2.17,<3']\n"
            f"- pypi: {wheel}\n  name: b\n"
        ).encode()

    def frozen(self) -> Iterator[bytes]:
        launcher = self.folder / "launcher"
        (self.folder / "source.c").write_text("int main(void) {}")
        kinds: list[package_writer.Files] = [
            {"libpython3.so": self.provider},
            {"a/b.so": self.provider, "c": "a/b.so"},
            {},
        ]
        for members in kinds:
            cache.run(["gcc", "-s", "-Wl,-z,noseparate-code", "source.c", "-o", launcher], cwd=self.folder)
            yield package_writer.freeze(launcher, members, "libpython3.so", _FROZEN).read_bytes()

    def byte_code(self) -> Iterator[bytes]:
        yield from map(package_writer.byte_code, _FROZEN.values())
        yield package_writer.frozen_modules(_FROZEN)

    def hosted(self) -> Iterator[bytes]:
        jni = self._compile("seed.so", "int absent(void); int JNI_OnLoad(void) { return absent(); }")
        inner = package_writer.jar({"linux-x86_64/libj.so": jni, "win32/j.dll": b"MZ\0"})
        yield inner
        yield package_writer.jar({"lib/inner.jar": inner, "a/B.class": b""})
        files: package_writer.Files = {
            "node_modules/@a/b/package.json": b'{"os": ["darwin", "!win32"]}',
            "node_modules/@a/b/prebuilds/darwin-arm64/b.node": b"\xcf\xfa\xed\xfe",
            "node_modules/c/build/Release/c.node": self._compile("seed.so", _ADDON),
        }
        folder = package_writer.lay_out(self.folder / "npm", files)
        cache.run(["tar", "-cf", self.folder / "npm.tar", "-C", folder, "node_modules"])
        yield (self.folder / "npm.tar").read_bytes()

    def squashfs(self) -> Iterator[bytes]:
        files: package_writer.Files = {
            "lib/libv.so": self.provider,
            "lib64": "lib",
            ".singularity.d/env/90-environment.sh": b"A=${B:-c}$D",
        }
        for options in (
            ["-noI", "-noD", "-noF", "-noX"],
            ["-comp", "zstd"],
            ["-comp", "xz", "-no-fragments"],
        ):
            image = package_writer.squashfs(
                package_writer.lay_out(self.folder / "tree", files), "-nopad", *options
            )
            yield image.read_bytes()
        yield package_writer.sif(image).read_bytes()

    def fatbin(self) -> Iterator[bytes]:
        for codec, section, name in (
            ("", ".nv_fatbin", "cudart"),
            ("lz4", ".rodata", "cudnn"),
            ("zstd", ".nv_fatbin", "nccl"),
        ):
            code = fatbin_writer.container(
                fatbin_writer.cubin("90a", "13.0", codec=codec), fatbin_writer.ptx("80", codec=codec)
            )
            code += fatbin_writer.container(fatbin_writer.cubin("52", kernel=False))
            source = fatbin_writer.as_c(code, section) + 'const char *name = "libcublas.so.12";'
            source += "int cudnnGetVersion(void) { return 90100; }"
            source += "int cudaRuntimeGetVersion(int *v) { *v = 12040; return 0; }"
            yield self._compile("seed.so", source, "-O2", f"-Wl,-soname,lib{name}.so.9")

    def bundle(self) -> Iterator[bytes]:
        plain = bundle_writer.bundle("gfx90a:xnack-", "gfx11-generic", "amdgcnspirv")
        packed = [bundle_writer.compressed(plain, version, "zstd") for version in (1, 2, 3)]
        for bundles in (
            [plain],
            *([each] for each in packed),
            [bundle_writer.compressed(plain, 2, "zlib"), plain],
        ):
            yield self._compile("seed.so", bundle_writer.source(*bundles))
        yield self._compile("seed.so", bundle_writer.kpack_source("lib", "../.kpack/@GFXARCH@.kpack"))
        yield bundle_writer.kpack_archive("lib", "gfx90a")

    def profile(self) -> Iterator[bytes]:
        whole = (self.folder / "root.profile").read_bytes()
        yield whole[:100]
        rest, number = whole[40:], 0
        while rest:
            stream = zstandard.ZstdDecompressor().decompressobj()
            yield bytes([number]) + stream.decompress(rest)
            rest, number = stream.unused_data, number + 1

    def python(self) -> Iterator[bytes]:
        for path in sorted(
            [*TOP.glob("data/**/*.py"), *TOP.glob("tests/imports/*.py"), *TOP.glob("fixtures/**/*.py")]
        ):
            yield path.read_bytes()
        # The programs that the tests follow.
        for path in sorted(TOP.glob("tests/imports/*.py")):
            yield from (
                text.replace(b"\\n", b"\n")
                for text in re.findall(rb'"([^"\n]*import[^"\n]*)"', path.read_bytes())
            )
        yield b"# coding: latin-1\nimport ctypes\nctypes.CDLL(f'{__file__!r:>3}' + '\xe9'[::-1] * 2)"

    def policy(self) -> Iterator[bytes]:
        yield from re.findall(rb"```toml\n(.*?)```", (TOP / "docs/gate.md").read_bytes(), re.DOTALL)
        yield cache.run([self.hostfit, "inspect", "libuser.so", "--format=json"], cwd=self.folder).encode()

    def project(self) -> Iterator[bytes]:
        yield from (TOP / "tests/fuzz/projects.txt").read_bytes().split(b"\n----\n")[1:]

    def dockerfile(self) -> Iterator[bytes]:
        yield from (TOP / "tests/fuzz/dockerfiles.txt").read_bytes().split(b"\n----\n")[1:]

    def shell(self) -> Iterator[bytes]:
        yield from (TOP / "tests/fuzz/scripts.txt").read_bytes().split(b"\n----\n")[1:]

    def walk(self) -> Iterator[bytes]:
        for fixture in cpu_fixtures.fixtures(whole=False)[::4]:
            built = fixture.build(self.folder)
            if fixture.machine == "x86_64":
                yield built.read_bytes()
        for header in sorted(TOP.glob("fixtures/cpu/guards/*.h"))[::3]:
            source = (TOP / "fixtures/cpu/entries.c").read_text()
            flags = [
                f"-I{TOP}/fixtures/cpu",
                f'-DGUARD="guards/{header.name}"',
                "-DFEATURE=2",
                "-DTESTED=2",
                "-O2",
            ]
            yield self._compile(
                "seed.so", source, *flags, "-DENTRY_constructor", compiler="aarch64-linux-gnu-gcc"
            )

    def scan(self) -> Iterator[bytes]:
        for flags in (["-mthumb"], ["-marm"], ["-mthumb", "-Os"]):
            options = ["-O2", "-nostdlib", "-mcpu=cortex-a7", "-mfpu=neon-vfpv4", *flags]
            yield self._compile("seed.so", _SWITCH, *options, compiler="arm-linux-gnueabihf-gcc")
        for triplet, cpu in (("powerpc64le-linux-gnu", "-mcpu=power9"), ("s390x-linux-gnu", "-march=z13")):
            yield self._compile(
                "seed.so", _SWITCH, f"--target={triplet}", cpu, "-O2", "-nostdlib", compiler="clang"
            )


def _tar(members: Mapping[str, bytes | str], form: int = tarfile.GNU_FORMAT) -> bytes:
    """A value that is text is where a link leads."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=form) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
        return buffer.getvalue() + bytes(512)


TARGETS: dict[str, Callable[[Corpus], Iterator[bytes]]] = {
    "elf": Corpus.elf,
    "cache": Corpus.ld_so_cache,
    "archive": Corpus.archive,
    "fatbin": Corpus.fatbin,
    "bundle": Corpus.bundle,
    "profile": Corpus.profile,
    "python": Corpus.python,
    "policy": Corpus.policy,
    "project": Corpus.project,
    "shell": Corpus.shell,
    "dockerfile": Corpus.dockerfile,
    "walk": Corpus.walk,
    "scan": Corpus.scan,
    "package": Corpus.package,
    "conda": Corpus.conda,
    "frozen": Corpus.frozen,
    "bytecode": Corpus.byte_code,
    "hosted": Corpus.hosted,
    "squashfs": Corpus.squashfs,
}
