"""Asks pip what it would install on another platform, or has it download files. Nothing is built.

hostfit starts this with `python -I -S`, so no .pth file runs. The job is JSON on descriptor 4, and the
answer is JSON on standard output. pip's own words go to standard error. It must run on Python 3.6.
Jobs that resolve come one after another, as `Conversation` in src/fetch/program.h says.

pip has no such interface: by itself it evaluates markers for this machine, and either builds a source to
learn its metadata or takes an older wheel in silence. So a few of its functions are replaced here.
"""

import contextlib
import email
import functools
import glob
import hashlib
import importlib
import io
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Dict, FrozenSet, List, NoReturn, Set, Tuple

NO_PIP = 90
LARGEST_SOURCE = 256 << 20
# Of pip.conf, as data/fetch/variables.tsv has it for variables.
PLACES = ("index-url", "extra-index-url", "no-index", "find-links")
CHOICES = ("pre", "prefer-binary", "no-binary", "only-binary", "uploaded-prior-to")
ACCESS = (
    "trusted-host",
    "cert",
    "client-cert",
    "proxy",
    "timeout",
    "default-timeout",
    "retries",
    "keyring-provider",
)

output, sys.stdout = sys.stdout, sys.stderr
# By URL.
needs_of_sources: Dict[str, str] = {}
# The rest are of the present job.
job: Dict[str, Any] = {}
answer: Dict[str, Any] = {}
# By project: each file that an index listed.
listed_files: Dict[str, List[Any]] = {}
left_out: Set[str] = set()
stand_ins: Set[str] = set()


def inner(name: str) -> Any:
    return importlib.import_module("pip._internal." + name)


