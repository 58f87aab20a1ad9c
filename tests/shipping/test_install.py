"""What `cmake --install` gives works outside the checkout."""

import subprocess

import pytest

pytestmark = pytest.mark.plain_build


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def prefix(shop):
    run("cmake", "--install", shop.hostfit.parent, "--prefix", shop.folder / "prefix")
    return shop.folder / "prefix"


def test_the_wheel_carries_its_libraries(shop, prefix):
    run("cmake", "--install", shop.hostfit.parent, "--prefix", prefix, "--component", "wheel")
    for line in run("ldd", prefix / "bin/hostfit").splitlines():
        assert (
            line.strip().startswith(("linux-", "/lib", "libc.", "libm.", "libz.", "libstdc++.", "libgcc_s."))
            or str(prefix) in line
        )
    assert run(prefix / "bin/hostfit", "--version") == shop.run("--version").stdout


def test_the_man_page_is_sound_and_whole(prefix):
    page = prefix / "share/man/man1/hostfit.1"
    assert run("groff", "-man", "-ww", "-z", page) == ""
    text = run("groff", "-man", "-Tascii", "-P-cbou", page)
    assert all(
        words in text for words in ("hostfit check [OPTION]... PATH...", "-t, --target T", "EXIT STATUS")
    )


_COMPLETIONS = [
    ("hostfit ch", ["check"]),
    ("hostfit check --ign", ["--ignore-tags"]),
    ("hostfit check --format j", ["json", "junit"]),
    ("hostfit check x --cpu hasw", ["haswell"]),
    ("hostfit check -t ubuntu:18", ["ubuntu:18.04"]),
    ("hostfit explain version-mis", ["version-missing"]),
    ("hostfit audit dis", ["dist.whl"]),
]


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_completions(shop, prefix, shell):
    (shop.folder / "dist.whl").touch()
    for line, expected in _COMPLETIONS:
        if shell == "bash":
            script = 'source "$0"; COMP_WORDBREAKS= COMP_LINE=$1 COMP_POINT=${#1} _hostfit; '
            script += 'printf "%s\\n" "${COMPREPLY[@]}"'
            command = ["bash", "-c", script, prefix / "share/bash-completion/completions/hostfit", line]
        else:
            script = "source $argv[1]; complete -C $argv[2]"
            command = [
                "fish",
                "-N",
                "-c",
                script,
                prefix / "share/fish/vendor_completions.d/hostfit.fish",
                line,
            ]
        offered = run(
            *command, cwd=shop.folder, env={"PATH": f"{prefix}/bin:/usr/bin", "HOME": str(shop.folder)}
        )
        assert [each.split("\t")[0] for each in offered.splitlines()] == expected


def test_zsh_completions(shop, prefix):
    # zsh completes only on a terminal, and its own module zpty supplies one.
    script = """
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -uD"
        zpty -w shell "hostfit() { print -r got\\:\\$*\\;end; }"
        zpty -w shell "$2"$'\\t'
        zpty -r shell line '*got:*;end*'; zpty -d shell; print -r $line"""
    (shop.folder / "dist.whl").touch()
    for line, expected in _COMPLETIONS:
        if len(expected) == 1:
            shown = run(
                "zsh",
                "-fc",
                script,
                "zsh",
                prefix / "share/zsh/vendor-completions",
                line,
                cwd=shop.folder,
                timeout=120,
            )
            assert "got:" + " ".join([*line.split()[1:-1], *expected]) in shown
