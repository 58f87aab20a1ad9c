#include "fetch/uv.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/data.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"
#include "packaging/toml_values.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

// In the words of uv's query, which had `platform` before it had `os` and `arch`.
std::string uv_facts(const InstallPlatform& platform, const std::string& program) {
  MarkerValues markers = platform.marker_values();
  for (const char* name : {"extra", "python_implementation"}) markers.erase(name);
  const auto numbers = parse_project_version(platform.libc_version).value_or(ProjectVersion()).release;
  const nlohmann::json system = {{"name", platform.libc == Libc::kMusl ? "musllinux" : "manylinux"},
                                 {"major", numbers.empty() ? 0 : numbers[0]},
                                 {"minor", numbers.size() < 2 ? 0 : numbers[1]}};
  return nlohmann::json{{"markers", markers},
                        {"platform", {{"os", system}, {"arch", platform.architecture->name}}},
                        {"os", system},
                        {"arch", platform.architecture->name},
                        {"manylinux_compatible", true},
                        {"gil_disabled", platform.python.free_threaded},
                        {"debug_enabled", false},
                        {"sys_executable", program},
                        {"sys_base_executable", program}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The word that stands before the first of the phrases. uv has no other way to say which package it means.
std::string_view word_before(std::string_view text, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (const auto [before, after] = cut(text, phrase); !after.empty())
      return before.substr(before.rfind(' ') + 1);
  }
  return "";
}

// Runs uv until it no longer asks for a build. Each source that it asks for gets metadata that needs nothing.
class UvRun {
 public:
  UvRun(const InstallPlatform& platform, const UvSettings& settings, const Fetcher& fetcher)
      : fetcher_(fetcher), settings_(parse_toml(settings.text)) {
    const Strings pythons = find_pythons(fetcher);
    if (find_program("uv", fetcher).empty())
      fail(
          "this needs uv, and PATH has none outside the folders that are checked; install it, for example "
          "with pipx install uv");
    if (pythons.empty()) fail("uv needs a Python, and PATH has none outside the folders that are checked");
    scratch_.write("python.py", data_file("fetch/uv_python.py"));
    scratch_.write("python.json", uv_facts(platform, scratch_.path() + "/none"));
    python_ = scratch_.write(
        "python",
        "#!/bin/sh\nPATH=$HOSTFIT_PATH exec \"$HOSTFIT_PYTHON\" -I -S \"$0.py\" \"$0.json\" \"$@\"\n");
    std::filesystem::permissions(python_, std::filesystem::perms::owner_all);
    // It finds no git, and so fetches no repository.
    variables_ = {{"PATH", scratch_.path()},
                  {"HOSTFIT_PATH", fmt::format("{}:/usr/bin:/bin", parent_path(pythons[0]))},
                  {"HOSTFIT_PYTHON", pythons[0]},
                  {"UV_NO_WRAP", "1"}};
    if (const std::string keyring = find_program("keyring", fetcher); !keyring.empty())
      std::filesystem::create_symlink(keyring, scratch_.path() + "/keyring");
  }

  const ScratchFolder& scratch() const { return scratch_; }
  std::string mirror() const { return scratch_.path() + "/mirror"; }

  // An empty project takes the place of that one, whoever asks for it.
  void replace(const std::string& name) {
    const std::string file = scratch_.write(fmt::format("empty/{}/pyproject.toml", name),
                                            fmt::format("[project]\nname = \"{}\"\nversion = \"0\"\n", name));
    overrides_.push_back(fmt::format("{} @ {}", name, file_url(std::string(parent_path(file)))));
  }
  const Strings& overrides() const { return overrides_; }

  // Copies the project and the local ones that it needs. Gives the copy's folder.
  std::string copy_projects(const PyProject& root, const Strings& members) {
    Strings folders = members;
    const auto write = [&](const PyProject& project, const ProjectCopy& copy) {
      scratch_.write("mirror" + project.folder + "/pyproject.toml", copy.text);
      for (const std::string& folder : copy.folders) add_once(folders, folder);
    };
    write(root, copy_for_uv(root, mirror(), members, overrides_));
    for (size_t next = 0; next < folders.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
      if (folders[next] == root.folder) continue;
      if (const auto project = pyproject_in(folders[next]))
        write(*project, copy_for_uv(*project, mirror(), std::nullopt, {}));
    }
    return mirror() + root.folder;
  }

  // `prepare` gives the arguments, and the texts from /dev/fd/4 on.
  ProgramResult run(const std::function<std::pair<Strings, Strings>()>& prepare) {
    constexpr int kMostSources = 100;
    for (int round = 0;; ++round) {
      auto [arguments, files] = prepare();
      append_to(arguments, {"--quiet", "--color=never", "--config-file=/dev/fd/3", "--no-python-downloads",
                            "--python=" + python_});
      for (const std::string& folder : fetcher_.find_links)
        arguments.push_back("--find-links=" + file_url(folder));
      if (fetcher_.offline) arguments.emplace_back("--offline");
      if (fetcher_.offline && !fetcher_.find_links.empty()) arguments.emplace_back("--no-index");
      files.insert(files.begin(), toml_text(settings_));
      ProgramResult result =
          run_program({find_program("uv", fetcher_), arguments, "uv", variables_, files}, scratch_, fetcher_);
      if (result.status == 0 || round == kMostSources || !stand_in_for_source(result.errors)) return result;
    }
  }

 private:
  bool stand_in_for_source(std::string_view errors) {
    // "Failed to download and build `name==1.0`", or `name @ URL`.
    const std::string_view source = cut(cut(errors, " build `").second, "`").first;
    const Requirement asked = parse_requirement(source);
    if (!is_project_name(asked.name) || contains(sources_, source)) return false;
    sources_.emplace_back(source);
    if (!asked.url.empty()) {
      replace(asked.name);
      return true;
    }
    settings_.emplace<toml::array>("dependency-metadata");
    toml::array* known = settings_["dependency-metadata"].as_array();
    if (known != nullptr)
      known->push_back(toml::table{{"name", asked.name}, {"version", trim(asked.specifier, "=")}});
    return known != nullptr;
  }

  const Fetcher& fetcher_;
  toml::table settings_;
  ScratchFolder scratch_;
  std::string python_;
  std::map<std::string, std::string> variables_;
  Strings sources_;
  Strings overrides_;
};

// Throws Error unless uv found that there is no solution, from indexes that answered and had each project.
ResolverAnswer unsolved(const ProgramResult& result) {
  // A name may have its marker after it, in braces.
  std::string said = result.errors;
  for (size_t at = 0; (at = said.find('{', at)) != std::string::npos;)
    said.erase(at, std::min(said.find('}', at), said.size()) - at + 1);
  const std::string_view for_python =
      word_before(said, {" depends on Python", " requires Python", " depend on Python"});
  std::string_view lacking =
      word_before(said, {" has no wheels", " have no wheels", " has no usable wheels",
                         " have no usable wheels", " has no source dist", " have no source dist"});
  if (lacking.empty()) lacking = for_python;
  const bool is_absent = has_text(said, " was not found in") || has_text(said, "there is no version of") ||
                         has_text(said, "there are no versions of");
  if (!has_text(said, "No solution found") || has_text(said, "could not be queried") ||
      (lacking.empty() && is_absent))
    fail("uv could not resolve the requirements: {}", result.complaint());
  const Requirement wanted = parse_requirement(lacking);
  if (!is_project_name(wanted.name))
    return {.outcome = ResolverAnswer::Outcome::kConflict, .complaint = result.complaint()};
  return {.outcome = ResolverAnswer::Outcome::kLacking,
          .packages = {{.name = wanted.name, .version = wanted.specifier}},
          .lacks_python = lacking == for_python || has_text(said, "with a matching Python"),
          .complaint = result.complaint()};
}

// The copies' places become the real ones again, and an empty project becomes a source.
void restore_places(std::vector<LockedPackage>& packages, const std::string& scratch,
                    const std::string& mirror) {
  for (LockedPackage& package : packages) {
    if (is_within(package.folder, mirror)) {
      package.folder = "/" + std::string(path_below(package.folder, mirror));
    } else if (is_within(package.folder, scratch)) {
      package.folder.clear();
      package.version.clear();
    }
  }
}

}  // namespace

