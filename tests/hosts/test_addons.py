"""Node addons, against the real node."""

import shutil
import subprocess
from functools import cache

import pytest

import package_writer
from workshop import CLEAN_ENVIRONMENT, MACHINE, finding, rules

HERE, THERE = ("x64", "arm64") if MACHINE == "x86_64" else ("arm64", "x64")
MACH_O = b"\xcf\xfa\xed\xfe\x0c\0\0\x01" + bytes(4096)
NAPI = """
int napi_create_int32(void *, int, void **), absent(void);
int later(void) { return %(later)s; }
void *napi_register_module_v1(void *env, void *exports) {
  void *v; napi_create_int32(env, 7, &v); %(init)s; return v;
}
"""
V8 = """
void node_module_register(void *), absent(void);
static void init(void) { %(init)s; }
static struct { int version, flags; void *words[7]; } module = {%(abi)d, 0, {0, "a.cc", init, 0, "a"}};
__attribute__((constructor)) static void start(void) { node_module_register(&module); }
"""
# As node-gyp-build chooses.
CHOOSER = b"""
const built = __dirname + "/build/Release/a.node";
require(require("fs").existsSync(built) ? built : `./prebuilds/linux-${process.arch}/a.glibc.node`)
"""


@cache
def own_abi():
    return int(subprocess.check_output(["node", "-p", "process.versions.modules"], env=CLEAN_ENVIRONMENT))


def napi(shop, *flags, init="", later="0"):
    return shop.compile("a.node", NAPI % {"init": init, "later": later}, "-Wl,-z,lazy", *flags).read_bytes()


def v8(shop, abi, init=""):
    return shop.compile("a.node", V8 % {"abi": abi, "init": init}, "-Wl,-z,lazy").read_bytes()


def install(shop, files):
    """Gives what node says when it requires the package a: nothing if it loads."""
    app = package_writer.lay_out(shop.folder / "app", {f"node_modules/{name}": files[name] for name in files})
    script = "try { require('a') } catch (e) { console.error(e.message); process.exit(1) }"
    done = subprocess.run(
        ["node", "-e", script], cwd=app, env=CLEAN_ENVIRONMENT, capture_output=True, text=True
    )
    return " ".join(done.stderr.split()) if done.returncode else ""


def agrees(shop, files, expected):
    error = install(shop, files)
    result = shop.check("app")
    assert rules(result) == expected
    assert (result["verdict"] == "fails") == bool(error), error
    return result, error


def test_an_addon_gets_its_symbols_from_node(shop, root):
    # Data is bound at once.
    agrees(shop, {"a/index.node": napi(shop, "-Wl,-z,now"), "node-gyp/gyp.py": b"import absent"}, [])
    for given in ("app", "a.node"):
        assert "JavaScript code is not followed" in shop.check(given)["assumptions"][-1]
    result = shop.check("app", "-t", root)
    assert rules(result) == []
    assert "shows no node" in result["assumptions"][-1]

    agrees(shop, {"a/index.node": napi(shop, "-Wl,-z,now", later="absent()")}, ["symbol-missing"])
    assert rules(shop.check("app", "-t", root)) == ["symbol-missing"]


@pytest.mark.parametrize("kind", ["macos", "foreign", "unlinked", "plain", "abi", "napi calls", "v8 calls"])
def test_a_fault_has_the_line_of_node(shop, foreign, kind):
    make, rule = {
        "macos": (lambda: MACH_O, "library-invalid"),
        "foreign": (lambda: foreign(shop.library("libx.so")), "wrong-architecture"),
        "unlinked": (lambda: napi(shop, shop.library("gone/libgone.so.1")), "library-missing"),
        "plain": (lambda: shop.library("libx.so", "int f;").read_bytes(), "addon-unregistered"),
        "abi": (lambda: v8(shop, 83), "node-abi"),
        "napi calls": (lambda: napi(shop, init="absent()"), "symbol-missing-lazy"),
        "v8 calls": (lambda: v8(shop, own_abi(), "absent()"), "symbol-missing-lazy"),
    }[kind]
    result, error = agrees(shop, {"a/index.node": make()}, [rule])
    assert result["loader_message"].removeprefix("/usr/bin/") in error
    assert rules(shop.check("app/node_modules/a/index.node")) == [rule]


