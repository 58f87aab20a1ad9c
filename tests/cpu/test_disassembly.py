"""The instructions shown around a CPU finding. Expected answers come from objdump."""

import html
import re

import pytest

from harness import cache
from harness.accuracy.cpu_fixtures import ARM, X86
from workshop import finding

AVX2 = "vpbroadcastd %xmm1, %xmm0"


def constructor(shop, machine, code, *flags):
    source = f'__attribute__((constructor)) static void construct(void) {{ __asm__("{code}"); }}'
    (shop.folder / "subject.c").write_text(source)
    cache.run(
        [*machine.compiler("gcc"), "-O2", "-shared", "subject.c", "-o", "subject.so", *flags], cwd=shop.folder
    )
    return shop.folder / "subject.so"


def shown(shop, machine, cpu, path):
    result = shop.check(path, "--target", machine.root, "--cpu", cpu)
    return finding(result, "illegal-instruction")["disassembly"]


def mnemonics(lines):
    return [line["text"].split()[0] for line in lines]


def assert_as_objdump(machine, path, lines):
    options = ["-M", "intel"] if machine is X86 else []
    listing = cache.run([f"{machine.name}-linux-gnu-objdump", "-d", "-w", *options, path])
    real = {
        int(address, 16): ("".join(bytes.fromhex(part)[::-1].hex() for part in code.split()), mnemonic)
        for address, code, mnemonic in re.findall(r"^ *(\w+):\t([\w ]+)\t(\S+)", listing, re.MULTILINE)
    }
    assert [(line["bytes"], line["text"].split()[0]) for line in lines] == [
        real[line["address"]] for line in lines
    ]


def test_x86_is_decoded_from_the_start_of_the_function(shop):
    # Read from any later byte, the constant is a row of nops.
    code = f"push %rax; mov $0x90909090, %eax; cmp $1, %eax; {AVX2}; pop %rax; xor %eax, %eax"
    path = constructor(shop, X86, code, "-s")
    lines = shown(shop, X86, "nehalem", path)
    assert mnemonics(lines) == ["push", "mov", "cmp", "vpbroadcastd", "pop", "xor"]
    assert [line["at_fault"] for line in lines] == [False, False, False, True, False, False]
    assert_as_objdump(X86, path, lines)


@pytest.mark.parametrize(
    ("machine", "cpu", "code", "expected"),
    [
        (
            X86,
            "nehalem",
            f"jmp 1f; .byte 0x90, 0x90; 1: {AVX2}; jmp 2f; .byte 0x90; 2:",
            ["vpbroadcastd", "jmp"],
        ),
        (ARM, "cortex-a53", "b 1f; .word 0xd503201f; 1: .inst 0x6e819420; b 2f; .word 1; 2:", ["udot", "b"]),
    ],
    ids=["x86", "arm"],
)
def test_data_among_the_code_is_not_shown(shop, machine, cpu, code, expected):
    assert mnemonics(shown(shop, machine, cpu, constructor(shop, machine, code))) == expected


@pytest.mark.parametrize(
    ("machine", "cpu", "code"),
    [
        (X86, "haswell", "rdpid %rax"),  # Capstone 4 reads it as rdseed
        (X86, "haswell", "vpdpbusd %zmm1, %zmm2, %zmm3"),
        (ARM, "cortex-a53", ".arch armv8.1-a; add x1, x1, 1; ldadd x1, x2, [sp]"),
        (ARM, "cortex-a53", ".arch armv8.2-a+sve; add x1, x1, 1; ptrue p0.b"),
    ],
    ids=["rdpid", "vnni", "lse", "sve"],
)
def test_instructions_that_capstone_may_not_know_are_still_right(shop, machine, cpu, code):
    path = constructor(shop, machine, code)
    lines = shown(shop, machine, cpu, path)
    assert mnemonics(line for line in lines if line["at_fault"]) == [code.split("; ")[-1].split()[0]]
    assert_as_objdump(machine, path, lines)


def test_text_shows_it_when_verbose_and_html_always(shop):
    path = constructor(shop, X86, f"push %rax; {AVX2}; pop %rax")
    marked = re.compile(r"→ 0x\w+ +c4e27958c1 +vpbroadcastd xmm0, xmm1")
    for command in (["check", path, "--cpu", "nehalem"], ["inspect", path]):
        assert "push rax" not in shop.run(*command).stdout
        verbose = shop.run(*command, "-v").stdout
        assert "push rax" in verbose
        assert marked.search(verbose)
    page = shop.run("check", path, "--cpu", "nehalem", "--format", "html").stdout
    assert marked.search(html.unescape(page))


def test_json_has_the_field_only_where_there_is_code(shop):
    report, _ = shop.report("inspect", constructor(shop, X86, AVX2, "-Wl,-z,x86-64-v2"))
    uses = {use["reason"]: use["evidence"] for use in report["inspections"][0]["cpu"][0]["required_at_load"]}
    assert mnemonics(uses["executed"]["disassembly"]) == ["vpbroadcastd", "ret"]
    assert "disassembly" not in uses["isa-note"]