ResolverAnswer resolve_with_uv(const ResolverQuestion& question, const UvSettings& settings,
                               const PyProject* script, const Fetcher& fetcher) {
  const Progress progress(fetcher.session, "resolving with uv", 0);
  UvRun uv(question.platform, settings, fetcher);
  for (const std::string& name : question.left_out) uv.replace(name);
  const RequirementSet& wanted = question.wanted;
  const ProgramResult result = uv.run([&] {
    Strings arguments = {"pip",
                         "compile",
                         "--format=pylock.toml",
                         "--no-build-isolation",
                         "/dev/fd/4",
                         "--constraint=/dev/fd/5",
                         "--override=/dev/fd/6"};
    if (!wanted.with_dependencies) arguments.emplace_back("--no-deps");
    if (script != nullptr) arguments.push_back(uv.copy_projects(*script, {}) + "/pyproject.toml");
    return std::pair(arguments, Strings{lines_of(wanted.options) + lines_of(wanted.requirements, false),
                                        lines_of(wanted.constraints, false), join(uv.overrides(), "\n")});
  });
  if (result.status != 0) return unsolved(result);
  const auto lock = read_lock(result.output, uv.scratch().path() + "/working-folder");
  if (!lock) fail("this needs uv 0.6.15 or later, which writes pylock.toml");
  ResolverAnswer answer{.packages = lock->packages_for(question.platform.marker_values(), {})};
  restore_places(answer.packages, uv.scratch().path(), uv.mirror());
  std::erase_if(answer.packages,
                [&](const LockedPackage& each) { return contains(question.left_out, each.name); });
  return answer;
}

