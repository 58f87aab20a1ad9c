"""Dockerfiles on a small base of this machine's programs, which buildah really builds and starts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.userlands import host_root
from workshop import finding, rules

BASE = "FROM scratch AS base\nCOPY base /\nENV PATH=/usr/bin\nWORKDIR /app\n"
SCRIPT = "#!/bin/sh\necho started\n"
APP = {"main.py": "import lib.core\n", "lib/__init__.py": "", "lib/core.py": ""}


@pytest.fixture(scope="session")
def base(base_machine, tmp_path_factory):
    root = tmp_path_factory.mktemp("builder") / "root"
    subprocess.run(["cp", "-a", base_machine, root], check=True)
    for name in ["bin/ln", "bin/chmod", "bin/mv", "bin/sed", "bin/find", "bin/awk", "sbin/useradd"]:
        host_root.make(root, like=Path("/usr", name))
        shutil.copy(Path("/usr", name), root / "usr/bin")
    (root / "root").chmod(0o700)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    return root


class Context:
    def __init__(self, shop, base):
        self.shop = shop
        self.folder = shop.folder / "context"
        self.folder.mkdir()
        subprocess.run(["cp", "-al", base, self.folder / "base"], check=True)

    def write(self, lines, files):
        for name, text in (files | {"Dockerfile": BASE + lines}).items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(text.encode())

    def really(self):
        """Whether it starts, stops or does not build. Saving is slow, so its start is one more step."""
        if os.geteuid() != 0:
            pytest.skip("only root can build")
        *lines, start = (self.folder / "Dockerfile").read_text().splitlines()
        start = re.sub("^(CMD|ENTRYPOINT)", "RUN", start)
        recipe, storage = self.shop.folder / "recipe", self.shop.folder / "storage"
        recipe.write_text("\n".join([*lines, "ENV IS_BUILT=1", start, "COPY has-started /"]))
        command = [
            "buildah",
            "--storage-driver=vfs",
            f"--root={storage}",
            f"--runroot={storage}/run",
            "build",
        ]
        # buildah would otherwise try to raise these, which not every root may do.
        command += ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096", "--isolation=chroot"]
        done = subprocess.run([*command, "-f", recipe, self.folder], capture_output=True, text=True)
        shutil.rmtree(storage)
        assert "building at STEP" in done.stderr, done.stderr
        if "has-started" in done.stdout:
            return "starts"
        return "stops" if "IS_BUILT" in done.stdout else "does not build"


@pytest.fixture
def context(shop, base):
    return Context(shop, base)


def line_of(found):
    """Counted after the base."""
    return found["source"]["line"] - BASE.count("\n")


SOUND = {
    "stages, arguments and wildcards": (
        "ARG NAME=ma\nCOPY ${NAME}*.py /made/\nCOPY lib /made/lib\n"
        "FROM base\nCOPY --from=base /made/ /srv\nENV A=/srv B=$A\nWORKDIR $A$B\nCMD python3 main.py\n",
        APP | {".dockerignore": "lib\n!lib/*.py\n"},
    ),
    "commands on files": (
        "COPY start.sh .\nRUN set -e; mkdir -p a/b && cp start.sh a/b; mv a c; ln -s c/b d; \\\n"
        "  # a comment\n  sed -i 's/\\r$//' d/start.sh; find c -name '*.txt' -delete; chmod -R go=u,a+x c\n"
        'RUN printf \'%s\\n\' "#!/bin/sh" "exec d/start.sh" >run && chmod 755 run && rm start.sh\n'
        'ENTRYPOINT ["./run"]\n',
        {"start.sh": SCRIPT.replace("\n", "\r\n")},
    ),
    "an account, and a mount that is gone": (
        "RUN useradd -m -u 1234 app\nCOPY --chown=app --chmod=700 start.sh /home/app/\nUSER app\n"
        "RUN --mount=type=bind,source=lib,target=/mnt cp -r /mnt /home/app/lib\n"
        "CMD test ! -e /mnt/core.py && cd && ./start.sh && python3 -c 'import lib.core'\n",
        APP | {"start.sh": SCRIPT},
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_one_passes(shop, context, name):
    context.write(*SOUND[name])
    result = shop.check("context")
    assert (result["verdict"], result["findings"]) == ("loads", [])
    assert any("deployed by context/Dockerfile" in each for each in result["assumptions"])
    assert context.really() == "starts"


BROKEN = {
    "no x bit": ('COPY start.sh .\nCMD ["./start.sh"]\n', {"start.sh": SCRIPT}, "permission-denied", 1),
    "not copied": ('COPY main.py .\nCMD ["python3", "main.py"]\n', APP, "module-missing", 1),
    "left in a stage": (
        "FROM base AS tools\nCOPY --chmod=755 go /opt/bin/\n"
        'FROM base\nCOPY --from=tools /tmp /tmp\nCMD ["go"]\n',
        {"go": SCRIPT},
        "command-missing",
        5,
    ),
    "no account": ('USER app\nCMD ["id"]\n', {}, "user-missing", 1),
    "may not write": ('USER 1234\nCMD ["mkdir", "-p", "/app/data"]\n', {}, "write-forbidden", 1),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_one_fails_at_its_line_and_starts_after_the_patch(shop, context, name):
    lines, files, rule, line = BROKEN[name]
    context.write(lines, files)
    result = shop.check("context/Dockerfile")
    assert (result["verdict"], rules(result), line_of(result["findings"][0])) == ("fails", [rule], line)
    assert context.really() == "stops"
    patch = shop.run("fix", "context/Dockerfile", "--format", "patch")
    assert patch.returncode == 0 and "(verified)" in patch.stdout
    subprocess.run(["git", "apply"], input=patch.stdout, text=True, cwd=shop.folder, check=True)
    assert context.really() == "starts"


@pytest.mark.parametrize(
    "lines",
    ["COPY lib/core.py .\n", "USER 1234\nRUN mkdir /data\n", "RUN source /etc/passwd\n", "RUN id a<4\n"],
    ids=["ignored", "needs root", "only in bash", "not quoted"],
)
def test_a_build_that_stops_fails_at_that_line(shop, context, lines):
    context.write(lines + 'CMD ["id"]\n', APP | {".dockerignore": "**/c*.py\n"})
    assert line_of(finding(shop.check("context"), "build-fails")) == lines.count("\n")
    assert context.really() == "does not build"


def test_what_is_not_understood_may_supply_and_may_break(shop, context):
    line = 'RUN awk \'BEGIN { print "" > "made.py" }\'\n'
    context.write(line + 'CMD ["python3", "-c", "import made"]\n', {})
    result = shop.check("context")
    assert {each["severity"] for each in result["findings"]} == {"unknown"}
    assert "awk" in finding(result, "build-undecided")["message"]
    assert context.really() == "starts"
    context.write(line + 'CMD ["id"]\n', {})
    assert shop.check("context")["verdict"] == "unknown"
    # Only what is copied from that stage is in doubt.
    other = f'FROM base AS other\n{line}FROM base\nCOPY --from=other /app/made.py /srv/x\nCMD ["id"]\n'
    context.write(other, {})
    assert shop.check("context")["verdict"] == "loads"
