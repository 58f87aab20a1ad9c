"""What `check` and `inspect` say about CPUs. Expected answers come from qemu-user."""

import sys
import sysconfig

import pytest

from harness import cache
from harness.accuracy.cpu_fixtures import ARM, SOURCES, X86, Behaviour, behaviour_in, really
from workshop import finding, rules

AVX2 = '__asm__ volatile("vpbroadcastd %%xmm1, %%xmm0" ::: "xmm0");'
AT_LOAD = "__attribute__((constructor)) static void construct(void) { %s }"


def build(shop, machine, source, *flags, name="subject.so"):
    (shop.folder / "subject.c").write_text(source)
    cache.run([*machine.compiler("gcc"), "-O2", "-fPIC", "subject.c", "-o", name, *flags], cwd=shop.folder)
    return shop.folder / name


def library(shop, machine, source, *flags, name="subject.so"):
    return build(shop, machine, source, "-shared", *flags, name=name)


def agreed(shop, machine, model, path, argv=None):
    """The result of `check`, once it is known to say what really happens."""
    result = shop.check(path, "--target", machine.root, "--cpu", machine.models[model])
    assert behaviour_in(result) == really(
        machine, model, argv or [machine.opener(shop.folder), path], shop.folder
    )
    return result


def requirements(shop, path):
    report, status = shop.report("inspect", path)
    assert status == 0
    (cpu,) = report["inspections"][0]["cpu"]
    return cpu


def features(uses):
    return {use["feature"]: use["reason"] for use in uses}


def guarded(guard, entry, feature, tested):
    macros = f'#define FEATURE {feature}\n#define TESTED {tested}\n#define GUARD "guards/{guard}.h"\n'
    return f'{macros}#define ENTRY_{entry}\n#include "{SOURCES}/entries.c"\n'


def test_cpp_extension_built_for_haswell_is_caught(shop):
    source = (SOURCES / "extension.cc").read_text()
    flags = ["-O2", "-g", "-march=haswell", "-I", sysconfig.get_path("include")]
    path = shop.compile("subject.so", source, *flags, language="c++")
    argv = [sys.executable, "-S", "-c", "import subject; print('loaded', flush=True); subject.use()"]
    crash = finding(agreed(shop, X86, "Nehalem", path, argv), "illegal-instruction")
    assert (crash["severity"], crash["stage"]) == ("error", "crash-at-import")
    assert "-march=haswell" in crash["cause"]
    assert agreed(shop, X86, "SandyBridge", path, argv)["findings"] != []
    assert agreed(shop, X86, "Haswell", path, argv)["findings"] == []
    assert requirements(shop, path)["in_use"]["oldest_cpus"][0] == "haswell"


def test_evidence_names_the_path_the_line_and_the_flags(shop):
    source = (
        f"__attribute__((noinline)) static void kernel(void) {{\n{AVX2}\n}}\n"
        + AT_LOAD % "kernel(); kernel();"
    )
    path = library(shop, X86, source, "-g", "-mavx2")
    cpu = requirements(shop, path)
    (use,) = [each for each in cpu["required_at_load"] if each["feature"] == "avx2"]
    evidence = use["evidence"]
    assert evidence["call_path"] == ["construct", "kernel"]
    assert evidence["instruction"] == "vpbroadcastd xmm0, xmm1"
    assert evidence["source"].endswith("subject.c:2")
    assert evidence["compiler_flags"] == "-mavx2"
    shown = cache.run(["objdump", "-d", f"--start-address={evidence['address']}", path])
    assert "vpbroadcastd" in shown.split(f"{evidence['address']:x}:")[1].splitlines()[0]
    assert (cpu["at_load"]["level"], cpu["at_load"]["oldest_cpus"]) == ("x86-64-v3", ["haswell", "excavator"])


@pytest.mark.parametrize(
    ("guard", "entry", "tested", "where", "reason"),
    [
        ("flag", "constructor", 0, "required_at_load", "executed"),
        ("flag", "constructor", 1, "required_at_load", "executed"),
        ("abort", "constructor", 2, "required_at_load", "refusal"),
        ("flag", "export", 0, "required_in_use", "reached"),
        ("flag", "constructor", 2, "dispatched", "guarded"),
        ("ifunc", "export", 2, "dispatched", "guarded"),
    ],
)
def test_inspect_sorts_features_into_classes(shop, guard, entry, tested, where, reason):
    cpu = requirements(shop, library(shop, X86, guarded(guard, entry, 2, tested), "-s"))
    assert features(cpu[where])["avx"] == reason
    assert (cpu["in_use"]["level"] == "x86-64") == (where == "dispatched")
    assert (cpu["at_load"]["level"] == "x86-64") == (where != "required_at_load")