UvLocking lock_with_uv(const PyProject& root, const std::string& member, const InstallPlatform& platform,
                       const UvSettings& settings, const Fetcher& fetcher) {
  const Progress progress(fetcher.session, "resolving with uv", 0);
  UvRun uv(platform, settings, fetcher);
  const Strings members = workspace_members(root);
  const ProgramResult result = uv.run([&] {
    return std::pair(Strings{"lock", "--no-build-isolation", "--project=" + uv.copy_projects(root, members)},
                     Strings());
  });
  if (result.status != 0) return {.complaint = unsolved(result).complaint};
  const std::string folder = uv.mirror() + root.folder;
  Lock lock =
      read_lock(read_text_file(folder + "/uv.lock"), folder, member.empty() ? "" : uv.mirror() + member)
          .value();
  lock.packages_for = [in_mirror = lock.packages_for, scratch = uv.scratch().path(), mirror = uv.mirror()](
                          const MarkerValues& values, const OptionalParts& parts) {
    std::vector<LockedPackage> packages = in_mirror(values, parts);
    restore_places(packages, scratch, mirror);
    return packages;
  };
  return {std::move(lock)};
}

Strings find_pythons(const Fetcher& fetcher) {
  Strings pythons;
  for (const char* name : {"pip", "pip3"}) {
    for (const std::string& pip : find_programs(name, fetcher)) {
      const std::string python = std::filesystem::canonical(pip).replace_filename("python3");
      if (fetcher.trusts(python)) add_once(pythons, python);
    }
  }
  for (const std::string& python : find_programs("python3", fetcher)) add_once(pythons, python);
  if (const std::string uv = find_program("uv", fetcher); pythons.empty() && !uv.empty()) {
    const Strings arguments = {"python",           "find",     "--no-config",          "--no-project",
                               "--managed-python", "--system", "--no-python-downloads"};
    const std::string found(trim(run_program({uv, arguments, "uv"}, ScratchFolder(), fetcher).output));
    if (fetcher.trusts(found)) pythons.push_back(found);
  }
  return pythons;
}

std::unique_ptr<ScratchFolder> fetch_pip_with_uv(const Fetcher& fetcher) {
  auto folder = std::make_unique<ScratchFolder>();
  // It will be run, so nothing of the input's has a say: not its settings, its folders of wheels or a cache
  // in it.
  const Fetcher own{.session = fetcher.session, .untrusted = fetcher.untrusted};
  const ProgramResult result = run_program(
      {.program = find_program("uv", own),
       .arguments = {"pip", "install", "--quiet", "--no-cache", "--no-build", "--config-file=/dev/fd/3",
                     "--python=" + find_pythons(own).front(), "--target=" + folder->path(), "pip"},
       .settings = "uv",
       .files = {read_uv_settings("/").text}},
      ScratchFolder(), own);
  if (result.status != 0)
    fail(
        "this needs pip, and uv could not fetch it; install it, for example with apt-get install "
        "python3-pip: {}",
        result.complaint());
  return folder;
}

}  // namespace hostfit
