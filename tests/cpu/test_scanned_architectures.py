"""32-bit ARM, ppc64le and s390x. What runs comes from qemu-arm, and what a file holds from binutils."""

import re
import signal
import subprocess

import pytest

from harness import cache
from workshop import finding, rules

ARM, POWER, S390 = "arm-linux-gnueabihf", "powerpc64le-linux-gnu", "s390x-linux-gnu"
ROOT = f"/usr/{ARM}"
ARMV6 = ["-march=armv6", "-marm", "-mfpu=vfp"]
ARMV7 = ["-march=armv7-a", "-mfpu=vfpv3-d16"]

# With no C library, since Debian's is itself built for ARMv7.
PROGRAM = """
volatile unsigned input = 100, divisor = 7;
__attribute__((noinline)) unsigned work(void) { %s }
void _start(void) {
  register unsigned status __asm__("r0") = work() == 0;
  __asm__ volatile("mov r7, #1; svc #0" : : "r"(status) : "r7");
  __builtin_unreachable();
}
"""
NEON = 0xF2220844  # vadd.i32 q0, q1, q2
THUMB_NEON = 0x0844EF22


def compile_arm(shop, source, *flags, name="subject"):
    (shop.folder / "subject.c").write_text(source)
    cache.run([f"{ARM}-gcc", "-O2", "-nostdlib", "subject.c", "-o", name, *flags], cwd=shop.folder)
    return shop.folder / name


def assemble(shop, triplet, body, *flags, prologue="", strip=True):
    """A library whose one export is `body`."""
    frame = ("", "") if triplet == ARM else (".cfi_startproc", ".cfi_endproc")
    source = f"{prologue}\n.globl f\n.type f, %function\nf: {frame[0]}\n{body}\n{frame[1]}\n.size f, .-f\n"
    (shop.folder / "subject.s").write_text(source)
    cache.run([f"{triplet}-as", *flags, "subject.s", "-o", "subject.o"], cwd=shop.folder)
    link = ["-shared", "--eh-frame-hdr", "-z", "noexecstack", *(["-s"] if strip else [])]
    cache.run([f"{triplet}-ld", *link, "subject.o", "-o", "subject.so"], cwd=shop.folder)
    return shop.folder / "subject.so"


def assemble_arm(shop, mode, body):
    # Attribute 28 says that floats are passed in VFP registers, without which the loader refuses the file.
    prologue = f".syntax unified\n.arch armv7ve\n.fpu neon-vfpv4\n.eabi_attribute 28, 1\n.{mode}"
    return assemble(shop, ARM, body, prologue=prologue)


def cpu_of(shop, path, *options):
    report, status = shop.report("inspect", path, *options)
    assert status == 0
    (cpu,) = report["inspections"][0]["cpu"]
    return cpu


def uses_of(cpu):
    return {
        use["feature"]: use for key in ("required_at_load", "required_in_use", "present") for use in cpu[key]
    }


def really(model, path):
    """The line that a shell prints, or None when the program runs."""
    command = ["prlimit", "--core=0", "qemu-arm-static", "-cpu", model, path]
    status = subprocess.run(command, capture_output=True).returncode
    assert status <= 0
    return signal.strsignal(-status) if status else None


def check(shop, path, cpu):
    return shop.check(path, "--target", ROOT, "--cpu", cpu)


