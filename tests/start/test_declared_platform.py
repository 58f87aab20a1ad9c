"""`audit` of an image. qemu says on which CPUs its program starts."""

import json
import subprocess

import pytest

from workshop import MACHINE

pytestmark = pytest.mark.skipif(MACHINE != "x86_64", reason="the variants are those of amd64")


@pytest.mark.parametrize(
    ("instruction", "platform", "cpu", "severities"),
    [
        ("vpbroadcastd %xmm1, %xmm0", {}, "Nehalem", ["error"]),
        ("vpbroadcastd %xmm1, %xmm0", {"variant": "v2"}, "Nehalem", ["error"]),
        ("vpbroadcastd %xmm1, %xmm0", {"variant": "v3"}, "Haswell", []),
        ("pshufb %xmm1, %xmm0", {}, "qemu64", ["warning"]),
        ("nop", {}, "qemu64", []),
    ],
)
def test_the_variant_is_held_against_the_floor(shop, machine, instruction, platform, cpu, severities):
    source = f'int main(void) {{ __asm__ volatile("{instruction}"); return 0; }}'
    subprocess.run(["gcc", "-xc", "-", "-o", "serve"], input=source, text=True, cwd=shop.folder, check=True)
    real = subprocess.run(["qemu-x86_64-static", "-cpu", cpu, "serve"], cwd=shop.folder, capture_output=True)
    assert (real.returncode != 0) == bool(severities)

    machine.put({"app/serve": shop.folder / "serve"})
    image = machine.image(["/app/serve"])
    config = shop.folder / image / "config"
    config.write_text(json.dumps(json.loads(config.read_text()) | platform))
    report, status = shop.report("audit", image)
    found = [each for each in report["results"][0]["findings"] if each["rule"] == "declared-platform"]
    assert ([each["severity"] for each in found], status) == (severities, int(severities == ["error"]))
