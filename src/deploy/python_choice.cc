#include "deploy/python_choice.h"

#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "deploy/venv_interpreter.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// What the files say about the Python that they were built for.
class PythonWishes {
 public:
  explicit PythonWishes(const Artifact& artifact) : distributions_(artifact.distributions()) {
    for (const Distribution* distribution : distributions_) {
      if (!distribution->requires_python.empty()) add_once(required_, distribution->requires_python);
    }
    for (const InputPointer& input : artifact.inputs) {
      append_to(required_, input->required_pythons);
      for (const std::string& site : input->sites) {
        if (const auto version = python_of_site(site); version && input->sites_name_python)
          add_once(by_suffix_, *version);
      }
      if (!input->distributions.empty()) continue;
      for (const NativeFile& file : input->native_files()) {
        const auto name = parse_extension_name(base_name(file.path));
        if (name && name->version()) add_once(by_suffix_, *name->version());
      }
    }
  }

  bool admits(PythonVersion version, int patch) const {
    const std::string release = fmt::format("3.{}.{}", version.minor, patch);
    return std::ranges::all_of(required_,
                               [&](const std::string& each) { return version_satisfies(release, each); });
  }

  // At some patch level.
  bool met_by(PythonVersion version) const {
    const auto fits = [&](const Distribution* distribution) { return distribution->has_tag_for(version); };
    const auto allows = [&](const std::string& each) {
      return Distribution{.requires_python = each}.allows(version);
    };
    return std::ranges::all_of(distributions_, fits) && std::ranges::all_of(required_, allows) &&
           (by_suffix_.empty() || contains(by_suffix_, version));
  }

  std::optional<PythonVersion> oldest_version() const {
    for (const bool is_free_threaded : {false, true}) {
      for (const int minor : pythons_exporting("*", is_free_threaded)) {
        if (met_by({minor, is_free_threaded})) return PythonVersion{minor, is_free_threaded};
      }
    }
    return std::nullopt;
  }

  // A current one if that suits them all, else any that does; failing that, the first that any of them names.
  PythonVersion own_version() const {
    std::vector<PythonVersion> named = by_suffix_;
    for (const Distribution* distribution : distributions_) {
      for (const WheelTag& tag : distribution->tags) {
        if (const auto version = tag.named_python()) add_once(named, *version);
      }
    }
    std::vector<PythonVersion> candidates = {kUsualPython};
    candidates.insert(candidates.end(), named.begin(), named.end());
    for (const int minor : pythons_exporting("*", false)) candidates.push_back({minor});
    const auto found =
        std::ranges::find_if(candidates, [&](PythonVersion version) { return met_by(version); });
    return found != candidates.end() ? *found : named.empty() ? kUsualPython : named.front();
  }

 private:
  static constexpr PythonVersion kUsualPython = {12};
  std::vector<const Distribution*> distributions_;
  std::vector<PythonVersion> by_suffix_;
  Strings required_;
};

template <typename Accept>
std::optional<Interpreter> first_interpreter(const Target& target, const FileSystem& files,
                                             const Accept& accept) {
  for (const std::string& path : interpreter_paths(target, files)) {
    const auto by_name = version_by_name(files, path);
    if (by_name && !accept(*by_name)) continue;
    auto interpreter = probe_interpreter(files, path);
    if (interpreter && accept(interpreter->version)) return interpreter;
  }
  return std::nullopt;
}

PythonChoice assume(PythonVersion version, const Target& target) {
  if (target.kind == Target::Kind::kBuiltIn) {
    const std::string assumption = fmt::format("Python {} is installed (--python)", version.text());
    return {.interpreter = {version}, .assumption = target.python.empty() ? assumption : ""};
  }
  return {.interpreter = {version},
          .assumption =
              fmt::format("Python {}, which the target does not have, is brought along", version.text())};
}

PythonChoice of_version(PythonVersion version, const Target& target, const FileSystem& files) {
  const auto found = first_interpreter(target, files, [&](PythonVersion each) { return each == version; });
  return found ? PythonChoice{*found} : assume(version, target);
}

PythonChoice named_python(const Target& target, const FileSystem& files) {
  const std::string& name = target.python;
  if (!has_text(name, "/")) {
    const auto version = python_version_after(name.starts_with("python") ? "python3." : "3.", name);
    if (!version) fail("--python {}: give a version such as 3.12, or an interpreter's path", name);
    return of_version(*version, target, files);
  }
  const std::string path = name.starts_with('/') ? name : normal_path(join_path(target.working_folder, name));
  if (const auto interpreter = probe_interpreter(files, path)) return {*interpreter};
  fail("--python {}: {} on {}", name,
       files.resolve(path).is_file() ? "not a CPython 3 executable" : "no such file", target.name);
}

// A venv's interpreter is a link to an absolute path, which means that path on the target.
PythonChoice own_python(PythonVersion version, const std::string& prefix, const Target& target,
                        const FileSystem& files) {
  const auto interpreter = probe_interpreter(files, interpreter_of_venv(prefix, files));
  if (interpreter && interpreter->version == version) return {*interpreter};
  return of_version(version, target, files);
}

