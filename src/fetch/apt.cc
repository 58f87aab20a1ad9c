#include "fetch/apt.h"

#include <filesystem>
#include <set>

#include "base/data.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "fetch/cache.h"
#include "packaging/debian_control.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

using FileTime = std::filesystem::file_time_type;
constexpr auto kListsLast = std::chrono::hours(24);

std::optional<FileTime> time_of_file(const std::string& path) {
  std::error_code absent;
  const FileTime time = std::filesystem::last_write_time(path, absent);
  return absent ? std::nullopt : std::optional(time);
}

bool is_recent(const std::optional<FileTime>& time) {
  return time && FileTime::clock::now() - *time < kListsLast;
}

std::string short_hash(std::string_view text) { return hash_of(text).digest.substr(0, 32); }

struct AptMemo {
  std::mutex lock;
  std::map<std::string, std::string> failed_updates;  // by folder
  StringMap<std::shared_ptr<const DebianPackage>> packages;
};

// apt has no other form for these than its sentences, which are in English here.
Strings missing_packages(std::string_view errors) {
  Strings names;
  while (has_text(errors, "E: ")) {
    errors = cut(errors, "E: ").second;
    const std::string_view line = cut(errors, " E: ").first;
    const auto quoted = split(line, "'");
    if (line.starts_with("Unable to locate package ")) {
      add_once(names, words(line).at(4));
    } else if (quoted.size() > 2 && quoted[2].starts_with(" has no installation candidate")) {
      add_once(names, quoted[1]);
    } else if (quoted.size() > 4 && quoted[0] == "Version " && quoted[4].starts_with(" was not found")) {
      add_once(names, fmt::format("{}={}", quoted[3], quoted[1]));
    }
  }
  return names;
}

AptPlan read_plan(std::string_view output) {
  AptPlan plan;
  std::set<std::string_view> brought;
  bool lists_brought = false;
  for (const std::string_view line : words(output, "\n")) {
    const auto parts = words(line);
    if (!line.starts_with(' ')) lists_brought = line.starts_with("The following additional packages");
    if (line.starts_with(' ') && lists_brought) brought.insert(parts.begin(), parts.end());
    if (parts.size() < 2) continue;
    if (has_text(line, " is already the newest version")) plan.asked_for.emplace_back(parts[0]);
    if (parts[0] == "Remv" || parts[0] == "Purg") plan.removed.emplace_back(parts[1]);
    if (parts[0] != "Inst") continue;
    plan.installed.push_back(fmt::format("{}={}", parts[1], cut(cut(line, "(").second, " ").first));
    if (!brought.contains(parts[1])) plan.asked_for.emplace_back(parts[1]);
  }
  return plan;
}

std::string unpacked_folder(std::string_view stanza) {
  const std::string digest = control_field(stanza, "sha256");
  if (digest.empty()) fail("the archive gives no SHA-256 for {}", control_field(stanza, "package"));
  return fmt::format("{}/apt/packages/{}", cache_folder(), parse_hash("sha256:" + digest).value().digest);
}

bool is_unpacked(std::string_view stanza) {
  return time_of_file(unpacked_folder(stanza) + "/data.tar").has_value();
}

// The files come last, since they show that it is whole.
void unpack_into_cache(const Bytes& deb, const std::string& folder, const Session& session) {
  const std::vector<ArchiveMember> parts = read_archive(deb, session.limits());
  for (const char* name : {"control.tar", "data.tar"}) {
    const auto part = std::ranges::find_if(
        parts, [&](const ArchiveMember& each) { return each.name.starts_with(name) && each.entry.file; });
    if (part == parts.end()) fail("a package lacks {}", name);
    keep_decompressed(part->entry.file->read(), join_path(folder, name), session);
  }
}

DebianPackage read_unpacked(const std::string& folder, const Limits& limits) {
  DebianPackage package{.members = read_archive(Bytes::of_file(folder + "/data.tar"), limits)};
  for (const ArchiveMember& member : read_archive(Bytes::of_file(folder + "/control.tar"), limits)) {
    if (member.entry.file && (member.name == "control" || member.name == "postinst"))
      (member.name == "control" ? package.control : package.script) = trim(member.entry.file->read().view());
  }
  return package;
}

}  // namespace

