#include "fetch/conda_program.h"

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"
#include "fetch/cache.h"
#include "packaging/conda_locks.h"
#include "packaging/conda_places.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

// Given an explicit lock, conda links it even with --download-only. So its downloader is called by itself,
// which brings its proxies and credentials along.
constexpr std::string_view kCondaDownloader = R"(
import json, sys
from conda.base.context import context
from conda.gateways.connection.download import download
context.__init__()
try:
    for url, path in json.load(open(3)):
        download(url, path)
except Exception as error:
    sys.exit(str(error))
)";

std::string text_in(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

const nlohmann::json& member_of(const nlohmann::json& object, const char* key) {
  static const nlohmann::json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

CondaPackage solved_package(const nlohmann::json& record) {
  CondaPackage package = conda_package_at(text_in(record, "url"), "");
  for (const char* algorithm : {"sha256", "md5"})
    add_digest(package.file, algorithm, text_in(record, algorithm));
  if (member_of(record, "size").is_number_unsigned()) package.file.size = record["size"];
  for (const nlohmann::json& spec : member_of(record, "depends")) {
    if (spec.is_string() && spec.get<std::string>().starts_with("__")) package.virtual_needs.push_back(spec);
  }
  return package;
}

class CondaProgram {
 public:
  explicit CondaProgram(const Fetcher& fetcher)
      : fetcher_(fetcher), path_(find_program("micromamba", fetcher)) {
    is_micromamba_ = !path_.empty();
    if (!is_micromamba_) path_ = find_program("conda", fetcher);
    if (path_.empty()) {
      fail(
          "a conda environment needs micromamba or conda on PATH, to solve and download; micromamba is one "
          "file: "
          "see the page \"Micromamba Installation\" of mamba's manual, or install Miniforge, which has "
          "conda");
    }
  }

  CondaSolution solve(const CondaRequest& request) const {
    const ScratchFolder scratch;
    // Nothing can be made below a file.
    Command command = create(request, scratch.write("file", "") + "/prefix", "--dry-run");
    // The program's cache of indexes holds their URLs, and a channel made for this call is of no later use.
    const auto is_private = [](const std::string& text) {
      return !secrets_in(text).empty() || text.starts_with(scratch_parent());
    };
    const bool is_apart = !fetcher_.secrets.empty() || std::ranges::any_of(command.arguments, is_private) ||
                          std::ranges::any_of(request.channels, is_private);
    if (is_apart) command.variables["CONDA_PKGS_DIRS"] = scratch.path() + "/pkgs";
    const Progress progress(fetcher_.session, "solving", 0);
    const ProgramResult result = run_program(command, scratch, fetcher_);
    const auto answer = nlohmann::json::parse(result.output, nullptr, false);
    const std::string exception = text_in(answer, "exception_name");
    if (answer.contains("solver_problems") || has_text(exception, "Unsatisfiable") ||
        exception.starts_with("PackagesNotFound") || exception == "ResolvePackageNotFound")
      return {.conflict = words_of(result, command)};
    const nlohmann::json& actions = member_of(answer, "actions");
    if (result.status != 0 || member_of(actions, "LINK").empty())
      fail("{} could not solve the environment: {}", name(), words_of(result, command));
    CondaSolution solution;
    for (const nlohmann::json& record : is_micromamba_ ? actions["LINK"] : records_of_conda(actions, scratch))
      solution.packages.push_back(solved_package(record));
    return solution;
  }

  void download(const std::vector<LockedFile>& files, const CondaRequest* solved, const ScratchFolder& into,
                const std::function<void()>& show_progress) const {
    const Command command =
        is_micromamba_ ? micromamba_download(files, solved, into) : conda_download(files, into);
    Fetcher discreet = fetcher_;
    std::ranges::move(secrets_in(explicit_lock_of(files)), std::back_inserter(discreet.secrets));
    const ProgramResult result = run_program(command, into, discreet, show_progress);
    if (result.status != 0)
      fail("{} could not download: {}", name(), without_secrets(words_of(result, command), discreet.secrets));
    if (is_micromamba_) take_downloads(files, into);
  }

 private:
  std::string_view name() const { return is_micromamba_ ? "micromamba" : "conda"; }

  Command create(const CondaRequest& request, const std::string& prefix, const char* mode) const {
    const CondaMachine& machine = request.machine;
    Command command{.program = path_,
                    .arguments = {"create", mode, "--json", "--yes", "--no-pin", "--prefix=" + prefix},
                    .settings = "conda",
                    .variables = {{"CONDA_SUBDIR", machine.subdir},
                                  {"CONDA_OVERRIDE_GLIBC", machine.glibc},
                                  {"CONDA_OVERRIDE_LINUX", machine.kernel},
                                  {"CONDA_OVERRIDE_CUDA", machine.cuda},
                                  {"CONDA_OVERRIDE_ARCHSPEC", machine.archspec}}};
    Strings& line = command.arguments;
    if (!is_micromamba_) line.emplace_back("--no-default-packages");
    if (!request.has_default_channels) line.emplace_back("--override-channels");
    for (const std::string& channel : request.channels) line.push_back("--channel=" + channel);
    line.insert(line.end(), request.specs.begin(), request.specs.end());
    return command;
  }

  Command micromamba_download(const std::vector<LockedFile>& files, const CondaRequest* solved,
                              const ScratchFolder& into) const {
    const std::string prefix = into.path() + "/.prefix";
    // It blanks the secrets in the URLs that it reports, so only solving again leads to such files.
    const auto is_blanked = [](const LockedFile& file) { return has_text(file.url, "*****"); };
    Command command{.program = path_, .settings = "conda"};
    if (solved != nullptr && std::ranges::any_of(files, is_blanked)) {
      command = create(*solved, prefix, "--download-only");
    } else {
      command.arguments = {
          "create", "--download-only",    "--json",
          "--yes",  "--prefix=" + prefix, "--file=" + into.write(".explicit.txt", explicit_lock_of(files))};
    }
    // The last two would count only if it did link.
    command.variables.insert({{"CONDA_PKGS_DIRS", into.path() + "/.pkgs"},
                              {"MAMBA_ROOT_PREFIX", into.path() + "/.root"},
                              {"MAMBA_REGISTER_ENVS", "false"},
                              {"MAMBA_SKIP_RUN_LINK_SCRIPTS", "true"},
                              {"MAMBA_COMPILE_PYC", "false"}});
    return command;
  }

  // Where in its cache it puts them, and how it spells their names, differs between releases.
  static void take_downloads(const std::vector<LockedFile>& files, const ScratchFolder& into) {
    namespace fs = std::filesystem;
    StringMap<std::string> found;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(into.path() + "/.pkgs", error), end; !error && entry != end;
         entry.increment(error)) {
      // It unpacks each package beside the archive.
      const std::string path = entry->path();
      std::error_code absent;
      if (fs::exists(path + ".conda", absent) || fs::exists(path + ".tar.bz2", absent))
        entry.disable_recursion_pending();
      if (fs::is_regular_file(entry->symlink_status(absent))) found.emplace(base_name(path), path);
    }
    for (const LockedFile& file : files) {
      auto place = found.find(file.name);
      if (place == found.end()) place = found.find(base_name(cut(file.url, "?").first));
      if (place != found.end()) fs::rename(place->second, join_path(into.path(), file.name), error);
      if (place == found.end() || error)
        fail("micromamba did not download {}; it must be 1.4 or newer", file.name);
    }
  }

  Command conda_download(const std::vector<LockedFile>& files, const ScratchFolder& into) const {
    const std::string python = text_in(conda_information(into), "sys.executable");
    if (!fetcher_.trusts(python))
      fail("conda names no Python of its own to download with; install micromamba");
    auto pairs = nlohmann::json::array();
    for (const LockedFile& file : files)
      pairs.push_back(nlohmann::json::array({file.url, join_path(into.path(), file.name)}));
    return {.program = python,
            .arguments = {"-I", "-c", std::string(kCondaDownloader)},
            .settings = "conda",
            .files = {pairs.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)}};
  }

  nlohmann::json conda_information(const ScratchFolder& scratch) const {
    const Command command{.program = path_, .arguments = {"info", "--json"}, .settings = "conda"};
    return nlohmann::json::parse(run_program(command, scratch, fetcher_).output, nullptr, false);
  }

  // conda gives the URL and hashes only of what is not in its caches. There, it has written them down.
  nlohmann::json records_of_conda(const nlohmann::json& actions, const ScratchFolder& scratch) const {
    StringMap<nlohmann::json> known;
    for (const nlohmann::json& record : member_of(actions, "FETCH")) known[text_in(record, "name")] = record;
    const nlohmann::json information =
        known.size() < actions["LINK"].size() ? conda_information(scratch) : nlohmann::json();
    auto records = nlohmann::json::array();
    for (const nlohmann::json& linked : actions["LINK"]) {
      nlohmann::json& record = known[text_in(linked, "name")];
      for (const nlohmann::json& cache : member_of(information, "pkgs_dirs")) {
        if (record.is_object() || !cache.is_string()) continue;
        const std::string file = fmt::format("{}/{}/info/repodata_record.json", cache.get<std::string>(),
                                             text_in(linked, "dist_name"));
        std::error_code absent;
        if (std::filesystem::exists(file, absent))
          record = nlohmann::json::parse(Bytes::of_file(file).view(), nullptr, false);
      }
      if (!record.is_object()) fail("conda does not say where {} comes from", text_in(linked, "dist_name"));
      records.push_back(record);
    }
    return records;
  }

  // With --json, each release puts its errors somewhere else.
  std::string words_of(const ProgramResult& result, const Command& command) const {
    const auto answer = nlohmann::json::parse(result.output, nullptr, false);
    std::string text = text_in(answer, "message");
    for (const nlohmann::json& entry : member_of(answer, "log_history")) {
      if (text.empty() && contains(std::array{"error", "critical"}, text_in(entry, "level")))
        text = text_in(entry, "message");
    }
    for (const nlohmann::json& problem :
         text.empty() ? member_of(answer, "solver_problems") : nlohmann::json())
      text += problem.is_string() ? problem.get<std::string>() + ". " : "";
    if (text.empty()) return result.complaint();
    Strings secrets = secrets_in(join(command.arguments, " "));
    secrets.insert(secrets.end(), fetcher_.secrets.begin(), fetcher_.secrets.end());
    // The branches of its tree of reasons mean nothing on one line.
    for (const char* drawn : {"├─", "└─", "│"}) text = replace_all(text, drawn, "");
    text = without_secrets(join(words(text), " "), secrets);
    constexpr size_t kLongest = 900;
    return text.size() <= kLongest ? text : text.substr(0, text.rfind(' ', kLongest)) + " ...";
  }

  const Fetcher& fetcher_;
  std::string path_;
  bool is_micromamba_ = false;
};

