#include "fetch/pip.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/data.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"
#include "fetch/cache.h"
#include "fetch/uv.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

using nlohmann::json;
using Outcome = ResolverAnswer::Outcome;

Strings pip_options() {
  return {"--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--no-color"};
}

std::vector<std::filesystem::directory_entry> entries_in(const std::string& folder) {
  std::error_code absent;
  return {std::filesystem::directory_iterator(folder, absent), {}};
}

// The wheels that were fetched before, as one folder.
std::string link_cached_wheels(const ScratchFolder& scratch) {
  const std::filesystem::path folder = parent_path(scratch.write("cached/none", ""));
  for (const auto& by_hash : entries_in(cached_files_folder())) {
    std::error_code twice;
    for (const auto& file : entries_in(by_hash.path()))
      create_symlink(file.path(), folder / file.path().filename(), twice);
  }
  return folder;
}

LockedPackage package_in(const std::string& path, const std::string& page) {
  const auto [name, rest] = cut(base_name(path), "-");
  LockedPackage package{.name = normal_project_name(name),
                        .version = std::string(cut(rest, "-").first),
                        .wheels = {{.name = std::string(base_name(path)), .path = path}}};
  // An index has a page for each project.
  const std::string_view folder = trim(page.ends_with("/index.html") ? parent_path(page) : page, "/");
  if (!page.empty() && base_name(folder) == package.name)
    package.indexes = {std::string(parent_path(folder))};
  return package;
}

// Whether the index has that release at all, and why pip cannot take it. Nothing for pip's own error.
std::optional<ResolverAnswer> judge_failure(const json& said, const InstallPlatform& platform) {
  const std::string failure = said.value("failure", "");
  LockedPackage package{.name = normal_project_name(cut(said.value("project", ""), "[").first),
                        .version = said.value("version", ""),
                        .requires_python = said.value("requires_python", "")};
  if (failure.empty() || said.contains("trouble")) return std::nullopt;
  if (failure == "refused") return ResolverAnswer{Outcome::kRefused};
  if (failure == "python") return ResolverAnswer{Outcome::kLacking, {package}, true};
  const Strings specifiers = said.value("specifiers", Strings());
  bool is_listed = false, admits_python = false, fits = false;
  for (const auto& [file, pythons] :
       said.value("files", std::vector<std::pair<std::string, std::string>>())) {
    const std::string_view version = version_in_file_name(file, package.name);
    if (!version_satisfies(version, contains(specifiers, "") ? "" : join(specifiers, "||"))) continue;
    const bool admits = version_satisfies(platform.full_python(), pythons);
    if (names_wheel(file)) package.wheels.push_back({.name = file});
    if (!admits) package.requires_python = pythons;
    is_listed = true;
    admits_python |= admits;
    fits |= admits && (!names_wheel(file) || platform.preference_for(file));
  }
  if (admits_python) package.requires_python.clear();
  if (specifiers.size() == 1) package.version = specifiers[0];
  if (is_listed && !fits) return ResolverAnswer{Outcome::kLacking, {package}, !admits_python};
  if (failure == "conflict") return ResolverAnswer{Outcome::kConflict};
  return is_listed ? std::optional(ResolverAnswer{Outcome::kRefused}) : std::nullopt;
}

}  // namespace

void IndexAccess::add(const std::vector<IndexOption>& options) {
  for (const auto& [name, value] : options) {
    if (name == "--trusted-host") add_once(insecure_hosts, value);
    if (is_url(value)) add_once(logins, value);
  }
}

ProgramResult Pip::run(json job, const Strings& files,
                       const std::function<ProgramResult(const Command&)>& start) {
  constexpr int kNoPip = 90;
  if (pythons_.empty()) pythons_ = find_pythons(fetcher_);
  job.update(
      {{"untrusted", fetcher_.untrusted}, {"offline", fetcher_.offline}, {"cache", cached_files_folder()}});
  const auto run_with = [&](const std::string& python) {
    job["pip"] = own_pip_ ? own_pip_->path() : "";
    Command command{.program = python,
                    .arguments = {"-I", "-S", "/dev/fd/3"},
                    .settings = "pip",
                    .files = {std::string(data_file("fetch/pip_driver.py")),
                              job.dump(-1, ' ', false, json::error_handler_t::replace)}};
    append_to(command.files, files);
    return start(command);
  };
  for (const std::string& python : Strings(pythons_)) {
    // A shim of pyenv's may lead to no Python.
    if (ProgramResult result = run_with(python); result.status != kNoPip && result.status != 127) {
      pythons_ = {python};
      return result;
    }
  }
  if (pythons_.empty() || fetcher_.offline || find_program("uv", fetcher_).empty()) {
    fail(
        "this needs pip 20.3 or later, or uv, and PATH has neither outside the folders that are checked; "
        "install one, "
        "for example with apt-get install python3-pip");
  }
  own_pip_ = fetch_pip_with_uv(fetcher_);
  pythons_.resize(1);
  return run_with(pythons_.front());
}