Apt::Apt(AptArchive archive, Fetcher fetcher) : archive_(std::move(archive)), fetcher_(std::move(fetcher)) {
  static const Table table(data_file("fetch/apt-sources.tsv"));
  if (const char* named = std::getenv("HOSTFIT_APT_SOURCES"); named != nullptr && *named != '\0') {
    sources_ = replace_all(read_text_file(named), "$CODENAME", archive_.codename);
  } else if (archive_.own_sources.empty()) {
    for (const Table::Row& row : table) {
      if (row["system"] != archive_.system ||
          (!archive_.version.empty() && compare_versions(archive_.version, row["from"]) < 0) ||
          (row["architectures"] != "*" && !contains(words(row["architectures"]), archive_.architecture)))
        continue;
      for (const std::string_view key : words(row["keys"])) add_once(keys_, key);
      for (const std::string_view suite : words(row["suites"])) {
        sources_ +=
            fmt::format("deb {} {} {} {}\n", row["address"], replace_all(suite, "@", archive_.codename),
                        row["components"], join(archive_.more_components, " "));
      }
    }
    if (sources_.empty())
      fail("no archive is known for {} {}; name one in $HOSTFIT_APT_SOURCES", archive_.system,
           archive_.version);
  }
  folder_ = fmt::format("{}/apt/{}-{}-{}", cache_folder(), archive_.codename, archive_.architecture,
                        short_hash(sources_.empty() ? archive_.own_sources : sources_).substr(0, 8));
}

// This machine's apt.conf is not read, since it may name hooks. Only how to reach a server is taken from it.
ProgramResult Apt::run(const char* program, const Strings& arguments, const AptState& state,
                       const ScratchFolder& scratch) {
  const std::string path = find_program(program, fetcher_);
  if (path.empty()) fail("this machine has no {}", program);
  if (!access_) {
    const std::string reader = find_program("apt-config", fetcher_);
    const Strings wanted = {"dump",
                            "Acquire::http",
                            "Acquire::https",
                            "Acquire::Check-Valid-Until",
                            "Acquire::Check-Date",
                            "Acquire::ForceIPv4",
                            "Acquire::ForceIPv6"};
    access_ = reader.empty() ? "" : run_program({reader, wanted}, scratch, fetcher_).output;
  }
  const std::string config = *access_ + "Dir::Etc::main \"/dev/null\";\nDir::Etc::parts \"/dev/null\";\n";
  Strings settings = {"Dir::State::lists=" + folder_ + "/lists",
                      "Dir::State::status=" + scratch.write("status", state.status),
                      "Dir::State::extended_states=" + scratch.write("marks", state.marks),
                      "Dir::Cache=" + folder_, "Dir::Cache::pkgcache=", "Dir::Log=" + scratch.path(),
                      "Dir::Log::Planner=", "APT::Architecture=" + archive_.architecture,
                      "APT::Architectures=" + archive_.architecture, "Acquire::Languages=none",
                      "Debug::NoLocking=true",
                      // Its own user could not enter the cache.
                      "APT::Sandbox::User=root"};
  if (!sources_.empty()) {
    append_to(settings, {"Dir::Etc::sourcelist=" + scratch.write("sources.list", sources_),
                         "Dir::Etc::sourceparts=/dev/null", "Dir::Etc::preferences=/dev/null",
                         "Dir::Etc::preferencesparts=/dev/null"});
  }
  for (const std::string& key : keys_) {
    const std::string own = "/usr/share/keyrings/" + key;
    if (key.ends_with(".asc")) {
      const std::string_view text = data_file("fetch/" + key);
      scratch.write("keys/" + key, text.substr(text.find("-----BEGIN")));
    } else if (time_of_file(own)) {
      scratch.write("keys/" + key, Bytes::of_file(own).view());
    } else if (keys_.size() == 1) {
      fail("this machine lacks {}, to verify the archive with", own);
    }
  }
  if (!keys_.empty()) settings.push_back("Dir::Etc::trustedparts=" + scratch.path() + "/keys");
  Command command{.program = path, .variables = {{"APT_CONFIG", "/dev/fd/3"}}, .files = {config}};
  for (const std::string& setting : settings) append_to(command.arguments, {"-o", setting});
  append_to(command.arguments, arguments);
  Fetcher discreet = fetcher_;
  append_to(discreet.secrets, secrets_in(sources_ + " " + archive_.own_sources));
  return run_program(command, scratch, discreet);
}

void Apt::update_lists() {
  auto& memo = memo_of<AptMemo>(fetcher_.session);
  if (const std::scoped_lock lock(memo.lock); memo.failed_updates.contains(folder_))
    fail("{}", memo.failed_updates[folder_]);
  if (fetcher_.offline) fail("--offline: the cache has no list of the packages of {}", archive_.codename);
  const Progress progress(fetcher_.session, "fetching package lists", 0);
  const ScratchFolder scratch;
  const ProgramResult result = run("apt-get", {"-o", "APT::Update::Error-Mode=any", "update"}, {}, scratch);
  if (result.status == 0 && !has_text(result.errors, "Failed to fetch"))
    return move_into_cache(scratch.write("updated", ""), folder_ + "/updated");
  const std::scoped_lock lock(memo.lock);
  fail("{}", memo.failed_updates[folder_] = "apt-get update failed: " + result.complaint());
}