std::string projects_python(const Artifact& artifact) {
  const auto found =
      std::ranges::find_if(artifact.inputs, [](const InputPointer& input) { return !input->python.empty(); });
  return found == artifact.inputs.end() ? "" : (*found)->python;
}

// Its own if that will do. People may bring another, and then the oldest that will do is the safest to
// assume.
PythonChoice distributions_python(const PythonWishes& wishes, const Target& target) {
  const auto own = python_version_after("3.", (*target.release->row)["python"]);
  const bool is_covered = own && contains(pythons_exporting("*", false), own->minor);
  const auto oldest = wishes.oldest_version();
  if (!is_covered || !oldest) {
    PythonChoice choice = assume(wishes.own_version(), target);
    choice.is_open = true;
    return choice;
  }
  if (wishes.met_by(*own))
    return {.interpreter = {*own},
            .assumption = fmt::format("its own Python {} is used (--python)", own->text()),
            .is_open = true};
  return {.interpreter = {*oldest},
          .assumption = fmt::format(
              "Python {} is installed, the oldest that will do, since its own {} will not (--python)",
              oldest->text(), own->text()),
          .is_open = true};
}

PythonChoice choose_version(const Artifact& artifact, const Target& target, const FileSystem& files,
                            const std::string& environment_prefix, bool ignore_tags) {
  if (!target.python.empty()) return named_python(target, files);
  const Input* input = artifact.environment();
  if (input && input->environment->python)
    return own_python(*input->environment->python, environment_prefix, target, files);

  if (const auto version = python_version_after("3.", projects_python(artifact)))
    return of_version(*version, target, files);

  const PythonWishes wishes(artifact);
  if (std::ranges::any_of(artifact.inputs, &Input::needs_conda_prefix)) {
    if (const auto given = probe_interpreter(files, environment_prefix + "/bin/python3")) return {*given};
    const PythonVersion version = wishes.own_version();
    return {.interpreter = {version},
            .assumption = fmt::format("conda installs Python {} with it", version.text())};
  }
  if (target.kind == Target::Kind::kBuiltIn) return distributions_python(wishes, target);
  if (auto found = first_interpreter(target, files, [&](PythonVersion each) { return wishes.met_by(each); }))
    return {*found};
  const auto usual = first_interpreter(target, files, [](PythonVersion) { return true; });
  if (!usual) return assume(wishes.own_version(), target);
  if (ignore_tags || artifact.wheels().empty()) return {*usual};

  PythonChoice choice{.interpreter = {wishes.own_version()}, .unfit = {usual->version}};
  for (const std::string& path : interpreter_paths(target, files)) {
    const auto version = version_by_name(files, path);
    if (version && files.resolve(path).is_file()) add_once(choice.unfit, *version);
  }
  std::ranges::sort(choice.unfit);
  return choice;
}

// The one that the target keeps if it has that Python, else the newest.
int usual_patch(PythonVersion version, std::string_view target) {
  static const Table table(data_file("python-releases.tsv"));
  for (const Table::Row& row : table) {
    if ((row["target"] == target || row["target"].empty()) &&
        python_version_after("3.", row["python"])->minor == version.minor)
      return patch_in(row["python"]).value();
  }
  return 0;
}

void choose_patch(const Artifact& artifact, const Target& target, const FileSystem& files,
                  PythonChoice& choice) {
  const PythonVersion version = choice.interpreter.version;
  const std::string named = target.python.empty()          ? projects_python(artifact)
                            : has_text(target.python, "/") ? ""
                                                           : target.python;
  const auto known = patch_in(named) ? patch_in(named) : patch_level(files, choice.interpreter);
  choice.is_patch_known = known.has_value();
  const bool is_own = target.release != nullptr && !target.lists_all_libraries;
  choice.patch = known.value_or(usual_patch(version, is_own ? target.release->name : ""));
  if (known) return;
  const PythonWishes wishes(artifact);
  std::vector<int> candidates = {choice.patch};
  const int newest = usual_patch(version, "");
  for (int patch = newest; patch <= kLastPatch; ++patch) candidates.push_back(patch);
  // The tag of a Python image moves on to each new release.
  const bool is_python_image = target.lists_all_libraries && !target.python.empty();
  for (int patch = newest; patch >= 0 && !is_python_image; --patch) candidates.push_back(patch);
  const auto admitted =
      std::ranges::find_if(candidates, [&](int patch) { return wishes.admits(version, patch); });
  if (admitted != candidates.end()) choice.patch = *admitted;
}

}  // namespace

int newest_patch(PythonVersion version) { return usual_patch(version, ""); }

PythonChoice choose_python(const Artifact& artifact, const Target& target, const FileSystem& files,
                           const std::string& environment_prefix, bool ignore_tags) {
  if (artifact.installation.python) return *artifact.installation.python;
  PythonChoice choice = choose_version(artifact, target, files, environment_prefix, ignore_tags);
  choose_patch(artifact, target, files, choice);
  return choice;
}

}  // namespace hostfit
