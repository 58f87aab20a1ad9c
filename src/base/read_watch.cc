#include "base/read_watch.h"

#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <shared_mutex>
#include <vector>

namespace hostfit {
namespace {

// Of the process, since a file is read in places that have no session.
struct Watches {
  std::shared_mutex lock;
  std::vector<const ReadWatch*> all;
};

Watches& watches() {
  static Watches instance;
  return instance;
}

std::optional<FileIdentity> identity_in(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

}  // namespace

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? identity_in(status) : std::nullopt;
}

std::optional<FileIdentity> identity_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? identity_in(status) : std::nullopt;
}

std::optional<FileIdentity> identity_of_input(const std::string& path) {
  return path == "-" ? identity_of(STDIN_FILENO) : identity_of(path);
}

ReadWatch::ReadWatch(FileIdentity file, std::function<void()> on_read)
    : file_(file), on_read_(std::move(on_read)) {
  const std::scoped_lock lock(watches().lock);
  watches().all.push_back(this);
}

ReadWatch::~ReadWatch() {
  const std::scoped_lock lock(watches().lock);
  std::erase(watches().all, this);
}

void ReadWatch::note_read(const std::string& path) {
  const std::shared_lock lock(watches().lock);
  if (watches().all.empty()) return;
  const auto file = identity_of_input(path);
  for (const ReadWatch* watch : watches().all) {
    if (watch->file_ == file) watch->on_read_();
  }
}

}  // namespace hostfit