ResolverAnswer Pip::attempt(const ResolverQuestion& question, bool uses_cache) {
  if (!resolver_) resolver_.emplace(fetcher_);
  const ScratchFolder scratch(resolver_->scratch().path());
  const std::string folder(parent_path(scratch.write("wheels/none", "")));
  const bool is_from_folders = fetcher_.offline && !fetcher_.find_links.empty();
  std::vector<IndexOption> places = question.wanted.options;
  if (is_from_folders) places.emplace_back("--no-index", "");
  for (const std::string& each : fetcher_.find_links) places.emplace_back("--find-links", each);
  if (uses_cache) places.emplace_back("--find-links", link_cached_wheels(scratch));
  Strings options = pip_options();
  if (!question.wanted.with_dependencies) options.emplace_back("--no-deps");
  const InstallPlatform& platform = question.platform;
  json installed = json::array();
  for (const Distribution* each : question.installed) {
    Strings needs(each->requirements.size());
    std::ranges::transform(each->requirements, needs.begin(), &Requirement::text);
    installed.push_back({{"name", each->key()}, {"version", each->version}, {"requires", needs}});
  }
  const ProgramResult result = run({{"options", options},
                                    {"installed", installed},
                                    {"folder", folder},
                                    {"uses_own_indexes", question.uses_own_indexes && !is_from_folders},
                                    {"left_out", question.left_out},
                                    {"is_for_newest_pip", question.wanted.is_for_newest_pip},
                                    {"markers", platform.marker_values()},
                                    {"platforms", platform.platform_tags()},
                                    {"abi", platform.python.abi_tag()}},
                                   {lines_of(places) + lines_of(question.wanted.requirements, true),
                                    lines_of(question.wanted.constraints, true)},
                                   [&](const Command& command) { return resolver_->ask(command); });

  // What it fetched on the way is worth keeping, whatever the outcome.
  std::map<std::string, std::string> moved;
  for (const auto& entry : entries_in(folder)) {
    if (!entry.is_symlink() && names_wheel(entry.path().string())) {
      const std::string real = canonical(entry.path());
      moved[real] = add_to_cache(real, {.name = entry.path().filename()});
    }
  }
  const json said = json::parse(result.output, nullptr, false);
  if (result.status != 0 || !said.is_object()) {
    auto answer = said.is_object() ? judge_failure(said, platform) : std::nullopt;
    if (!answer) fail("pip could not resolve the requirements: {}", result.complaint());
    answer->complaint = result.complaint();
    return std::move(*answer);
  }
  ResolverAnswer answer{.own_indexes = said["own_indexes"], .listed = said["listed"]};
  for (const json& each : said["packages"]) {
    std::string path = each["path"];
    if (is_within(path, scratch.path()) && !moved.contains(path)) path = std::filesystem::canonical(path);
    answer.packages.push_back(package_in(moved.contains(path) ? moved[path] : path, each["page"]));
  }
  for (const auto& [name, version] : said["sources"].items())
    answer.packages.push_back({.name = name, .version = version, .has_source = true});
  return answer;
}

ResolverAnswer Pip::resolve(const ResolverQuestion& question) {
  const Progress progress(fetcher_.session, "resolving with pip", 0);
  try {
    return attempt(question, false);
  } catch (const Error&) {
    if (!fetcher_.offline || !fetcher_.find_links.empty()) throw;
  }
  // The cache shows what was fetched, and not what an index has, so a lack in it proves nothing.
  ResolverAnswer answer = attempt(question, true);
  if (answer.outcome != Outcome::kResolved)
    fail("--offline: the cache cannot meet the requirements: {}", answer.complaint);
  return answer;
}

void Pip::download(json files, const IndexAccess& access, const ScratchFolder& into,
                   const std::function<void()>& while_waiting) {
  Strings options = pip_options();
  for (const std::string& host : access.insecure_hosts)
    options.push_back("--trusted-host=" + (is_url(host) ? parse_url(host).host : host));
  const ProgramResult result =
      run({{"options", options},
           {"folder", into.path()},
           {"uses_own_indexes", true},
           {"files", std::move(files)}},
          {}, [&](const Command& command) { return run_program(command, into, fetcher_, while_waiting); });
  if (result.status != 0) fail("pip could not fetch {}", result.complaint());
}

Strings Pip::fetch(const std::vector<WantedWheel>& wheels, const IndexAccess& access) {
  std::vector<LockedFile> files(wheels.size());
  std::ranges::transform(wheels, files.begin(), &WantedWheel::file);
  return fetch_files(files, fetcher_,
                     [&](const std::vector<size_t>& missing, const ScratchFolder& into, const auto& show) {
                       json wanted;
                       for (const size_t index : missing) {
                         const auto& [file, indexes] = wheels[index];
                         Strings options;
                         for (const std::string& each : indexes)
                           options.push_back((options.empty() ? "--index-url=" : "--extra-index-url=") +
                                             with_credentials(each, access.logins));
                         // Its hash tells it from a stranger's file of that name.
                         if (indexes.empty()) {
                           for (const std::string& each : access.logins)
                             options.push_back("--extra-index-url=" + each);
                         }
                         wanted.push_back({{"name", file.name},
                                           {"url", with_credentials(file.url, access.logins)},
                                           {"project", normal_project_name(cut(file.name, "-").first)},
                                           {"options", options}});
                       }
                       download(std::move(wanted), access, into, show);
                     });
}

std::string Pip::read_url(const std::string& url, const IndexAccess& access) {
  if (fetcher_.offline) fail("--offline: it cannot be fetched");
  const ScratchFolder scratch;
  download(json::array({{{"name", "requirements"}, {"url", with_credentials(url, access.logins)}}}), access,
           scratch, {});
  return read_text_file(scratch.path() + "/requirements");
}

}  // namespace hostfit