// Targets that differ only in what conda does not see ask the same, and so does each try of `fix`.
struct CondaSolutions {
  std::mutex lock;
  std::map<CondaRequest, CondaSolution> by_request;
};

// A file without a hash is not looked for in the cache, and should still be fetched once for all targets.
struct FetchedCondaUrls {
  std::mutex lock;
  StringMap<std::string> paths;
};

}  // namespace

CondaSolution solve_conda(const CondaRequest& request, const Fetcher& fetcher) {
  auto& solved = memo_of<CondaSolutions>(fetcher.session);
  const std::scoped_lock lock(solved.lock);
  const auto known = solved.by_request.find(request);
  if (known != solved.by_request.end()) return known->second;
  return solved.by_request[request] = CondaProgram(fetcher).solve(request);
}

Strings fetch_conda_packages(const std::vector<CondaPackage>& packages, const CondaRequest* solved,
                             const Fetcher& fetcher) {
  auto& fetched = memo_of<FetchedCondaUrls>(fetcher.session);
  const std::scoped_lock lock(fetched.lock);
  std::vector<LockedFile> wanted;
  for (const CondaPackage& package : packages) {
    LockedFile& file = wanted.emplace_back(package.file);
    if (file.hashes.empty() && file.path.empty()) file.path = fetched.paths[file.url];
  }
  const auto download = [&](const std::vector<size_t>& missing, const ScratchFolder& into,
                            const std::function<void()>& show_progress) {
    std::vector<LockedFile> absent;
    absent.reserve(missing.size());
    for (const size_t index : missing) absent.push_back(wanted[index]);
    CondaProgram(fetcher).download(absent, solved, into, show_progress);
  };
  Strings paths = fetch_files(wanted, fetcher, download);
  for (size_t index = 0; index < wanted.size(); ++index) fetched.paths[wanted[index].url] = paths[index];
  return paths;
}

}  // namespace hostfit
