"""The program's JSON, as typed values. Each has all of it in `json`."""

from typing import Dict, List, NamedTuple, Optional

from hostfit._program import Json


class Finding(NamedTuple):
    rule: str
    severity: str  # "error", "unknown", "warning" or "note"
    stage: str
    message: str
    loader_message: Optional[str]
    files: List[str]
    fixes: List[str]
    json: Json


class Result(NamedTuple):
    """Of one input, or set of inputs, on one target."""

    subject: str
    target: Optional[str]
    verdict: str
    loader_message: Optional[str]
    findings: List[Finding]
    json: Json


class Report(NamedTuple):
    verdict: str  # "loads", "fails" or "unknown": the worst of all
    results: List[Result]
    json: Json


class Inspection(NamedTuple):
    results: List[Json]  # one for each input; for a profile, what it holds
    json: Json


class Step(NamedTuple):
    kind: str
    description: str
    packages: List[str]
    command: str  # for a shell; may be empty
    verified: bool
    json: Json


class Plan(NamedTuple):
    verdict: str  # after the steps that were tried, as are the results
    steps: List[Step]
    results: List[Result]
    json: Json


class Part(NamedTuple):
    value: Optional[str]  # None when nothing binds that part of the machine
    because: Optional[str]  # the file that sets it
    unknown_from: Optional[str]  # a lesser value on which the check is only unknown


class Floor(NamedTuple):
    verdict: str  # of the check there; "unknown" makes it a lower bound
    glibc: Part
    musl: Part
    glibcxx: Part
    cpu: Part
    kernel: Part
    page_size: Part  # the largest that will do, in bytes
    driver: Part
    gpus: Dict[str, str]  # each that works, such as "sm_80", with its oldest driver
    libraries: Dict[str, str]  # each with a file that needs it
    findings: List[Finding]  # what still fails or is unknown
    json: Json


def verdict_of(status: int) -> str:
    return {0: "loads", 1: "fails", 3: "unknown"}[status]


def report_of(status: int, report: Json) -> Report:
    return Report(verdict_of(status), [_result_of(each) for each in report["results"]], report)


def plan_of(status: int, report: Json) -> Plan:
    steps = [Step._make([*(each[field] for field in Step._fields[:-1]), each]) for each in report["steps"]]
    return Plan(verdict_of(status), steps, report_of(status, report).results, report)


def floor_of(status: int, report: Json) -> Floor:
    parts = dict(report["floor"])
    gpus, libraries = parts.pop("gpus"), parts.pop("libraries")
    return Floor(
        verdict=verdict_of(status),
        gpus=dict(zip(gpus["value"], gpus["drivers"])),
        libraries=dict(zip(libraries["value"], libraries["because"])),
        findings=_findings_of(report["failures"] + report["unknowns"]),
        json=report,
        **{name: Part._make(part[field] for field in Part._fields) for name, part in parts.items()},
    )


def _findings_of(findings: List[Json]) -> List[Finding]:
    return [Finding._make([*(each[field] for field in Finding._fields[:-1]), each]) for each in findings]


def _result_of(result: Json) -> Result:
    findings = _findings_of(result["findings"])
    target = (result.get("target") or {}).get("name")
    return Result(result["subject"], target, result["verdict"], result["loader_message"], findings, result)
