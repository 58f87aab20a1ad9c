// Where a new line goes, and the lines for what the general planner changes.
#include <fmt/format.h>

#include <ranges>

#include "base/path.h"
#include "patching/cures.h"

namespace hostfit::patching {
namespace {

using builder::Origin;
using dockerfile::Instruction;

// In the requirements that the last install reads; else by one more install after it, since a lock is not
// edited.
std::optional<Cure> pinning(const Scene& scene, const ProjectPin& pin) {
  const std::string requirement = pin.project + pin.specifier;
  Cure cure{.kind = FixStep::Kind::kPin, .packages = {requirement}};
  std::vector<TextFile> files;
  Strings names;
  const Origin* install = nullptr;
  for (const auto& stage : scene.build().stages) {
    for (const std::string& name : stage->requirement_files) add_once(names, name);
    if (!stage->python_lines.empty()) install = &stage->python_lines.back();
  }
  for (const std::string& name : names) files.push_back(scene.draft.original_file(name));
  for (const FileEdit& edit : write_pins(files, {pin}).edits) {
    const std::string& name =
        names.at(std::ranges::find(files, edit.file.path, &TextFile::path) - files.begin());
    cure.description = fmt::format("{} {} in {}", pin.is_new ? "require" : "pin", requirement, name);
    const auto old = split(edit.file.text, "\n");
    for (LineEdit change : edit.changes) {
      // The last line is written again when it has no end.
      if (change.removed != 0 && change.added.size() > 1 &&
          change.added[0] == trim(old.at(change.line - 1), "\r")) {
        change = {change.line + 1, change.removed - 1, {change.added.begin() + 1, change.added.end()}};
      }
      const int line = static_cast<int>(change.line);
      for (const std::string& text : change.added)
        cure.edits.push_back({Edit::Kind::kBefore, line, text, "", name});
      for (int gone = 0; gone < static_cast<int>(change.removed); ++gone)
        cure.edits.push_back({Edit::Kind::kLine, line + gone, "", "", name});
    }
  }
  if (!cure.edits.empty()) return cure;
  const Instruction* after = install != nullptr ? scene.instruction_at(install->line) : nullptr;
  if (after == nullptr || !is_plain_word(install->from) || has_text(requirement, "'")) return std::nullopt;
  cure.description =
      fmt::format("install {} as well; better still, add it to the project, and lock again", requirement);
  cure.edits = {
      {Edit::Kind::kAfter, after->last_line,
       fmt::format(fmt::runtime(install->stage.starts_with("uv ") ? "RUN uv pip install --python {} '{}'"
                                                                  : "RUN {} -m pip install '{}'"),
                   install->from, requirement)}};
  return cure;
}

}  // namespace

const dockerfile::StageText& Scene::text_of(const builder::Stage& stage) const {
  return *std::ranges::find(build().file.stages, stage.from_line,
                            [](const dockerfile::StageText& each) { return each.from.line; });
}

const Instruction* Scene::instruction_at(int line) const {
  for (const dockerfile::StageText& stage : build().file.stages) {
    if (stage.from.line == line) return &stage.from;
    if (const auto found = std::ranges::find(stage.instructions, line, &Instruction::line);
        found != stage.instructions.end())
      return &*found;
  }
  return nullptr;
}

int Scene::end_of(const builder::Stage& stage) const {
  int line = text_of(stage).from.last_line;
  for (const Instruction& each : text_of(stage).instructions) {
    if (contains(words("run copy add"), each.keyword)) line = each.last_line;
  }
  return line;
}

std::vector<Edit> Scene::as_root(const std::string& command, bool is_first) const {
  const int line = is_first ? text_of(last()).from.last_line : end_of(last());
  std::string user = last().first_user;
  for (const Instruction& each : text_of(last()).instructions) {
    if (each.keyword == "user" && each.line < line) user = each.text;
  }
  const Edit run{Edit::Kind::kAfter, line, "RUN " + command};
  if (user.empty() || user == "root" || user == "0") return {run};
  return {{Edit::Kind::kAfter, line, "USER root"}, run, {Edit::Kind::kAfter, line, "USER " + user}};
}

std::vector<Edit> Scene::replacing(const Instruction& instruction, const std::string& old,
                                   const std::string& text, Edit::Kind kind) const {
  std::vector<Edit> edits;
  if (!has_text(instruction.text, old)) return edits;
  for (int line = instruction.line; line <= instruction.last_line; ++line)
    edits.push_back({kind, line, text, old});
  return edits;
}

std::optional<Cure> Scene::installing(const Strings& packages) const {
  const FileSystem files(image.files);
  for (const auto& [program, form] :
       {std::pair(
            "apt-get",
            "apt-get update && apt-get install -y --no-install-recommends {} && rm -rf /var/lib/apt/lists/*"),
        {"apk", "apk add --no-cache {}"},
        {"dnf", "dnf install -y {} && dnf clean all"},
        {"microdnf", "microdnf install -y {} && microdnf clean all"},
        {"yum", "yum install -y {} && yum clean all"}}) {
    if (!contains(files.list("/usr/bin"), program) && !contains(files.list("/sbin"), program)) continue;
    Strings quoted;
    for (const std::string& name : packages) {
      if (has_text(name, "'") || has_text(name, "\n")) return std::nullopt;
      quoted.push_back(is_plain_word(name) ? name : "'" + name + "'");
    }
    // At the top its layer is seldom built again, unless a later line would take the packages away.
    return Cure{FixStep::Kind::kSystemPackages,
                fmt::format("install {} in the last stage", list_in_words(packages, packages.size())),
                as_root(fmt::format(fmt::runtime(form), join(quoted, " ")), !last().removes_packages),
                packages};
  }
  return std::nullopt;
}

std::optional<Cures> cures_for(const Scene& scene, const PlannedChanges& changes) {
  if (!changes.releases.empty()) return std::nullopt;
  Cures cures;
  const auto add = [&](std::optional<Cure> cure) {
    if (cure) cures.push_back(std::move(*cure));
    return cure.has_value();
  };
  for (const auto& [target, own] : changes.targets) {
    if (!own.driver.empty() || (!own.packages().empty() && !add(scene.installing(own.packages()))))
      return std::nullopt;
    for (const auto& [name, value] : own.variables) {
      if (!is_plain_word(fmt::format("{}={}", name, value))) return std::nullopt;
      add(Cure{
          FixStep::Kind::kEnvironment, "set " + name, {scene.at_end(fmt::format("ENV {}={}", name, value))}});
    }
  }
  for (const auto& [project, pin] : changes.pins) {
    if (!add(pinning(scene, pin))) return std::nullopt;
  }
  return cures;
}

}  // namespace hostfit::patching
