#include "fetch/wheel_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/bytes.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "base/sha256.h"

namespace hostfit {
namespace {

namespace fs = std::filesystem;

bool is_there(const std::string& path) { return !path.empty() && access(path.c_str(), R_OK) == 0; }

// Empty for a wheel without a hash, which has to be fetched each time.
std::string cached_path(std::string_view sha256, std::string_view name) {
  if (sha256.empty()) return "";
  if (sha256.size() != 64 || sha256.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    fail("the hash given for {} is no SHA-256", name);
  return fmt::format("{}/wheels/{}/{}", cache_folder(), sha256, name);
}

// Another run may be fetching the same wheels. The kernel lets go when a process dies.
class FetchTurn {
 public:
  FetchTurn()
      : descriptor_(open((cache_folder() + "/fetching").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    flock(descriptor_, LOCK_EX);
  }
  FetchTurn(const FetchTurn&) = delete;
  ~FetchTurn() { close(descriptor_); }

 private:
  int descriptor_;
};

// What runs that were interrupted have left.
void remove_old_scratch() {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch_parent(), ignored)) {
    if (fs::file_time_type::clock::now() - entry.last_write_time(ignored) > std::chrono::hours(24))
      fs::remove_all(entry.path(), ignored);
  }
}

uint64_t bytes_below(const std::string& folder) {
  uint64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    if (const uint64_t size = entry->file_size(gone); !gone) total += size;
  }
  return total;
}

std::string local_copy(const LockedWheel& wheel, const WheelSources& sources) {
  if (std::string cached = cached_path(wheel.sha256, wheel.name); is_there(cached)) return cached;
  Strings places = {wheel.path};
  for (const std::string& folder : sources.find_links) places.push_back(join_path(folder, wheel.name));
  const auto found = std::ranges::find_if(places, is_there);
  if (found != places.end()) return wheel.sha256.empty() ? *found : add_to_cache(*found, wheel.sha256);
  if (!wheel.path.empty()) fail("{} is locked, and is not there", wheel.path);
  return "";
}

// pip wants a hash for all lines or for none. It needs them only to pick the very file from an index.
Strings download_lines(const std::vector<WantedWheel>& wanted, bool by_url) {
  Strings lines;
  for (const auto& [package, wheel] : wanted) {
    if (wheel->url.empty() == by_url) continue;
    const auto [name, rest] = cut(wheel->name, "-");
    lines.push_back(by_url
                        ? fmt::format("{} @ {}", name, wheel->url)
                        : fmt::format("{}=={} --hash=sha256:{}", name, cut(rest, "-").first, wheel->sha256));
    if (package->index.starts_with("http") && words(package->index).size() == 1 &&
        !has_text(package->index, "${"))
      add_once(lines, "--extra-index-url " + package->index);
  }
  return lines;
}

void download(const std::vector<WantedWheel>& wanted, const InstallPlatform& platform,
              const ScratchFolder& scratch, Session& session) {
  uint64_t total = 0;
  for (const WantedWheel& each : wanted) total += each.wheel->size;
  const std::string activity = fmt::format("fetching {}{}", counted(wanted.size(), "wheel"),
                                           total == 0 ? "" : fmt::format(", {} MB:", total / 1'000'000 + 1));
  const Progress progress(session, activity.c_str(), total);
  uint64_t shown = 0;
  const auto show = [&] {
    const uint64_t now = std::clamp(bytes_below(scratch.path()), shown, total);
    progress.advance(now - std::exchange(shown, now));
  };
  for (const bool by_url : {true, false}) {
    const Strings lines = download_lines(wanted, by_url);
    if (lines.empty()) continue;
    // pip downloads into its temporary folder first, so that is where the progress shows.
    Strings command = {"/usr/bin/env", "TMPDIR=" + scratch.path()};
    std::ranges::move(pip_download_command(platform, scratch.path()), std::back_inserter(command));
    command.insert(command.end(), {"--no-deps", "--no-cache-dir", "-r", scratch.write("wanted.txt", lines)});
    if (const ProgramResult result = run_program(command, scratch, session, show); !result.succeeded)
      fail("pip could not fetch its wheels: {}", result.complaint);
  }
}

}  // namespace

std::string cache_folder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches == '/') return join_path(caches, "hostfit");
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home != '/')
    fail("wheels are cached under $XDG_CACHE_HOME or $HOME, and neither is set");
  return join_path(home, ".cache/hostfit");
}

std::string scratch_parent() { return cache_folder() + "/partial"; }

Strings pip_download_command(const InstallPlatform& platform, const std::string& destination) {
  const PythonVersion python = platform.python;
  Strings command = pip_command();
  command.insert(command.end(), {"download", "--quiet", "--no-input", "--disable-pip-version-check",
                                 "--only-binary=:all:", "--implementation=cp", "--dest", destination,
                                 fmt::format("--python-version=3.{}.9", python.minor),
                                 fmt::format("--abi=cp3{}{}", python.minor,
                                             python.free_threaded ? "t"
                                             : python.minor < 8   ? "m"
                                                                  : "")});
  for (const std::string& tag : platform.platform_tags()) command.push_back("--platform=" + tag);
  return command;
}

std::string add_to_cache(const std::string& path, const std::string& sha256) {
  const std::string_view name = base_name(path);
  // A file of the user's is copied, since it may change. The copy is what gets checked.
  const ScratchFolder scratch(scratch_parent());
  const std::string copy = join_path(scratch.path(), name);
  std::error_code error;
  if (is_within(path, scratch_parent())) {
    fs::rename(path, copy, error);
  } else {
    fs::copy_file(path, copy, error);
  }
  if (error) fail("cannot copy {} into {}: {}", name, cache_folder(), error.message());
  std::string found;
  for (const char byte : sha256_of(Bytes::of_file(copy).view()))
    found += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  if (!sha256.empty() && found != sha256)
    fail("{} has the SHA-256 hash {}, and {} is expected", name, found, sha256);
  const std::string cached = cached_path(found, name);
  fs::create_directories(parent_path(cached), error);
  fs::rename(copy, cached, error);
  if (error) fail("cannot write {}: {}", cached, error.message());
  return cached;
}

Strings fetch_wheels(const std::vector<WantedWheel>& wanted, const InstallPlatform& platform,
                     const WheelSources& sources, Session& session) {
  Strings paths(wanted.size());
  const auto find_missing = [&] {
    std::vector<WantedWheel> missing;
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (paths[index].empty()) paths[index] = local_copy(*wanted[index].wheel, sources);
      if (paths[index].empty()) missing.push_back(wanted[index]);
    }
    return missing;
  };
  std::vector<WantedWheel> missing = find_missing();
  if (missing.empty()) return paths;
  if (sources.offline) {
    fail("--offline: {} is in neither the cache nor a --find-links folder{}", missing.front().wheel->name,
         missing.size() == 1 ? "" : fmt::format(", and {} more are missing", missing.size() - 1));
  }
  const ScratchFolder scratch(scratch_parent());
  const FetchTurn turn;
  remove_old_scratch();
  missing = find_missing();
  download(missing, platform, scratch, session);
  parallel_for(session, wanted.size(), [&](size_t index) {
    const LockedWheel& wheel = *wanted[index].wheel;
    if (paths[index].empty())
      paths[index] = add_to_cache(join_path(scratch.path(), wheel.name), wheel.sha256);
  });
  return paths;
}

}  // namespace hostfit
