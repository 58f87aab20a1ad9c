import re
import subprocess

from workshop import CLEAN_ENVIRONMENT, TOP


def test_the_first_example_is_what_hostfit_prints(hostfit):
    example = re.search(r"\$ tools/run (.*?)\n(.*?)\$ tools/test", (TOP / "README.md").read_text(), re.DOTALL)
    done = subprocess.run(
        [hostfit, *example[1].split()], cwd=TOP, env=CLEAN_ENVIRONMENT, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, example[2])