def replaces(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The new function gets the old one as its first argument."""
    old = getattr(owner, name)
    return lambda new: setattr(owner, name, lambda *args, **keywords: new(old, *args, **keywords))


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read_job() -> None:
    for each in (job, answer, listed_files, left_out, stand_ins):
        each.clear()
    with open("/dev/fd/4", encoding="utf-8") as file:
        job.update(json.load(file))
    answer.update(packages=[], sources={}, own_indexes=[], listed=[])
    left_out.update(job.get("left_out", []))


def write_answer(words: str = "") -> None:
    print(words, answer.get("trouble", ""), file=sys.stderr, flush=True)
    print(json.dumps(answer), file=output, flush=True)


def finish(status: int, words: str = "") -> NoReturn:
    """At once, since pip would report an exit from within it as a crash."""
    write_answer(words)
    os._exit(status)


def find_pip() -> None:
    prefix = os.path.dirname(os.path.dirname(sys.executable))
    is_venv = os.path.exists(os.path.join(prefix, "pyvenv.cfg"))
    if is_venv:
        sys.prefix = prefix
    own = site.getsitepackages([sys.prefix])
    bundled = glob.glob(os.path.join(sysconfig.get_path("stdlib"), "ensurepip/_bundled/pip-*.whl"))
    for folder in ([] if is_venv else [site.getusersitepackages()]) + own + bundled:
        if not any((os.path.realpath(folder) + "/").startswith(each + "/") for each in job["untrusted"]):
            sys.path.append(folder)
    if job["pip"]:
        sys.path.insert(0, job["pip"])
    try:
        inner("resolution.resolvelib.resolver")
        version = importlib.import_module("pip").__version__
    except ImportError:
        sys.exit(NO_PIP)
    if [int(part) for part in re.findall(r"\d+", version)[:2]] < [20, 3]:
        sys.exit(NO_PIP)


def confine() -> None:
    @replaces(subprocess.Popen, "__init__")
    def start_only_keyring(old: Any, process: Any, args: Any, *rest: Any, **keywords: Any) -> None:
        if os.path.basename(args[0]) != "keyring":
            raise PermissionError("hostfit lets pip start no program")
        old(process, args, *rest, **keywords)

    # It would ask other programs about this machine.
    inner("network.session").user_agent = lambda: "pip/" + importlib.import_module("pip").__version__

    @replaces(inner("cli.parser").ConfigOptionParser, "_get_ordered_configuration_items")
    def only_index_settings(old: Any, parser: Any) -> Any:
        if os.environ.get("SSL_CERT_FILE"):
            yield "cert", os.environ["SSL_CERT_FILE"]
        for key, value in old(parser):
            if key in CHOICES + ACCESS or (job["uses_own_indexes"] and key in PLACES):
                yield key, value

    @replaces(inner("network.session").PipSession, "send")
    def note_trouble(old: Any, session: Any, request: Any, **keywords: Any) -> Any:
        if request.url.startswith("file:"):
            return old(session, request, **keywords)
        if job["offline"]:
            finish(1, "--offline: " + request.url + " cannot be fetched")
        # pip goes on without an index that does not answer, and then says that it found no release.
        try:
            response = old(session, request, **keywords)
        except Exception as error:
            answer["trouble"] = "{} does not answer: {}".format(request.url, error)
            raise
        if response.status_code >= 400 and response.status_code != 404:
            answer["trouble"] = "{} answers {} {}".format(request.url, response.status_code, response.reason)
        return response


def read_indexes_once() -> None:
    """Most of pip's time goes to pages that list thousands of files, nearly all for other platforms."""
    pages: Dict[str, Any] = {}  # by URL
    parsed: Dict[Any, List[Any]] = {}  # the links of each page
    finders, collectors = inner("index.package_finder"), inner("index.collector").LinkCollector

    @replaces(collectors, "fetch_response" if hasattr(collectors, "fetch_response") else "fetch_page")
    def fetch_page(old: Any, collector: Any, location: Any, **keywords: Any) -> Any:
        if location.is_file:
            return old(collector, location, **keywords)
        if not job["offline"] and pages.get(location.url) is None:
            pages[location.url] = old(collector, location, **keywords)
        return pages.get(location.url)

    @replaces(finders, "parse_links")
    def parse_page(old: Any, page: Any, *rest: Any, **keywords: Any) -> Any:
        if page not in parsed:
            parsed[page] = list(old(page, *rest, **keywords))
        return parsed[page]

    names: Dict[str, Tuple[str, str]] = {}  # by URL: the file's normal name, and a wheel's last two tags
    verdicts: Dict[Any, Dict[Any, Any]] = {}  # of pip's, by its settings and the file

    # Of the target, a verdict depends only on its Python and on which of the wheel's platforms it has.
    @replaces(finders.PackageFinder, "evaluate_links")
    def pass_over_foreign_wheels(old: Any, finder: Any, link_evaluator: Any, links: Any) -> Any:
        project = normal(link_evaluator.project_name)
        fitting = functools.lru_cache(maxsize=None)(fitting_platforms)
        kept = []
        for link in links:
            url = link.url
            if url not in names:
                tags = re.search(r"[^-]+-[^-]+(?=\.whl$)", link.filename)
                names[url] = normal(link.filename), tags.group().lower() if tags else "none-any"
            if names[url][0].startswith(project + "-"):
                listed_files.setdefault(project, []).append(link)
            if "platforms" in job and fitting(names[url][1]):
                kept.append(link)
        settings = {name: value for name, value in vars(link_evaluator).items() if name != "_target_python"}
        python = job.get("abi"), job.get("markers", {}).get("python_full_version")
        known = verdicts.setdefault((repr(settings), python), {})

        @replaces(link_evaluator, "evaluate_link")
        def evaluate_once(evaluate: Any, link: Any) -> Any:
            key = link.url, link.requires_python, fitting(names[link.url][1])
            if key not in known:
                known[key] = evaluate(link)
            return known[key]

        try:
            return old(finder, link_evaluator, kept)
        finally:
            del link_evaluator.evaluate_link


def fitting_platforms(last_tags: str) -> FrozenSet[str]:
    """Those of a wheel that the target has; none if its ABI is another Python's."""
    abis, platforms = (frozenset(each.split(".")) for each in last_tags.split("-"))
    has_abi = job["abi"] in abis or not all(each.startswith(("cp", "pypy")) for each in abis)
    return platforms.intersection(["any", *job["platforms"]] if has_abi else [])


def take_platform() -> List[str]:
    """Gives the options that name the target's tags."""
    markers = importlib.import_module("pip._vendor.packaging.markers")
    setattr(markers, "default_environment", lambda: dict(job["markers"]))  # noqa: B010
    inner("cli.cmdoptions").check_dist_restriction = lambda *args, **keywords: None
    # Releases of pip differ on whether a plain linux_* wheel goes before a manylinux one, or after.
    own = next(importlib.import_module("pip._vendor.packaging.tags").sys_tags()).platform
    is_plain_first = job["is_for_newest_pip"] or own.startswith("linux_")
    tags = sorted(job["platforms"], key=lambda tag: tag.startswith("linux_") != is_plain_first)
    version = job["markers"]["python_full_version"]
    return ["--implementation=cp", "--python-version=" + version, "--abi=" + job["abi"]] + [
        "--platform=" + tag for tag in tags
    ]


def promised_needs(link: Any, session: Any) -> str:
    """The fields of a source archive's PKG-INFO that its build may not change (PEP 643)."""
    text = b""
    url = link.url_without_fragment
    response = session.get(url, stream=True, headers={"Accept-Encoding": "identity"})
    # Nothing is unpacked.
    with contextlib.suppress(tarfile.TarError), tarfile.open(fileobj=response.raw, mode="r|gz") as archive:
        for member in archive:
            if member.offset_data + member.size > LARGEST_SOURCE:
                break
            if member.isfile() and re.fullmatch("[^/]+/PKG-INFO", member.name):
                text = (archive.extractfile(member) or io.BytesIO()).read(1 << 20)
                break
    response.close()
    fields = email.message_from_bytes(text)
    dynamic = [each.lower() for each in fields.get_all("Dynamic", [])]
    if fields.get("Metadata-Version", "") < "2.2" or "requires-dist" in dynamic:
        return ""
    keys = ("Requires-Dist", "Provides-Extra", "Requires-Python")
    return "".join("{}: {}\n".format(key, each) for key in keys for each in fields.get_all(key, []))


def stand_in_for_source(requirement: Any, session: Any) -> None:
    """Puts an empty wheel in its place."""
    if requirement.link.url not in needs_of_sources:
        needs_of_sources[requirement.link.url] = promised_needs(requirement.link, session)
    name = normal(requirement.name)
    version = requirement.link.splitext()[0][len(name) + 1 :].replace("-", "_")
    stem = "{}-{}".format(name.replace("-", "_"), version)
    path = os.path.abspath(stem + "-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        metadata = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n".format(name, version)
        wheel.writestr(stem + ".dist-info/METADATA", metadata + needs_of_sources[requirement.link.url])
        wheel.writestr(stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\n")
    if requirement.hash_options:
        with open(path, "rb") as file:
            requirement.hash_options = {"sha256": [hashlib.sha256(file.read()).hexdigest()]}
    requirement.link = inner("models.link").Link(inner("utils.urls").path_to_url(path))


def installed_distributions() -> Dict[str, Any]:
    """Those of a conda environment as pip would see them, of which only the metadata is written."""
    for each in job["installed"]:
        extras = set(re.findall(r"""extra *== *["']([^"']+)""", " ".join(each["requires"])))
        fields = [("Metadata-Version", "2.1"), ("Name", each["name"]), ("Version", each["version"])]
        fields += [("Provides-Extra", extra) for extra in extras]
        fields += [("Requires-Dist", line) for line in each["requires"]]
        version = re.sub(r"[^\w.!+]", "_", each["version"])
        folder = "installed/{}-{}.dist-info".format(each["name"].replace("-", "_"), version)
        os.makedirs(folder, exist_ok=True)
        with open(folder + "/METADATA", "w", encoding="utf-8") as file:
            file.writelines("{}: {}\n".format(*field) for field in fields)
    try:
        environment = inner("metadata").get_environment([os.path.abspath("installed")])
    except (ImportError, AttributeError):
        sys.exit("the pip part of a conda environment needs pip 21.3 or newer")
    return {each.canonical_name: each for each in environment.iter_installed_distributions(local_only=False)}


def index_of(link: Any) -> str:
    """The page that listed it: a project's page of an index, a page of links, or nothing for a folder."""
    return str(getattr(link.comes_from, "url", link.comes_from) or "")


def describe_failure(error: Any) -> None:
    kinds = {type(each).__name__ for each in getattr(error, "errors", [error])}
    causes = getattr(error.__cause__, "causes", [])
    if kinds <= {"HashMissing", "HashUnpinned", "VcsHashUnsupported", "DirectoryUrlHashUnsupported"}:
        answer["failure"] = "refused"
    elif kinds == {"UnsupportedPythonVersion"}:
        cause = next(
            each for each in causes if type(each.requirement).__name__ == "RequiresPythonRequirement"
        )
        answer.update(failure="python", project=cause.parent.name, version=str(cause.parent.version))
        answer["requires_python"] = str(cause.requirement.specifier)
    elif kinds == {"DistributionNotFound"}:
        answer["failure"] = "none" if str(error).startswith("No matching") else "conflict"
        lines = [each.requirement.get_candidate_lookup()[1] for each in causes]
        if all(lines) and len({normal(line.name) for line in lines}) == 1:
            answer["project"] = normal(lines[0].name)
            answer["specifiers"] = [str(line.specifier) for line in lines]
            listed = listed_files.get(answer["project"], [])
            answer["files"] = [[link.filename, link.requires_python or ""] for link in listed]


def prepare_to_resolve() -> None:
    @replaces(inner("req.req_install").InstallRequirement, "match_markers")
    def leave_out(old: Any, requirement: Any, *rest: Any, **keywords: Any) -> bool:
        name = normal(requirement.name or "")
        if name in left_out or not old(requirement, *rest, **keywords):
            return False
        if requirement.link and not requirement.link.is_wheel:
            answer["sources"][name] = ""
            left_out.add(name)
        return name not in left_out

    # The file that pip reads is hostfit's, and its lines are not the user's.
    @replaces(inner("req.req_install").InstallRequirement, "__init__")
    def name_no_line(old: Any, requirement: Any, *rest: Any, **keywords: Any) -> None:
        old(requirement, *rest, **keywords)
        if isinstance(requirement.comes_from, str) and "/dev/fd/" in requirement.comes_from:
            requirement.comes_from = None

    def keep(requirement: Any) -> str:
        """Where the wheel lies once pip has gone."""
        link = requirement.link
        if link.is_file:
            return str(link.file_path)
        kept: str = os.path.join(job["folder"], link.filename)
        if not os.path.exists(kept) and requirement.local_file_path:
            shutil.move(requirement.local_file_path, kept)
            os.symlink(kept, requirement.local_file_path)
        return os.path.realpath(kept)

    @replaces(inner("operations.prepare").RequirementPreparer, "prepare_linked_requirement")
    def prepare_only_wheels(old: Any, preparer: Any, requirement: Any, *rest: Any, **keywords: Any) -> Any:
        if "/" in requirement.link.filename:
            finish(1, "the name of a file holds a slash")
        if not requirement.link.is_wheel:
            stand_in_for_source(requirement, preparer._session)
            stand_ins.add(requirement.link.url)
        link = requirement.link
        # pip looks in that folder first, and checks the hash of what it finds.
        given = [link.hash] if link.hash_name == "sha256" else requirement.hash_options.get("sha256", [])
        for digest in [] if link.is_file else given:
            cached, here = (
                os.path.join(job["cache"], digest, link.filename),
                os.path.join(job["folder"], link.filename),
            )
            if re.fullmatch("[0-9a-f]+", digest) and os.path.exists(cached) and not os.path.lexists(here):
                os.symlink(cached, here)
        prepared = old(preparer, requirement, *rest, **keywords)
        keep(requirement)
        return prepared

    @replaces(inner("resolution.resolvelib.resolver").Resolver, "resolve")
    def report(old: Any, resolver: Any, *rest: Any, **keywords: Any) -> Any:
        if job["installed"]:
            resolver.factory._installed_dists = installed_distributions()
        try:
            resolved = old(resolver, *rest, **keywords)
            chosen = list(resolved.requirements.values())
            resolver.factory.preparer.prepare_linked_requirements_more(chosen)
        except inner("exceptions").PipError as error:
            describe_failure(error)
            raise
        for requirement in chosen:
            name, link = normal(requirement.name), requirement.link
            if link.url not in stand_ins:
                answer["packages"].append({"path": keep(requirement), "page": index_of(link)})
                files = [] if answer["listed"] else listed_files.get(name, [])
                answer["listed"] += [each.filename for each in files if index_of(each) == index_of(link)]
            else:
                answer["sources"][name] = link.filename.split("-")[1]
        # That leaves pip nothing to save.
        resolved.requirements.clear()
        return resolved


def resolve() -> int:
    os.chdir(tempfile.mkdtemp(dir=os.path.dirname(job["folder"])))
    uses_own, job["uses_own_indexes"] = job["uses_own_indexes"], True
    own = inner("commands").create_command("download").parser.get_default_values()
    job["uses_own_indexes"] = uses_own
    answer["own_indexes"] = [own.index_url, *own.extra_index_urls]
    options = ["--dest", job["folder"], "-r", "/dev/fd/5", "-c", "/dev/fd/6", *take_platform()]
    return int(inner("commands").create_command("download").main(job["options"] + options))


def download() -> None:
    def url_of(session: Any, wanted: Dict[str, Any]) -> str:
        if wanted["url"]:
            return str(wanted["url"])
        options = (
            inner("commands").create_command("download").parse_args(job["options"] + wanted["options"])[0]
        )
        command._build_package_finder(options, session).find_all_candidates(wanted["project"])
        for link in listed_files.get(wanted["project"], []):
            if link.filename == wanted["name"]:
                return str(link.url_without_fragment)
        raise LookupError("its index does not list it")

    def fetch(session: Any, wanted: Dict[str, Any]) -> str:
        """Gives what went wrong."""
        try:
            response = session.get(
                url_of(session, wanted), stream=True, headers={"Accept-Encoding": "identity"}
            )
            response.raise_for_status()
            with open(os.path.join(job["folder"], wanted["name"]), "wb") as file:
                shutil.copyfileobj(response.raw, file, 1 << 20)
        except Exception as error:
            return "{}: {}".format(wanted["name"], error)
        return ""

    def fetch_all(options: Any, args: Any) -> None:
        session = command.get_default_session(options)
        with ThreadPoolExecutor(6) as pool:
            errors = [each for each in pool.map(lambda wanted: fetch(session, wanted), job["files"]) if each]
        finish(len(errors[:1]), "".join(errors[:1]))

    command = inner("commands").create_command("download")
    command.run = fetch_all
    finish(command.main(job["options"]))


def main() -> None:
    read_job()
    find_pip()
    confine()
    read_indexes_once()
    if "files" in job:
        download()
    prepare_to_resolve()
    while True:
        status = resolve()
        write_answer()
        os.write(0, bytes([status]))
        if not os.read(0, 1):
            return
        read_job()


main()