@pytest.mark.parametrize("model", ["arm1176", "cortex-a8", "cortex-a9", "cortex-a7", "cortex-a15"])
@pytest.mark.parametrize(
    ("flags", "body"),
    [
        (ARMV6, "return input * 0x1234 + (unsigned)(input * 1.5);"),
        ([*ARMV7, "-mthumb"], "return input * 0x1234;"),
        ([*ARMV7, "-marm"], "return input * 0x1234;"),
        (["-mcpu=cortex-a7", "-mfpu=vfpv4", "-marm"], "return input / divisor;"),
        (["-mcpu=cortex-a7", "-mfpu=vfpv4", "-mthumb"], "return input / divisor;"),
        (["-march=armv7-a", "-mfpu=vfpv4"], "return __builtin_fma(input, divisor, input);"),
    ],
    ids=["armv6", "armv7-thumb", "armv7-arm", "idiva", "idivt", "vfpv4"],
)
def test_verdict_is_that_of_qemu(shop, model, flags, body):
    path = compile_arm(shop, PROGRAM % body, *flags, "-static", "-s")
    result = check(shop, path, model)
    line = really(model, path)
    # ARMv6 takes some Thumb-2 instructions for the second half of a call, and jumps astray.
    if line == "Segmentation fault":
        assert "segmentation fault" in result["findings"][0]["cause"]
    else:
        assert result["loader_message"] == line
    assert rules(result)[:1] == (["illegal-instruction"] if line else [])


def test_armv7_library_fails_on_a_raspberry_pi_zero_and_its_armv6_twin_is_silent(shop):
    source = "unsigned f(unsigned a) { return a ? a * 0x1234 : 1; }"
    path = compile_arm(shop, source, *ARMV7, "-shared", name="libv7.so")
    assert "Tag_CPU_arch: v7" in cache.run(["readelf", "-A", path])
    crash = finding(check(shop, path, "raspberrypi-zero"), "illegal-instruction")
    assert (crash["severity"], crash["loader_message"]) == ("error", "Illegal instruction")
    assert "-march=armv6" in crash["fixes"][0]
    assert sum(line["at_fault"] for line in crash["disassembly"]) == 1
    assert check(shop, path, "raspberrypi2")["findings"] == []
    twin = compile_arm(shop, source, *ARMV6, "-shared", name="libv6.so")
    assert check(shop, twin, "raspberrypi-zero")["findings"] == []


def test_kernel_behind_a_cpu_test_is_a_note_though_the_linker_marks_the_file(shop):
    (shop.folder / "kernel.s").write_text(
        ".arch armv7-a\n.fpu neon\n.eabi_attribute 28, 1\n.globl kernel\n.type kernel, %function\n"
        "kernel: movw r0, #1; vadd.i32 q0, q1, q2; bx lr\n"
    )
    source = "long getauxval(long); void kernel(void); void f(void) { if (getauxval(16) & 4096) kernel(); }"
    flags = [*ARMV6, "-shared", "-fPIC", "kernel.s", f"{ROOT}/lib/libc.so.6", "-Wl,-z,noexecstack"]
    path = compile_arm(shop, source, *flags, name="subject.so")
    assert re.search("Tag_CPU_arch: v7.*NEONv1", cache.run(["readelf", "-A", path]), re.DOTALL)
    result = check(shop, path, "arm1176")
    assert (result["verdict"], rules(result)) == ("loads", ["cpu-present"])
    assert result["findings"][0]["severity"] == "note"
    assert check(shop, path, "cortex-a8")["findings"] == []


def test_optional_unit_that_loading_does_not_reach_is_a_warning(shop):
    path = assemble_arm(shop, "arm", "vadd.i32 q0, q1, q2; bx lr")
    result = check(shop, path, "tegra2")
    assert (result["verdict"], rules(result)) == ("loads", ["cpu-in-use"])


@pytest.mark.parametrize("mode", ["arm", "thumb"])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("vadd.f64 d0, d1, d2", {"vfp"}),
        ("vmov.f64 d0, #1.0", {"vfpv3"}),
        ("vadd.f64 d16, d1, d2", {"vfp", "vfpv3", "vfpd32"}),
        ("vfma.f32 s0, s1, s2", {"vfpv4"}),
        ("vadd.i32 q0, q1, q2", {"neon"}),
        ("sdiv r0, r1, r2", {"idiv"}),
        ("dmb ish", {"armv7"}),
    ],
)
def test_arm_features_in_a_stripped_file(shop, mode, code, expected):
    path = assemble_arm(shop, mode, f"{code}; bx lr")
    uses = uses_of(cpu_of(shop, path))
    uses.pop("thumb2", None)
    assert set(uses) == {name.replace("idiv", "idiv" + mode[0]) for name in expected}
    listing = cache.run([f"{ARM}-objdump", "-d", "subject.o"], cwd=shop.folder)
    assert all(f"\t{use['evidence']['instruction'].split()[0]}\t" in listing for use in uses.values())


