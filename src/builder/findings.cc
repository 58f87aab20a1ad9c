// What a build adds to the check of its image: the line of each finding, and the doubt of what was not
// followed.
#include <fmt/format.h>

#include "base/path.h"
#include "builder/build.h"
#include "builder/lost_files.h"
#include "packaging/debian_control.h"
#include "packaging/dependencies.h"

namespace hostfit::builder {
namespace {

using Kind = Remark::Kind;

bool is_about_packages(const Diagnostic& finding) {
  return !contains(
      words("library-missing version-missing permission-denied write-forbidden user-missing venv-broken "
            "command-invalid script-interpreter-missing wrong-architecture file-missing"),
      finding.rule);
}

Strings left_behind(const Remark& remark, const FileSystem& files) {
  Strings packages = remark.libraries;
  const Strings installed =
      packages.empty() ? Strings() : installed_debian_packages(files.read_text("/var/lib/dpkg/status"));
  std::erase_if(packages, [&](const std::string& name) { return contains(installed, name); });
  return packages;
}

// One may be a secret. Short values and paths are shown, as those of an image's variables are.
void withhold_arguments(const Recipe& recipe, Assessment& result) {
  constexpr size_t kLongestSwitch = 5;
  for (const std::string& setting : recipe.arguments) {
    const auto [name, value] = cut(setting, "=");
    if (value.size() <= kLongestSwitch || value.starts_with('/') || parse_project_version(value)) continue;
    const auto withhold = [&, secret = value, shown = fmt::format("${}", name)](std::string& text) {
      text = replace_all(text, secret, shown);
    };
    withhold(result.subject);
    for (Diagnostic& each : result.diagnostics) {
      for (std::string* text : {&each.message, &each.cause, &each.loader_message}) withhold(*text);
      std::ranges::for_each(each.files, withhold);
      for (ChainStep& step : each.through) withhold(step.name);
      for (Fix& way : each.fixes) {
        if (auto* advice = std::get_if<fix::Advice>(&way)) withhold(advice->text);
      }
    }
  }
}

class Weighing {
 public:
  Weighing(const Target& image, Assessment& result)
      : image_(image), build_(*image.build), last_(build_.last()), files_(image.files), result_(result) {}

  void run() {
    std::erase_if(result_.diagnostics, [&](const Diagnostic& each) { return is_built_from_source(each); });
    for (Diagnostic& finding : result_.diagnostics) {
      if (finding.source.file.empty()) {
        finding.source = {build_.recipe.path, line_of(finding)};
        if (finding.severity == Severity::kError) explain_lost_file(image_, finding);
      }
      if (finding.rule == "user-missing" && last_.may_have_accounts) {
        finding.severity = Severity::kUnknown;
        finding.cause = "the script of a package may add it";
      }
      if (finding.rule == "file-missing" && finding.severity == Severity::kError &&
          !last_.named_packages.empty() && is_within(finding.about.at(0), "/var")) {
        finding.severity = Severity::kUnknown;
        finding.cause = "the script of a package may add it";
      }
      const auto doubt =
          std::ranges::find_if(last_.remarks, [&](const Remark& each) { return could_end(each, finding); });
      if (finding.severity != Severity::kError || doubt == last_.remarks.end()) continue;
      finding.severity = Severity::kUnknown;
      finding.cause = doubt->kind == Kind::kSeeded
                          ? "it may come with pip, whose files are not known here"
                          : fmt::format("line {} may change that", doubt->finding.source.line);
      for (PackageVerdict& package : result_.packages) {
        if (package.verdict == Verdict::kFails && package.rule == finding.rule)
          package.verdict = Verdict::kUnknown;
      }
    }
    const auto of_image = std::ssize(result_.diagnostics);
    for (const Remark& each : last_.remarks) {
      add(finding_of(each));
      if (const Strings packages = left_behind(each, files_); !packages.empty())
        add(Diagnostic{.rule = "builder-library",
                       .severity = Severity::kWarning,
                       .stage = hostfit::Stage::kRisk,
                       .message = fmt::format("this line compiles against {}, which the last stage lacks",
                                              list_in_words(packages)),
                       .fixes = {fix::on_target(fmt::format("install {} in the last stage",
                                                            list_in_words(packages, packages.size())))},
                       .about = packages,
                       .source = each.finding.source});
    }
    // What was not followed is the cause of the rest.
    std::ranges::rotate(result_.diagnostics, result_.diagnostics.begin() + of_image);
    withhold_arguments(build_.recipe, result_);
  }

 private:
  void add(std::optional<Diagnostic> finding) {
    const auto is_same = [&](const Diagnostic& other) {
      return other.source == finding->source && other.message == finding->message;
    };
    if (finding && std::ranges::none_of(result_.diagnostics, is_same))
      result_.diagnostics.push_back(std::move(*finding));
  }

  // The remark on its package says all that is known.
  bool is_built_from_source(const Diagnostic& finding) const {
    return finding.rule == "module-missing" && !finding.through.empty() &&
           std::ranges::any_of(last_.remarks, [&](const Remark& each) {
             return each.finding.rule == "source-only" &&
                    is_likely_source(each.finding.owners.at(0), cut(finding.through.back().name, ".").first);
           });
  }