def test_what_is_no_fault(shop):
    agrees(shop, {"a/index.node": v8(shop, own_abi()), "a/Dockerfile.node": b"FROM node"}, [])
    agrees(shop, {"a/index.node": napi(shop, later="absent()")}, ["symbol-missing-lazy"])
    agrees(shop, {"a/index.node": napi(shop), "b/build/Release/b.node": shop.library("libx.so")}, [])


def test_an_init_function_that_may_call_what_is_absent(shop):
    install(shop, {"a/index.node": napi(shop, init="if (v) absent()")})
    assert shop.check("app")["verdict"] == "unknown"


@pytest.mark.parametrize(("library", "verdict"), [("libm.so.6", "loads"), ("libgone.so.1", "unknown")])
def test_an_init_function_that_opens_a_library(shop, library, verdict):
    opens = f'void *dlopen(const char *, int), abort(void); if (!dlopen("{library}", 2)) abort()'
    install(shop, {"a/index.node": napi(shop, init=opens)})
    really_loads = subprocess.run(["node", "a.node"], cwd=shop.folder, env=CLEAN_ENVIRONMENT).returncode == 0
    assert (shop.check("app")["verdict"], really_loads) == (verdict, verdict == "loads")


def test_without_a_node_addons_must_agree_on_one(shop, root):
    install(shop, {"a/index.node": v8(shop, 83), "b/index.node": v8(shop, 83)})
    assert "Node.js 14" in shop.check("app", "-t", root)["assumptions"][-1]
    install(shop, {"a/index.node": v8(shop, 83), "b/index.node": v8(shop, 93)})
    assert rules(shop.check("app", "-t", root)) == ["node-abi"]


def test_the_build_for_the_target_is_judged(shop, foreign):
    broken, sound = napi(shop, shop.library("gone/libgone.so.1")), napi(shop)
    others = {
        "a/index.js": CHOOSER,
        f"a/prebuilds/linux-{THERE}/a.glibc.node": foreign(shop.folder / "a.node"),
        f"a/prebuilds/linux-{HERE}/a.musl.node": broken,
        f"a/prebuilds/darwin-{HERE}/a.node": MACH_O,
    }
    own, built = f"a/prebuilds/linux-{HERE}/a.glibc.node", "a/build/Release/a.node"
    agrees(shop, others | {own: sound}, [])
    assert rules(shop.check("app", "-t", "alpine:3.20")) != []
    agrees(shop, others | {own: broken}, ["library-missing"])
    agrees(shop, others | {own: broken, built: sound}, [])
    agrees(shop, others | {own: sound, built: MACH_O}, ["library-invalid"])
    result, _ = agrees(shop, others, ["build-missing"])
    assert "macOS" in finding(result, "build-missing")["cause"]


@pytest.mark.parametrize(("is_there", "expected"), [(True, []), (False, ["node-abi"])])
def test_one_of_the_builds_for_each_abi_will_do(shop, is_there, expected):
    abis = [83, own_abi() if is_there else 93]
    files = {f"a/linux-{HERE}-{abi}/a.node": v8(shop, abi) for abi in abis}
    chooser = b"require(`./linux-${process.arch}-${process.versions.modules}/a.node`)"
    agrees(shop, files | {"a/index.js": chooser}, expected)


def test_packages_that_are_named_for_their_platform(shop):
    files = {"a/index.js": b"require(`@a/linux-${process.arch}`)", "@a/darwin-arm64/index.node": MACH_O}
    agrees(shop, files, ["build-missing"])
    agrees(shop, files | {f"@a/linux-{HERE}/index.node": napi(shop)}, [])


@pytest.mark.parametrize(("manifest", "verdict"), [(b'{"os": ["darwin"]}', "loads"), (b"{}", "unknown")])
def test_a_package_with_no_build_for_linux(shop, manifest, verdict):
    assert not install(shop, {"a/index.js": b"", "b/package.json": manifest, "b/darwin/b.node": MACH_O})
    result = shop.check("app")
    assert (result["verdict"], rules(result)) == (verdict, ["build-missing"])


@pytest.mark.parametrize(("addon", "expected"), [(napi, []), (lambda shop: MACH_O, ["library-invalid"])])
def test_the_addons_of_an_image(shop, root, addon, expected):
    assert bool(install(shop, {"a/index.node": addon(shop)})) == bool(expected)
    shutil.move(shop.folder / "app", root)
    subprocess.run(["tar", "-cf", "image.tar", "-C", root, "."], cwd=shop.folder, check=True)
    assert rules(shop.check("image.tar")) == expected
