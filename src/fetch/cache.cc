#include "fetch/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "tree/byte_stream.h"

namespace hostfit {
namespace {

namespace fs = std::filesystem;

bool is_there(const std::string& path) { return !path.empty() && access(path.c_str(), R_OK) == 0; }

// Empty for a file without a hash, which has to be fetched each time.
std::string cached_path(const LockedFile& file) {
  if (file.hashes.empty()) return "";
  const std::string sha256 = digest_in(file.hashes);
  return fmt::format("{}/{}/{}", cached_files_folder(), sha256.empty() ? file.hashes[0].digest : sha256,
                     file.name);
}

// What a machine that lost its power has left.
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

// Readers go by a file's name, so one that lies under another is copied.
std::string checked_in_place(const std::string& path, const LockedFile& file) {
  if (base_name(path) == file.name) {
    verify_hashes(file.name, Bytes::of_file(path).view(), file.hashes);
    return path;
  }
  const ScratchFolder scratch;
  return add_to_cache(scratch.write(file.name, Bytes::of_file(path).view()), file);
}

std::string local_copy(const LockedFile& file, const Fetcher& fetcher) {
  if (is_there(file.path)) return checked_in_place(file.path, file);
  if (const std::string cached = cached_path(file); is_there(cached)) {
    const FileHash key{digest_in(file.hashes).empty() ? file.hashes[0].algorithm : "sha256",
                       std::string(base_name(parent_path(cached)))};
    const Bytes bytes = Bytes::of_file(cached);
    if (hash_of(bytes.view(), key.algorithm) == key) {
      FileHashes others = file.hashes;
      std::erase(others, key);
      verify_hashes(file.name, bytes.view(), others);
      return cached;
    }
    // It was damaged there, and is fetched again.
    unlink(cached.c_str());
  }
  for (const std::string& folder : fetcher.find_links) {
    if (const std::string path = join_path(folder, file.name); is_there(path))
      return checked_in_place(path, file);
  }
  if (!file.path.empty()) fail("{} is locked, and is not there", file.path);
  return "";
}

}  // namespace

// The kernel lets go when a process dies.
FetchTurn::FetchTurn(const std::string& folder, const Session& session)
    : descriptor_(open((folder + "/fetching").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && !session.state().is_cancelled)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

FetchTurn::~FetchTurn() { close(descriptor_); }

void move_into_cache(const std::string& path, const std::string& cached) {
  std::error_code error;
  fs::create_directories(parent_path(cached), error);
  fs::rename(path, cached, error);
  if (error) fail("cannot write {}: {}", cached, error.message());
}

void keep_decompressed(const Bytes& bytes, const std::string& cached, const Session& session) {
  const ScratchFolder scratch;
  const std::string path = scratch.path() + "/plain";
  std::ofstream file(path, std::ios::binary);
  if (const auto stream = ByteStream::open(bytes)) {
    uint64_t room = limits::expanded_size(session.limits(), bytes.size());
    std::vector<char> buffer(size_t{1} << 18);
    while (const size_t size = stream->read(buffer)) {
      throw_if_cancelled(session);
      limits::spend_room(session.limits(), room, size);
      file.write(buffer.data(), static_cast<std::streamsize>(size));
    }
  } else {
    file << bytes.view();
  }
  if (!file.flush()) fail("cannot write in {}", scratch.path());
  move_into_cache(path, cached);
}

std::string cache_folder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches == '/') return join_path(caches, "hostfit");
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home != '/')
    fail("downloads are cached under $XDG_CACHE_HOME or $HOME, and neither is set");
  return join_path(home, ".cache/hostfit");
}

std::string scratch_parent() { return cache_folder() + "/partial"; }

std::string cached_files_folder() { return cache_folder() + "/wheels"; }

std::string add_to_cache(const std::string& path, const LockedFile& file) {
  const Bytes bytes = Bytes::of_file(path);
  verify_hashes(file.name, bytes.view(), file.hashes);
  const std::string cached = cached_path(
      file.hashes.empty() ? LockedFile{.name = file.name, .hashes = {hash_of(bytes.view())}} : file);
  move_into_cache(path, cached);
  return cached;
}

Strings fetch_files(const std::vector<LockedFile>& wanted, const Fetcher& fetcher, const Download& download) {
  Strings paths(wanted.size());
  const auto find_missing = [&] {
    parallel_for(fetcher.session, wanted.size(), [&](size_t index) {
      if (paths[index].empty()) paths[index] = local_copy(wanted[index], fetcher);
    });
    std::vector<size_t> missing;
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (paths[index].empty()) missing.push_back(index);
    }
    return missing;
  };
  std::vector<size_t> missing = find_missing();
  if (missing.empty()) return paths;
  if (fetcher.offline) {
    fail("--offline: {} is in neither the cache ({}) nor a --find-links folder{}", wanted[missing[0]].name,
         cache_folder(),
         missing.size() == 1 ? "" : fmt::format(", and {} more are missing", missing.size() - 1));
  }
  const ScratchFolder scratch;
  const FetchTurn turn(cache_folder(), fetcher.session);
  remove_old_scratch();
  missing = find_missing();
  if (missing.empty()) return paths;

  uint64_t total = 0, shown = 0;
  for (const size_t index : missing) total += wanted[index].size;
  const std::string activity = fmt::format("fetching {}{}", counted(missing.size(), "file"),
                                           total == 0 ? "" : fmt::format(", {} MB:", total / 1'000'000 + 1));
  const Progress progress(fetcher.session, activity.c_str(), total);
  download(missing, scratch, [&] {
    const uint64_t now = std::clamp(bytes_below(scratch.path()), shown, total);
    progress.advance(now - std::exchange(shown, now));
  });
  parallel_for(fetcher.session, missing.size(), [&](size_t index) {
    const LockedFile& file = wanted[missing[index]];
    paths[missing[index]] = add_to_cache(join_path(scratch.path(), file.name), file);
  });
  return paths;
}

}  // namespace hostfit