def test_arm_level_names_the_extension(shop):
    cpu = requirements(shop, library(shop, ARM, guarded("branch", "constructor", 3, 0)))
    assert cpu["at_load"]["description"] == "ARMv8.2 + dotprod"
    assert cpu["at_load"]["oldest_cpus"] == ["cortex-a55"]
    assert cpu["required_at_load"][0]["evidence"]["instruction"] == "udot v0.4s, v1.16b, v1.16b"


def test_refusal_names_what_the_guard_asks_for(shop):
    source = (
        "#include <stdlib.h>\n"
        + AT_LOAD % '__builtin_cpu_init(); if (!__builtin_cpu_supports("popcnt")) abort();'
    )
    path = library(shop, X86, source)
    assert finding(agreed(shop, X86, "core2duo", path), "cpu-refused")["message"].startswith("needs POPCNT ")
    assert agreed(shop, X86, "Nehalem", path)["findings"] == []


def test_abort_on_every_cpu_is_not_blamed_on_this_one(shop):
    path = library(shop, X86, "#include <stdlib.h>\n" + AT_LOAD % "__builtin_cpu_init(); abort();")
    assert really(X86, "Haswell", [X86.opener(shop.folder), path], shop.folder) == Behaviour("Aborted")
    assert not any(each["rule"].startswith("cpu") for each in shop.check(path, "--cpu", "core2")["findings"])


@pytest.mark.parametrize(
    ("machine", "model", "code"),
    [
        (X86, "core2duo", "endbr64; rep bsf %%eax, %%eax; prefetchw (%%rsp); rdsspq %%rax; pause"),
        (X86, "core2duo", "jmp 1f; .byte 0xc4, 0xe2, 0x79, 0x58, 0xc1; 1: nop"),
        (ARM, "cortex-a53", "hint 25; hint 29; hint 34; hint 7; prfm pldl1keep, [sp]"),
        (ARM, "cortex-a53", "b 1f; .word 0x6e819420; 1: nop"),
    ],
    ids=["x86-harmless", "x86-data", "arm-hints", "arm-data"],
)
def test_harmless_encodings_and_data_require_nothing(shop, machine, model, code):
    path = library(shop, machine, AT_LOAD % f'__asm__ volatile("{code}" ::: "memory");')
    assert agreed(shop, machine, model, path)["findings"] == []
    cpu = requirements(shop, path)
    assert cpu["required_at_load"] + cpu["required_in_use"] + cpu["dispatched"] == []


@pytest.mark.parametrize(
    ("flag", "where"), [("-moutline-atomics", "dispatched"), ("-march=armv8.1-a", "required_at_load")]
)
def test_outline_atomics_are_dispatched(shop, flag, where):
    path = library(
        shop, ARM, "int count;\n" + AT_LOAD % "__atomic_fetch_add(&count, 1, __ATOMIC_SEQ_CST);", flag
    )
    assert (agreed(shop, ARM, "cortex-a72", path)["verdict"] == "loads") == (where == "dispatched")
    assert list(features(requirements(shop, path)[where])) == ["atomics"]


def test_call_once_in_the_cpp_runtime_is_no_false_failure(shop):
    source = f"""#include <mutex>
        static bool is_old;
        static std::once_flag once;
        static void detect() {{ __builtin_cpu_init(); is_old = !__builtin_cpu_supports("avx2"); }}
        {AT_LOAD % f"std::call_once(once, detect); if (!is_old) {AVX2}"}"""
    path = shop.compile("subject.so", source, "-O2", language="c++")
    assert agreed(shop, X86, "Nehalem", path)["findings"] == []


@pytest.mark.parametrize(
    "flags", [["-static"], ["-static-pie"], ["-no-pie", "-fno-asynchronous-unwind-tables", "-s"]]
)
def test_other_kinds_of_program_raise_no_alarm(shop, flags):
    path = build(shop, X86, guarded("builtin", "main", 3, 3), *flags, name="program")
    assert agreed(shop, X86, "core2duo", path, [path])["findings"] == []


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
@pytest.mark.parametrize("tested", [0, 2])
def test_a_static_program_is_followed_into_main(shop, flag, tested):
    path = build(shop, X86, guarded("flag", "main", 2, tested), flag, "-s", name="subject")
    assert agreed(shop, X86, "Nehalem", path, [path])["verdict"] == ("loads" if tested else "fails")


def test_dispatched_needs_a_test_as_its_evidence(shop):
    unused = '__attribute__((used)) static void spare(void) { __asm__ volatile("popcnt %eax, %eax"); }'
    cpu = requirements(shop, library(shop, X86, guarded("ifunc", "export", 2, 2) + unused))
    assert features(cpu["not_reached"]) == {"popcnt": "not-reached"}
    assert features(cpu["dispatched"])["avx"] == "guarded"