@pytest.mark.parametrize(("mode", "word"), [("arm", NEON), ("thumb", THUMB_NEON)])
@pytest.mark.parametrize(
    "body",
    [
        "ldr r0, 1f; bx lr; .p2align 2; 1: .word {0}; bx lr",
        "ldr r0, 1f; b 2f; .p2align 2; 1: .word {0}; 2: bx lr",
        "push {{lr}}; ldr r0, 1f; bl 2f; .p2align 2; 1: .word {0}; 2: b 2b",
        "push {{lr}}; vldr d0, 1f; bl 2f; .p2align 2; 1: .word {0}, {0}; 2: b 2b",
        "push {{lr}}; adr r0, 1f; bl 2f; .p2align 2; 1: .word {0}, {0}; 2: b 2b",
    ],
    ids=["after-return", "inside", "after-call", "double", "pointed-to"],
)
def test_literal_pool_is_not_code(shop, mode, word, body):
    assert "neon" not in uses_of(cpu_of(shop, assemble_arm(shop, mode, body.format(word))))
    assert "neon" in uses_of(cpu_of(shop, assemble_arm(shop, mode, f".word {word}; bx lr")))


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
@pytest.mark.parametrize(
    "entry",
    [
        "int f(int a) { return kernel(a) + 1; }",
        "int (*table[])(int) = {kernel};",
        "void *f(void) { return kernel; }",
        "int g(int); int f(int a) { switch (a) { case 1: return g(3); case 2: return g(9) + 1;"
        " case 3: return 5; case 4: return g(a) * 3; case 5: return kernel(a) + 2;"
        " case 6: return g(0) - 4; } return 0; }",
    ],
    ids=["call", "table", "address", "switch"],
)
def test_static_functions_are_found_without_symbols(shop, mode, entry):
    kernel = (
        '__attribute__((noinline)) static int kernel(int a) { __asm__("vadd.i32 q0, q1, q2"); return a; }'
    )
    flags = ["-march=armv7-a", "-mfpu=neon", mode, "-shared", "-fPIC", "-s"]
    assert "neon" in uses_of(cpu_of(shop, compile_arm(shop, kernel + entry, *flags, name="subject.so")))


def test_a_switch_whose_table_lies_elsewhere(shop):
    """GCC 14 writes this."""
    body = (
        "ldr r3, 1f; add r3, pc, r3; ldrb r0, [r3, r0]; add pc, pc, r0, lsl #2; nop;"
        " mov r0, #5; bx lr; {} bx lr; 1: .word 64; .word {}; bx lr"
    )
    assert "neon" in uses_of(cpu_of(shop, assemble_arm(shop, "arm", body.format(f".word {NEON};", 0))))
    assert "neon" not in uses_of(cpu_of(shop, assemble_arm(shop, "arm", body.format("", NEON))))


def test_conditional_thumb_instruction_is_shown_with_its_condition(shop):
    body = "cmp r0, #0; itttt eq; moveq r1, r2; moveq r2, r3; moveq r3, r1; sdiveq r0, r1, r2; bx lr"
    evidence = uses_of(cpu_of(shop, assemble_arm(shop, "thumb", body)))["idivt"]["evidence"]
    assert [line["text"].split()[0] for line in evidence["disassembly"]] == [
        "itttt",
        *["moveq"] * 3,
        "sdiveq",
        "bx",
    ]