ProgramResult Apt::remembered(const char* program, const Strings& arguments, const AptState& state) {
  const std::string path = fmt::format("{}/answers/{}", folder_,
                                       short_hash(join(arguments, " ") + "\n" + state.status + state.marks));
  const auto is_answered = [&] {
    const auto answered = time_of_file(path);
    return answered && answered >= time_of_file(folder_ + "/updated");
  };
  const auto are_lists_old = [&] { return !is_recent(time_of_file(folder_ + "/updated")); };
  if (!(fetcher_.offline ? time_of_file(path).has_value() : is_answered() && !are_lists_old())) {
    std::error_code ignored;
    for (const char* folder : {"/lists/partial", "/archives/partial"})
      std::filesystem::create_directories(folder_ + folder, ignored);
    const FetchTurn turn(folder_, fetcher_.session);
    try {
      if (are_lists_old()) update_lists();
    } catch (const Error&) {
      // Older lists are better than none.
      if (!time_of_file(folder_ + "/updated")) throw;
    }
    if (!is_answered()) {
      const ScratchFolder scratch;
      const ProgramResult result = run(program, arguments, state, scratch);
      if (result.status != 0 && missing_packages(result.errors).empty())
        fail("{} failed: {}", program, result.complaint());
      const std::string errors = result.status != 0 ? result.errors : "";
      move_into_cache(scratch.write("answer", errors + "\n" + result.output), path);
    }
  }
  const Bytes answer = Bytes::of_file(path);
  const auto [errors, output] = cut(answer.view(), "\n");
  return {.output = std::string(output), .errors = std::string(errors)};
}

AptPlan Apt::plan(Strings arguments, const AptState& state) {
  arguments.insert(arguments.begin(), "--simulate");
  const ProgramResult result = remembered("apt-get", arguments, state);
  return result.errors.empty() ? read_plan(result.output) : AptPlan{missing_packages(result.errors)};
}

std::string Apt::describe(Strings packages) {
  if (packages.empty()) return "";
  packages.insert(packages.begin(), {"show", "--no-all-versions"});
  return remembered("apt-cache", packages, {}).output;
}

void Apt::download(const std::vector<std::string_view>& stanzas) {
  Strings arguments = {"download"};
  std::set<std::string> wanted;
  uint64_t total = 0;
  for (const std::string_view stanza : stanzas) {
    if (is_unpacked(stanza)) continue;
    arguments.push_back(control_field(stanza, "package") + "=" + control_field(stanza, "version"));
    wanted.insert(control_field(stanza, "sha256"));
    total += parse_number(control_field(stanza, "size")).value_or(0);
  }
  if (wanted.empty()) return;
  if (fetcher_.offline) fail("--offline: {} is not in the cache ({})", arguments[1], cache_folder());
  const std::string activity =
      fmt::format("fetching {}, {} MB", counted(wanted.size(), "package"), total / 1'000'000 + 1);
  const Progress progress(fetcher_.session, activity.c_str(), 0);
  const ScratchFolder scratch;
  const ProgramResult result = run("apt-get", arguments, {}, scratch);
  if (result.status != 0) {
    // The archive may have moved on, so the next run starts with new lists.
    std::error_code ignored;
    std::filesystem::last_write_time(folder_ + "/updated", FileTime::clock::now() - kListsLast, ignored);
    fail("apt-get download failed: {}", result.complaint());
  }
  Strings paths;
  for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.path())) {
    if (file.path().extension() == ".deb") paths.push_back(file.path());
  }
  parallel_for(fetcher_.session, paths.size(), [&](size_t index) {
    const Bytes deb = Bytes::of_file(paths[index]);
    const std::string digest = hash_of(deb.view()).digest;
    if (!wanted.contains(digest))
      fail("{} does not have the hash that the archive gives", base_name(paths[index]));
    unpack_into_cache(deb, unpacked_folder("SHA256: " + digest), fetcher_.session);
  });
}

DebianPackages Apt::fetch(const std::vector<std::string_view>& stanzas) {
  if (!std::ranges::all_of(stanzas, is_unpacked)) {
    const FetchTurn turn(folder_, fetcher_.session);
    download(stanzas);
  }
  auto& memo = memo_of<AptMemo>(fetcher_.session);
  DebianPackages packages(stanzas.size());
  parallel_for(fetcher_.session, stanzas.size(), [&](size_t index) {
    const std::string folder = unpacked_folder(stanzas[index]);
    std::unique_lock lock(memo.lock);
    packages[index] = memo.packages[folder];
    if (packages[index]) return;
    lock.unlock();
    packages[index] = std::make_shared<DebianPackage>(read_unpacked(folder, fetcher_.session.limits()));
    lock.lock();
    memo.packages[folder] = packages[index];
  });
  return packages;
}

}  // namespace hostfit
