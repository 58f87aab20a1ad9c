// Every function, on the files that test_program.py puts in the working folder.
#include <hostfit/diff.h>
#include <hostfit/gate.h>
#include <hostfit/hostfit.h>
#include <hostfit/limits.h>
#include <hostfit/profile.h>
#include <hostfit/targets.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "program.h"

namespace {

using namespace hostfit;

constexpr const char* kLoaderLine = "libgone.so: cannot open shared object file: No such file or directory";

bool has(const Text& text, const Text& part) { return text.find(part) != Text::npos; }

bool has_rule(const CheckReport& report, const Text& rule) {
  return std::ranges::any_of(report.results, [&](const Result& result) {
    return std::ranges::count(result.findings, rule, &Finding::rule) != 0;
  });
}

bool throws(const auto& call) {
  try {
    call();
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

template <typename Report>
Text as_json(const Report& report) {
  Text (*const overload)(const Report&, const RenderOptions&) = &render;
  return overload(report, {"json", false, false, 80});
}

void use_check(const Text& good, const Text& bad) {
  expect(check({.paths = {good}, .imports = {"pkg"}}).verdict() == Verdict::kLoads);

  const CheckReport report =
      check({.paths = {bad},
             .overrides = {.environment = {"LD_LIBRARY_PATH=/nowhere"}, .page_size = 4096},
             .imports = {"pkg"},
             .tree = true,
             .coverage = true});
  expect(report.verdict() == Verdict::kFails && report.results.size() == 1 && report.coverage.size() == 1);
  const Result& result = report.results.at(0);
  expect(result.subject == "pkg 2.0" && result.action == "import" && result.loader_message == kLoaderLine);
  expect(result.target.kind == "host" && result.target.libc.starts_with("glibc 2.") && !result.tags);
  expect(std::ranges::count(result.tree, "libgone.so", &LoadNode::name) == 1);

  // The fields that hold words for typed values are still filled in.
  const Finding& finding = result.findings.at(0);
  expect(finding.rule == "library-missing" && finding.severity == Severity::kError);
  expect(finding.stage == Stage::kImport && finding.exception == "ImportError");
  expect(has(finding.message, "libgone.so") && finding.through.front() == "import pkg");
  expect(finding.through.back() == "libgone.so" && !finding.fixes.at(0).empty());
  const SearchedPlace& place = finding.searched.at(0);
  expect(place.path.starts_with("/nowhere") && place.rule == "LD_LIBRARY_PATH" && place.outcome == "absent");

  expect(has(render(report, {.width = 200}), kLoaderLine) && has(as_json(report), R"("verdict": "fails")"));
  expect(check({.paths = {"absent.whl"}}).errors.at(0).path == "absent.whl");
  expect(throws([&] { check({.paths = {good}, .overrides = {.cpu = "no such CPU"}}); }));
}

void use_own_report() {
  Result result{.subject = "mine", .action = "load"};
  result.findings = {{"build-rpath", Severity::kWarning, Stage::kRisk, "my warning"},
                     {.rule = "library-missing",
                      .message = "my error",
                      .loader_message = "my line",
                      .through = {"my start", "my step"},
                      .fixes = {"my fix"}}};
  result.settle();
  expect(result.verdict == Verdict::kFails && result.loader_message == "my line");
  expect(result.findings.at(0).message == "my error");

  const CheckReport report{"check", {result}, {{"my path", "my complaint"}}, {}};
  expect(report.verdict() == Verdict::kFails);
  for (const char* words : {"my error", "my warning", "my line", "my step", "my fix"})
    expect(has(render(report, {.verbose = true}), words) && has(as_json(report), words));
  expect(CheckReport{.errors = report.errors}.verdict() == Verdict::kError);
}

void use_inspect_and_audit(const Text& bad) {
  const InspectReport report = inspect({.paths = {bad}});
  const Inspection& inspection = report.inspections.at(0);
  expect(inspection.subject == "pkg 2.0" && inspection.files.at(0).kind == "extension");
  expect(std::ranges::count(inspection.outside_libraries, "libgone.so", &LibraryNeed::name) == 1);
  expect(inspection.version_families.at(0).name == "GLIBC" && inspection.cuda.files.empty());
  expect(has(as_json(report), "libgone.so"));

  const CheckReport audited = audit({.paths = {bad}});
  expect(audited.command == "audit" && audited.results.at(0).tags.value().deserved.starts_with("linux_"));
  expect(audit({.paths = {bad}, .excluded = {"libgone*"}})
             .results.at(0)
             .tags.value()
             .deserved.starts_with("manylinux"));
}

void use_gate(const Text& good, const Text& bad) {
  std::ofstream("policy.toml") << initial_policy({.paths = {good}, .policy = "policy.toml"});
  expect(gate({.paths = {good}, .policy = "policy.toml"}).verdict() == Verdict::kLoads);
  const CheckReport report = gate({.paths = {bad}, .policy = "policy.toml"});
  expect(report.command == "gate" && report.verdict() == Verdict::kFails);
  expect(has_rule(report, "library-not-allowed"));
  expect(throws([&] { gate({.paths = {good}, .policy = "absent.toml"}); }));
}

void use_diff(const Text& good, const Text& bad) {
  const DiffReport report = diff({.operands = {good, bad}});
  expect(report.of_wheels && report.is_worse() && has(as_json(report), "libgone.so"));
  const Difference& difference = report.comparisons.at(0).differences.at(0);
  expect(difference.name == "libgone.so" && difference.change == Change::kExtra && difference.worse);
  expect(!diff({.operands = {"debian:11", "debian:12"}}).is_worse());
}

void use_profile() {
  std::ofstream("root.profile", std::ios::binary)
      << capture_profile({"root", {"/usr/lib"}, {.driver = "535"}});
  expect(inspect({.paths = {"root.profile"}}).targets.at(0).kind == "profile");
  const Result result = check({.paths = {"libgone.so"}, .targets = {"root.profile"}}).results.at(0);
  expect(result.verdict == Verdict::kLoads && result.target.kind == "profile" &&
         result.target.driver == "535");
  expect(throws([] { capture_profile({.target = "absent"}); }));
}

void use_tables() {
  const TargetList list = list_targets({"debian:12"});
  expect(list.targets.size() == 1 && list.targets.at(0).libc == "glibc 2.36" &&
         has(as_json(list), "bookworm"));
  expect(std::ranges::count(list_targets({}).hardware, "haswell", &NamedHardware::name) == 1);
  expect(has(explain("", {}), "version-missing"));
  expect(has(explain("library-missing", {.format = "markdown"}), "library-missing"));
  expect(has(as_json(list), "\"" + Text(version()) + "\""));
}

void use_limits(const Text& good) {
  Session tight(Limits{.entries = 1}, 1);
  expect(has(check({.paths = {good}, .session = &tight}).errors.at(0).message, "entries"));
  expect(throws([] { Session(Limits{.nesting = 4001}); }));
  expect(check({.paths = {good}}).verdict() == Verdict::kLoads);
}

}  // namespace

// Takes two releases of a wheel. The second also needs libgone.so.
int main(int count, char** words) try {
  expect(count == 3);
  const Text good = words[1];
  const Text bad = words[2];
  use_check(good, bad);
  use_own_report();
  use_inspect_and_audit(bad);
  use_gate(good, bad);
  use_diff(good, bad);
  use_profile();
  use_tables();
  use_limits(good);
  std::cout << "as documented\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