@pytest.mark.parametrize(
    ("triplet", "code", "expected"),
    [
        (POWER, "add 3, 4, 5; blr", set()),
        (POWER, "vaddubm 1, 2, 3; blr", {"altivec"}),
        (POWER, "beq 1f; blr; 1: xxlor 1, 2, 3; vaddudm 1, 2, 3; blr", {"vsx", "arch_2_07"}),
        # A traceback table follows a zero word, and holds the function's name.
        (POWER, "blr; .long 0, 0x10221800", set()),
        (POWER, "bctr; 0: .long 1f-0b, 2f-0b; 1: blr; 2: vaddubm 1, 2, 3; blr", {"altivec"}),
        (S390, "agr %r2, %r3; br %r14", set()),
        (
            S390,
            "br %r1; agrk %r2, %r3, %r4; locgrne %r2, %r3; br %r14",
            {"distinct_operands", "load_on_condition"},
        ),
        (S390, "bras %r1, 1f; .long 0xb9e84023; 1: br %r14", set()),
    ],
)
def test_power_and_s390x_features_are_only_present(shop, triplet, code, expected):
    cpu = cpu_of(shop, assemble(shop, triplet, code, "-mpower8" if triplet == POWER else "-march=z13"))
    assert {use["feature"] for use in cpu["present"]} == expected
    assert cpu["required_at_load"] == cpu["required_in_use"] == cpu["dispatched"] == []
    assert cpu["coverage"]["undecodable"] == 0
    listing = cache.run([f"{triplet}-objdump", "-d", "subject.so"], cwd=shop.folder)
    for evidence in (use["evidence"] for use in cpu["present"]):
        assert re.search(rf" {evidence['address']:x}:\t.*\t{evidence['instruction'].split()[0]}\s", listing)


@pytest.mark.parametrize(
    ("triplet", "flag", "code", "after"),
    [
        (POWER, "-mpower10", "lxvp 2, 0(3); vaddubm 1, 2, 3; blr", "altivec"),
        (S390, "-march=arch14", "vclfnh %v1, %v2, 2, 0; agrk %r2, %r3, %r4; br %r14", "distinct_operands"),
    ],
)
def test_what_capstone_does_not_know_is_counted_and_stepped_over(shop, triplet, flag, code, after):
    cpu = cpu_of(shop, assemble(shop, triplet, code, flag))
    assert cpu["coverage"]["undecodable"] == 1
    assert uses_of(cpu)[after]["evidence"]["disassembly"][0]["text"] == "(not decoded)"


def test_audit_and_baselines_ignore_scanned_features(shop):
    def wheel(body):
        path = assemble_arm(shop, "thumb", body)
        return shop.wheel({"pkg/__init__.py": "", "pkg/libf.so": path}, tag="py3-none-manylinux_2_31_armv7l")

    (shop.folder / "baseline.json").write_text(shop.run("inspect", wheel("bx lr"), "--format=json").stdout)
    (shop.folder / "hostfit.toml").write_text(f'baseline = "baseline.json"\ntargets = ["{ROOT}"]\n')
    newer = wheel("dmb ish; vadd.i32 q0, q1, q2; bx lr")
    assert cpu_of(shop, newer)["in_use"]["description"] == "ARMv7 + NEON"
    for command in ("audit", "gate"):
        report, status = shop.report(command, newer)
        assert status == 0
        assert [rule for result in report["results"] for rule in rules(result)] == []


def test_scan_does_not_depend_on_jobs(shop):
    # Several stretches, which call static functions in each other.
    parts = [
        f".globl g{n}; .type g{n}, %function; g{n}: b s{2 - n}; .rept 40000; nop; .endr; s{n}: {code}; bx lr"
        for n, code in enumerate(["sdiv r0, r1, r2", "vadd.i32 q0, q1, q2", "dmb"])
    ]
    path = assemble_arm(shop, "arm", "bx lr\n" + "\n".join(parts))
    alone = cpu_of(shop, path, "-j1")
    assert set(uses_of(alone)) == {"idiva", "neon", "armv7"}
    assert cpu_of(shop, path, "-j4") == alone


def test_damaged_attributes_demand_nothing(shop):
    path = assemble_arm(shop, "arm", "dmb; bx lr")
    data = path.read_bytes()
    start = data.index(b"aeabi\0") - 4
    path.write_bytes(data[:start] + b"\xff\xff\xff\x7f" + data[start + 4 :])
    assert [use["reason"] for use in uses_of(cpu_of(shop, path)).values()] == ["present"]
