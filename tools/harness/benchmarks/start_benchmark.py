"""`tools/bench start`: `check` of a saved image, against really starting it."""

import shlex
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import cache, markdown
from harness.benchmarks.timing import ANY_VERDICT, Contender, Timed, race
from harness.services import building, real_start, recipes
from harness.services.image import Image, scratch_folder
from harness.services.recipes import Recipe


@dataclass(frozen=True)
class RealStart:
    recipe: Recipe
    image: Image

    def seconds(self) -> float:
        """From runc's start to the last route's answer. Unpacking the image is not counted."""
        start = real_start.now(self.recipe, self.image)
        if start.stopped:
            raise cache.HarnessError(f"{self.recipe.name} does not start: {start}")
        return start.seconds


def run(hostfit: Path, runs: int, names: Sequence[str]) -> bool:
    rows, with_run, without_run = [], [], []
    for name, image in building.images([recipes.ALL[name] for name in names]).items():
        cache.progress(f"timing {name}")
        with scratch_folder() as scratch:
            archive = Path(scratch, "app.tar")
            image.write_archive(archive)
            contenders: Mapping[str, Timed] = {
                "real": RealStart(recipes.ALL[name], image),
                "run": Contender(
                    [hostfit, "check", archive, "--run", shlex.join(image.command)], ANY_VERDICT
                ),
                "plain": Contender([hostfit, "check", archive], ANY_VERDICT),
            }
            race(contenders, 1)  # fills the page cache
            real, given, plain = race(contenders, runs).values()
            size = f"{archive.stat().st_size / 1e6:,.0f} MB"
        with_run.append(given / real)
        without_run.append(plain / real)
        times = [f"{seconds * 1000:,.0f} ms" for seconds in (real, given, plain)]
        rows.append([name, size, *times[:2], f"{with_run[-1]:.2f}", times[2], f"{without_run[-1]:.2f}"])
    print(
        markdown.table(["Image", "Size", "Real start", "hostfit --run", "Ratio", "No --run", "Ratio"], rows)
    )
    for title, ratios in (("With --run", with_run), ("Without", without_run)):
        print(f"{title}: geometric mean {statistics.geometric_mean(ratios):.2f}, greatest {max(ratios):.2f}.")
    print("Goal: none over 1 with --run.")
    return max(with_run) <= 1
