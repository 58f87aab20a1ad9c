"""Has a released hostfit write a profile, a policy and a baseline: record.py HOSTFIT FOLDER

0.1/ was made so, with the program of commit f8573f5 and PYTHONPATH=tests:fixtures. Its every-key.toml and
package note are of kinds that people type, and that program passes the tests of them. A release's folder is
never written again.
"""

import base64
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from release import stand_ins
from workshop import Workshop

_PROFILE_OPTIONS = (
    *("--cpu=nehalem", "--page-size=4096", "--gpu=A100", "--driver=535.104.05", "--include=/opt/extra"),
    *("--env=LD_LIBRARY_PATH=/opt/lib", "--env=CONDA_PREFIX=/opt/conda"),
)


def record(shop, folder):
    def written_by(*arguments):
        shop.run(*arguments, "-o", "output", check=True)
        content = (shop.folder / "output").read_bytes()
        (shop.folder / "output").unlink()
        return content

    stand_ins.machine(shop)
    wheel = stand_ins.old_release(shop).name
    profile = written_by("profile", "root", *_PROFILE_OPTIONS)
    (folder / "node.profile.base64").write_bytes(base64.encodebytes(profile))
    (folder / "initial.toml").write_bytes(written_by("gate", "--init", wheel))
    (folder / "baseline.json").write_bytes(written_by("inspect", wheel, "--format=json"))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(Workshop(Path(scratch), Path(sys.argv[1]).resolve()), Path(sys.argv[2]))