def test_environment_decides_a_branch(shop):
    path = library(shop, X86, "#include <stdlib.h>\n" + AT_LOAD % f'if (!getenv("PLAIN")) {AVX2}')
    assert agreed(shop, X86, "Nehalem", path)["verdict"] == "fails"
    assert shop.check(path, "--cpu", "nehalem", "--env", "PLAIN=1")["verdict"] == "loads"


def test_lzcnt_is_a_wrong_result_and_no_crash(shop):
    path = library(shop, X86, AT_LOAD % '__asm__ volatile("lzcnt %%eax, %%eax" ::: "eax");')
    assert really(X86, "Nehalem", [X86.opener(shop.folder), path], shop.folder) == Behaviour()
    result = shop.check(path, "--cpu", "nehalem")
    assert result["verdict"] == "loads"
    assert "computes something else" in finding(result, "cpu-in-use")["cause"]


def test_amd_only_instruction(shop):
    path = library(shop, X86, AT_LOAD % '__asm__ volatile("extrq %%xmm1, %%xmm0" ::: "xmm0");')
    assert "SSE4a" in finding(agreed(shop, X86, "Haswell", path), "illegal-instruction")["message"]
    assert shop.check(path, "--cpu", "k10")["findings"] == []
    assert requirements(shop, path)["at_load"]["oldest_cpus"] == ["k10"]


@pytest.mark.parametrize(
    ("name", "source", "is_noted"),
    [
        ("libmkl_rt.so.2", "", True),
        ("libmpi.so.12", "int I_MPI_Stats;", True),
        ("libmpi.so.12", "int MPI_Init;", False),
    ],
)
def test_intel_libraries_earn_a_note_on_amd(shop, name, source, is_noted):
    path = shop.library(name, source)
    result = shop.check(path, "--cpu", "zen3")
    assert (result["verdict"], rules(result)) == ("loads", ["cpu-vendor"] if is_noted else [])
    assert shop.check(path, "--cpu", "haswell")["findings"] == []


def test_target_without_a_cpu_is_not_taken_to_have_a_new_one(shop):
    path = library(shop, X86, AT_LOAD % AVX2)
    result = shop.check(path, "--target", "/")
    assert (result["verdict"], [each["rule"] for each in result["findings"]]) == ("unknown", ["cpu-unnamed"])
    assert shop.check(path, "--target", "/", "--cpu", "haswell")["findings"] == []


def test_hwcaps_folder_is_dispatch(shop):
    (shop.folder / "lib/glibc-hwcaps/x86-64-v3").mkdir(parents=True)
    library(shop, X86, AT_LOAD % AVX2, name="lib/glibc-hwcaps/x86-64-v3/libwork.so")
    library(shop, X86, "", name="lib/libwork.so")
    path = library(
        shop, X86, "", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-Llib", "-lwork", name="lib/subject.so"
    )
    assert agreed(shop, X86, "Nehalem", path)["findings"] == []
    assert features(requirements(shop, shop.folder / "lib")["dispatched"]) == {"avx2": "variant"}


def test_isa_note_is_required_at_load(shop):
    cpu = requirements(shop, library(shop, X86, "", "-Wl,-z,x86-64-v2"))
    assert cpu["at_load"]["level"] == "x86-64-v2"
    assert set(features(cpu["required_at_load"]).values()) == {"isa-note"}


def test_what_is_not_followed_is_counted(shop):
    path = library(shop, X86, "#include <dlfcn.h>\n" + AT_LOAD % '((void (*)(void))dlsym(0, "getpid"))();')
    assert shop.check(path)["cpu_coverage"]["unknown_destinations"] == 1
    assert "1 call with an unknown destination" in " ".join(shop.run("inspect", path).stdout.split())


def test_inspect_does_not_depend_on_jobs(shop):
    path = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"
    outputs = {shop.run("inspect", path, "--format", "json", "--jobs", jobs).stdout for jobs in (1, 3)}
    assert len(outputs) == 1
    assert '"decoded_bytes"' in outputs.pop()


@pytest.mark.parametrize(
    ("sources", "imported", "verdict"),
    [
        ({"__init__.py": "try:\n from . import _fast\nexcept ImportError:\n pass"}, "pkg", "fails"),
        ({"__init__.py": "", "api.py": "from . import _fast"}, "pkg.api", "fails"),
        ({"__init__.py": ""}, "pkg._fast", "fails"),
        ({"__init__.py": "", "api.py": "def speed_up():\n from . import _fast"}, "pkg.api", "loads"),
    ],
    ids=["under-a-handler", "by-a-public-module", "by-the-user", "on-later-use"],
)
def test_crash_fails_the_check_only_if_an_import_reaches_it(shop, sources, imported, verdict):
    module = shop.module("_fast", AT_LOAD % AVX2)
    files = {f"pkg/{name}": text for name, text in sources.items()}
    wheel = shop.wheel(files | {f"pkg/{module.name}": module})
    real = really(X86, "Nehalem", [sys.executable, "-S", "-c", f"import {imported}"], shop.unpack(wheel))
    assert (real.failure is None) == (verdict == "loads")
    result = shop.check(wheel, "--cpu", "nehalem")
    assert (result["verdict"], result["loader_message"]) == (verdict, real.failure)
    assert rules(result) == ["illegal-instruction"]