  // Whether Python looks for modules in that folder, or in one below it. The loader and the kernel see for
  // themselves what is unseen.
  bool is_searched(const std::string& folder) const {
    const std::string listed = value_in(image_.environment, "PYTHONPATH");
    const auto holds = [&](std::string_view path) { return is_within(path, folder); };
    return holds(image_.working_folder) || std::ranges::any_of(words(listed, ":"), holds) ||
           folder.ends_with("-packages") ||
           (!result_.target.python_path.empty() &&
            holds(std::string(parent_path(parent_path(result_.target.python_path))) + "/lib"));
  }

  bool could_end(const Remark& remark, const Diagnostic& finding) const {
    switch (remark.kind) {
      case Kind::kChanged: return true;
      case Kind::kOpened: return is_about_packages(finding) && is_searched(remark.path);
      case Kind::kPackages: return is_about_packages(finding);
      case Kind::kSeeded:
        return is_within(remark.path, parent_path(parent_path(result_.target.python_path))) &&
               !finding.through.empty() &&
               contains(words(remark.detail), cut(finding.through.back().name, ".").first);
      default: return false;
    }
  }

  std::optional<Diagnostic> finding_of(const Remark& remark) const {
    Diagnostic finding = remark.finding;
    if (remark.kind == Kind::kSeeded) return std::nullopt;
    if (remark.kind == Kind::kOpened && !is_searched(remark.path)) finding.severity = Severity::kNote;
    if (remark.kind != Kind::kCompiled && remark.kind != Kind::kPython) return finding;
    const std::string own = last_.libc_version();
    const bool is_same_kind = cut(own, " ").first == cut(remark.detail, " ").first;
    if (is_same_kind && compare_versions(remark.detail, own) <= 0) return std::nullopt;
    const bool is_python = remark.kind == Kind::kPython;
    if (is_python) finding.source = {build_.recipe.path, line_of_path(remark.path)};
    return Diagnostic{.rule = "builder-newer",
                      .severity = is_python ? Severity::kUnknown : Severity::kWarning,
                      .stage = hostfit::Stage::kRisk,
                      .message = fmt::format("{} with {}, and the last stage has {}",
                                             is_python ? remark.path + " was built" : "this line compiles",
                                             remark.detail, own.empty() ? "no C library" : own),
                      .cause = "what is linked there may need more than the last stage has",
                      .fixes = {fix::rebuild("build on the same release as the last stage")},
                      .concerns = {HostPart::kLibc},
                      .about = {remark.path},
                      .source = finding.source};
  }

  int line_of_path(const std::string& path) const {
    const Origin* origin = path.starts_with('/') ? origin_of(last_, last_.real_place(path)) : nullptr;
    return origin != nullptr ? origin->line : 0;
  }

  // The line of another stage that has installed the library.
  int line_in_other_stage(Diagnostic& finding) const {
    const std::string path = fmt::format("/usr/lib/{}-linux-gnu/{}", image_.start.architecture,
                                         finding.installable->installed_soname);
    for (const auto& stage : build_.stages) {
      for (const auto& [line, files] : stage->package_lines) {
        if (FileSystem(files).resolve(path).error != 0) continue;
        const bool is_inherited =
            std::ranges::count(last_.package_lines, line, &std::pair<int, TreePointer>::first) != 0;
        finding.cause =
            is_inherited ? fmt::format("line {} installs it, and it is taken away again", line)
                         : fmt::format("it is installed in the stage {}, and not in the last", stage->name);
        return line;
      }
    }
    return 0;
  }

  int line_of(Diagnostic& finding) const {
    if (finding.installable) {
      const int line = line_in_other_stage(finding);
      return line != 0 ? line : last_.base_line;
    }
    if (finding.rule == "version-missing" && !finding.files.empty() && line_of_path(finding.files[0]) == 0)
      return last_.base_line;
    if (last_.user_line != 0 && contains(words("user-missing write-forbidden"), finding.rule))
      return last_.user_line;
    for (const std::string& path : finding.files) {
      if (const int line = line_of_path(path); line != 0) return line;
    }
    return last_.start_line != 0 ? last_.start_line : last_.from_line;
  }

  const Target& image_;
  const Build& build_;
  const Stage& last_;
  FileSystem files_;
  Assessment& result_;
};

}  // namespace

Strings libraries_left_behind(const Target& image) {
  Strings packages;
  for (const Remark& each : image.build->last().remarks) {
    for (const std::string& name : left_behind(each, FileSystem(image.files))) add_once(packages, name);
  }
  return packages;
}

void weigh_against_build(const Target& image, Assessment& result) { Weighing(image, result).run(); }

Assessment answer_without_image(const Target& image) {
  const Build& build = *image.build;
  Assessment result{.subject = "its image",
                    .inputs = {build.recipe.path},
                    .target = {.name = image.name, .kind = name_of(image.kind)},
                    .action = Action::kStart,
                    .assumptions = image.assumptions};
  if (build.failure) {
    result.diagnostics = {*build.failure};
    withhold_arguments(build.recipe, result);
  } else {
    weigh_against_build(image, result);
  }
  return result;
}

}  // namespace hostfit::builder
