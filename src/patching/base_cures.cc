// Other base images: the same Python and release in all stages, or newer ones.
#include <fmt/format.h>

#include "builder/pythons.h"
#include "model/python_abi.h"
#include "patching/cures.h"
#include "target/releases.h"

namespace hostfit::patching {
namespace {

using builder::Stage;

constexpr int kMostPythonSteps = 3;
// Older ones get no security updates.
constexpr int kOldestPythonTried = 11;

struct Base {
  std::string python;    // empty unless it is one of Docker's Python images, or is made on one
  std::string codename;  // empty unless it is Debian
  const Release* release = nullptr;
};

Base base_of(const Stage& stage) {
  const SystemRelease system = read_system_release(stage.files());
  Base base;
  for (const Release& release : releases()) {
    if (system.id == "debian" && release.name == "debian:" + system.version)
      base = {"", std::string((*release.row)["codename"]), &release};
  }
  if (const auto version = python_version_after("3.", trim(cut(stage.base_name, "python").second, ":")))
    base.python = version->text();
  return base;
}

// The same kind of image as the stage has, with that Python on that release. Empty when there is none.
std::string image_like(const Stage& stage, const Base& wanted) {
  const Base own = base_of(stage);
  const std::string name(cut(stage.base_name, "@").first),
      python = wanted.python.empty() ? own.python : wanted.python;
  const std::string codename = wanted.codename.empty() ? own.codename : wanted.codename;
  const char* slim = has_text(name, "slim") || has_text(name, "alpine") || own.python.empty() ? "-slim" : "";
  if (has_text(name, "distroless/"))
    return own.release != nullptr && wanted.release != nullptr
               ? replace_all(name, fmt::format("-debian{}", own.release->number()),
                             fmt::format("-debian{}", wanted.release->number()))
               : "";
  if (has_text(name, "/uv:") && !own.python.empty() && !own.codename.empty())
    return replace_all(replace_all(name, "python" + own.python, "python" + python), own.codename, codename);
  if (!has_text(name, "python:") && !has_text(name, "debian:") && name != "scratch") return "";
  if (python.empty()) return codename.empty() ? "" : fmt::format("debian:{}-slim", codename);
  // A tag that names no release keeps to that.
  const bool names_release = !codename.empty() && (codename != own.codename || has_text(name, codename));
  return fmt::format("python:{}{}{}", python, slim, names_release ? "-" + codename : "");
}

void add_change(const Scene& scene, const std::vector<const Stage*>& stages, const Base& wanted,
                Cures& cures) {
  Cure cure{.kind = FixStep::Kind::kTarget};
  Strings changes;
  for (const Stage* stage : stages) {
    const std::string image = image_like(*stage, wanted);
    const dockerfile::Instruction* from = scene.instruction_at(stage->base_line);
    const std::string change = fmt::format("{} in place of {}", image, stage->base_name);
    if (!is_plain_word(image) || image == stage->base_name || from == nullptr) continue;
    if (std::ranges::count(cure.edits, from->line, &Edit::line) == 0)
      append_to(cure.edits,
                scene.replacing(*from,
                                std::string(words(from->text).at(0)) + (has_text(from->text, " ") ? " " : ""),
                                image + (has_text(from->text, " ") ? " " : "")));
    add_once(changes, change);
  }
  cure.description = "build on " + list_in_words(changes);
  if (!changes.empty() && std::ranges::count(cures, cure.description, &Cure::description) == 0)
    cures.push_back(std::move(cure));
}

// For an image that has a shell and packages. Its user stays.
void leave_distroless(const Scene& scene, const Base& own, Cures& cures) {
  const Stage& last = scene.last();
  const auto python = probe_interpreter(last.files(), "/usr/bin/python3");
  const std::string image = python ? fmt::format("python:{}-slim-{}", python->version.text(), own.codename)
                                   : fmt::format("debian:{}-slim", own.codename);
  const dockerfile::Instruction* from = scene.instruction_at(last.base_line);
  if (own.codename.empty() || from == nullptr) return;
  cures.push_back({FixStep::Kind::kTarget,
                   fmt::format("build on {} in place of {}, which has no shell and no package manager", image,
                               last.base_name),
                   scene.replacing(*from, std::string(words(from->text).at(0)), image)});
  if (!last.first_user.empty() && last.user_line == 0)
    cures.back().edits.push_back(scene.at_end("USER " + last.first_user));
}

}  // namespace

bool is_fault_of_base(const Diagnostic& failure) {
  return failure.concerns.contains(HostPart::kLibc) || failure.concerns.contains(HostPart::kCppRuntime) ||
         contains(words("venv-broken python-unsupported interpreter-missing builder-newer"), failure.rule) ||
         (failure.stage == hostfit::Stage::kInstall && failure.concerns.contains(HostPart::kPython));
}

void add_base_cures(const Scene& scene, const Diagnostic& failure, Cures& cures) {
  const Stage& last = scene.last();
  std::vector<const Stage*> all, builders;
  for (const auto& stage : scene.build().stages) all.push_back(stage.get());
  std::ranges::copy_if(all, std::back_inserter(builders),
                       [&](const Stage* each) { return each->base_line != last.base_line; });
  // What is deployed stays as it is, if that will do.
  const Base own = base_of(last);
  add_change(scene, builders, {own.python}, cures);
  add_change(scene, builders, own, cures);
  if (const auto python = probe_interpreter(last.files(), "/usr/bin/python3"); python && own.python.empty())
    add_change(scene, builders, {python->version.text(), own.codename, own.release}, cures);
  for (const Stage* builder : builders) add_change(scene, {&last}, base_of(*builder), cures);
  if (has_text(last.base_name, "alpine")) add_change(scene, all, {}, cures);
  if (has_text(last.base_name, "distroless/")) leave_distroless(scene, own, cures);
  if (!is_fault_of_base(failure) && !failure.concerns.contains(HostPart::kPython)) return;
  for (const Release& release : releases()) {
    if (own.release != nullptr && release.family == own.release->family &&
        release.architecture == own.release->architecture &&
        VersionLess()(own.release->number(), release.number()))
      add_change(scene, all, {"", std::string((*release.row)["codename"]), &release}, cures);
  }
  if (const auto python = python_version_after("3.", own.python)) {
    for (int step = 1; step <= kMostPythonSteps; ++step) {
      for (const int minor : {python->minor + step, python->minor - step}) {
        if (contains(pythons_exporting("*", false), minor) &&
            (minor > python->minor || minor >= kOldestPythonTried))
          add_change(scene, all, {PythonVersion{minor}.text()}, cures);
      }
    }
  }
}

}  // namespace hostfit::patching
