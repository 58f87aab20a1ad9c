"""The parts of `tools/accuracy start` that need no container: its edits, its draw and its scoring."""

import os
import tarfile
from pathlib import PurePosixPath

import pytest

from harness import cache
from harness.accuracy import start
from harness.accuracy.prediction import Prediction
from harness.services import container, edits, image, recipes, sabotages
from harness.services.image import Image
from harness.services.real_start import Start, Trace
from harness.services.survey import Survey

SCRIPT = PurePosixPath("/opt/app/run")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="layers are unpacked with their owners")


@pytest.fixture
def sound(tmp_path, monkeypatch):
    def fill(root):
        (root / "opt/app").mkdir(parents=True)
        (root / "opt/app").chmod(0o750)
        (root / "opt/app/run").write_text("#!/bin/sh\n")
        (root / "usr/bin").mkdir(parents=True)
        (root / "usr/bin/dash").write_text("a shell")
        (root / "usr/bin/sh").symlink_to("/opt/../usr/bin/dash")
        (root / "bin").symlink_to("usr/bin")

    monkeypatch.setenv("HOSTFIT_CACHE", str(tmp_path / "cache"))
    return Image({"Env": ["A=1", "B=2"], "WorkingDir": "/opt/app"}, (image.layer_of("sound", fill),))


def test_there_are_15_images_and_200_sabotages():
    assert (len(recipes.ALL), len(recipes.HELD_OUT)) == (15, 5)
    assert sum(recipe.sabotages for recipe in recipes.ALL.values()) == 200


@as_root
def test_a_removal_is_a_whiteout_that_leaves_its_folders_and_the_shared_root_alone(sound, tmp_path):
    harmed = edits.remove(SCRIPT)(sound)
    with tarfile.open(harmed.patch) as layer:
        assert layer.getnames() == ["opt", "opt/app", "opt/app/.wh.run"]
    cache.link_tree(harmed.root(), tmp_path / "root")
    image.apply_layer(harmed.patch, tmp_path / "root")
    assert not list((tmp_path / "root/opt/app").iterdir())
    assert (tmp_path / "root/opt/app").stat().st_mode & 0o777 == 0o750
    assert (sound.root() / "opt/app/run").exists()


@as_root
def test_the_same_edit_gives_the_same_image(sound):
    keys = [edits.give_to_root(SCRIPT, mode)(sound).key for mode in (0o600, 0o600, 0o744)]
    assert sound.key != keys[0] == keys[1] != keys[2]


@as_root
def test_links_and_first_lines_are_followed_within_the_image(sound):
    survey = Survey(recipes.ALL["c-dynamic"], sound, Trace(opened=[], executed=["./run"]))
    assert survey.programs == [SCRIPT, PurePosixPath("/usr/bin/dash")]
    assert survey.links_to_programs == [PurePosixPath("/usr/bin/sh")]


def test_a_variable_is_set_or_taken_out():
    sound = Image({"Env": ["A=1", "B=2"]}, ())
    assert edits.set_variable("A", None)(sound).env == {"B": "2"}
    assert edits.set_variable("A", "x=y")(sound).env == {"A": "x=y", "B": "2"}


def test_the_draw_is_seeded_and_passes_over_a_kind_that_has_run_out():
    kinds = {"many": [dict.fromkeys("abcdefgh")], "none": [{}], "one": [{"z": None}]}
    drawn = list(sabotages.draw(kinds, 5, "1"))
    assert drawn == list(sabotages.draw(kinds, 5, "1")) != list(sabotages.draw(kinds, 5, "2"))
    assert [name.partition(":")[0] for name in drawn] == ["many", "one", "many", "many", "many"]
    with pytest.raises(cache.HarnessError):
        sabotages.draw(kinds, 10, "1")


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("", (0, 0, [])),
        ("app", (10, 11, [12])),
        ("10", (10, 11, [12])),
        ("app:audio", (10, 12, [])),
        ("77", (77, 0, [])),
        ("77:78", (77, 78, [])),
    ],
)
def test_the_user_is_looked_up_as_an_engine_does(tmp_path, name, numbers):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/passwd").write_text("root:x:0:0::/root:\napp:x:10:11::/home/app:\n")
    (tmp_path / "etc/group").write_text("app:x:11:\naudio:x:12:other,app\n")
    assert tuple(container.user(name, tmp_path).values()) == numbers


STARTS = Start("", "", 1)
STOPS = Start("exit status 3", "ImportError: /v/site-packages/p/_n.so: file too short\nShutting down\n", 1)


def test_the_line_shown_is_the_last_exception():
    assert str(STOPS) == "exit status 3: ImportError: /v/site-packages/p/_n.so: file too short"


@pytest.mark.parametrize(
    ("truth", "predicted", "sabotaged", "with_run", "kind"),
    [
        (STARTS, Prediction("loads"), False, False, None),
        (STARTS, Prediction("fails"), False, False, "false fail"),
        (STARTS, Prediction("unknown"), False, False, "unknown"),
        (STARTS, Prediction("fails"), True, True, "false fail"),
        (STARTS, Prediction("fails"), True, False, None),
        (STARTS, Prediction("error"), True, False, "error"),
        (STOPS, Prediction("loads"), True, False, "false pass"),
        (STOPS, Prediction("unknown"), True, True, "unknown"),
        (STOPS, Prediction("fails", "p/_n.so: file too short"), True, True, None),
        (STOPS, Prediction("fails", "/v/site-packages/p/_n.so: file too short"), True, True, None),
        (STOPS, Prediction("fails", "too short"), True, True, "other line"),
        (STOPS, Prediction("fails"), True, False, None),
    ],
)
def test_the_kind_of_miss(truth, predicted, sabotaged, with_run, kind):
    assert start.miss(truth, predicted, sabotaged=sabotaged, with_run=with_run) == kind
