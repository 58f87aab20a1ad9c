import re
import subprocess

from manual import README, assert_shown
from workshop import CLEAN_ENVIRONMENT, TOP


def test_the_quick_start_is_what_hostfit_prints(hostfit):
    example = re.search(r"\$ tools/run (.*?)\n(.*?)\$ tools/test", README.read_text(), re.DOTALL)
    done = subprocess.run(
        [hostfit, *example[1].split()], cwd=TOP, env=CLEAN_ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert_shown(done.stdout, example[2])