def test_refusal_that_python_catches_is_a_warning(shop):
    refuse = 'if (!__builtin_cpu_supports("avx")) { PyErr_SetString(PyExc_ImportError, "old"); return NULL; }'
    source = "try:\n from . import _fast\nexcept ImportError:\n pass"
    wheel = shop.package(shop.module("_fast", init=refuse), {"pkg/__init__.py": source})
    assert (
        really(X86, "Nehalem", [sys.executable, "-S", "-c", "import pkg"], shop.unpack(wheel)) == Behaviour()
    )
    assert finding(shop.check(wheel, "--cpu", "nehalem"), "cpu-refused")["severity"] == "warning"


def test_code_that_cannot_be_read_is_reported(shop):
    path = library(shop, X86, AT_LOAD % "")
    data = bytearray(path.read_bytes())
    # The last PT_LOAD now claims a little more than the file has, which the loader maps all the same.
    header = max(at for at in range(64, 64 + 56 * data[56], 56) if data[at : at + 4] == b"\1\0\0\0")
    size = len(data) + 1 - int.from_bytes(data[header + 8 : header + 16], "little")
    data[header + 32 : header + 48] = 2 * size.to_bytes(8, "little")
    path.write_bytes(data)
    assert requirements(shop, path)["coverage"]["unread_files"] == ["subject.so"]
    assert finding(shop.check(path), "code-unread")["files"] == [str(path)]


@pytest.mark.parametrize(("source", "verdict"), [("", "loads"), ("import numpy", "fails")])
def test_guess_at_a_native_import_fails_no_check(shop, source, verdict):
    user = shop.module("_user", 'const char* const kLater = "numpy._core._multiarray_umath";')
    core = shop.module("_core", AT_LOAD % AVX2)
    wheels = [
        shop.package(user, {"pkg/__init__.py": f"from . import _user\n{source}"}),
        shop.package(core, name="numpy"),
    ]
    real = really(X86, "Nehalem", [sys.executable, "-S", "-c", "import pkg"], shop.unpack(*wheels))
    assert (real.failure is None) == (verdict == "loads")
    assert shop.check(*wheels, "--cpu", "nehalem", "--import", "pkg")["verdict"] == verdict


_AVX = '__asm__("vpaddd %ymm0, %ymm0, %ymm0");'
_UNSEEN = "#include <sys/platform/x86.h>\n#define HAS CPU_FEATURE_ACTIVE(AVX2)\n"
_SEEN = '#define HAS (__builtin_cpu_init(), __builtin_cpu_supports("avx2"))\n'
_NEED = 'static void need() { if (!HAS) throw std::runtime_error("no"); }\n'


@pytest.mark.parametrize(
    ("source", "fails"),
    [
        (_UNSEEN + _NEED + AT_LOAD % f"try {{ need(); {_AVX} }} catch (...) {{}}", False),
        (_SEEN + _NEED + AT_LOAD % f"try {{ need(); {_AVX} }} catch (...) {{}}", False),
        (_SEEN + _NEED + AT_LOAD % f"need(); {_AVX}", True),
        (_UNSEEN + AT_LOAD % f"if (!HAS) exit(0); {_AVX}", False),
        (_SEEN + AT_LOAD % f'if (!HAS) {{ execl("/bin/true", "true", NULL); exit(1); }} {_AVX}', False),
        (_SEEN + AT_LOAD % f'if (!HAS) setenv("OLD", "1", 1); if (!getenv("OLD")) {_AVX}', False),
    ],
    ids=["unseen and caught", "caught", "not caught", "exit 0", "exec", "setenv"],
)
def test_other_ways_out_of_a_guard(shop, source, fails):
    headers = "#include <stdlib.h>\n#include <unistd.h>\n#include <stdexcept>\n"
    path = shop.compile("subject.so", headers + source, "-O1", language="c++")
    assert (agreed(shop, X86, "Nehalem", path)["verdict"] == "fails") == fails


def test_a_static_program_is_not_blamed_for_its_c_library(shop):
    path = build(shop, ARM, "int main(void) { return 0; }", "-static", name="program")
    assert agreed(shop, ARM, "cortex-a53", path, [path])["findings"] == []
