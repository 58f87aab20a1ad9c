#include "tree/given_file.h"

#include <filesystem>

#include <future>
#include "base/limits.h"
#include "base/session.h"
#include "tree/layered_tree.h"
#include "tree/squashfs_tree.h"

namespace hostfit {
namespace {

template <typename Value>
class ByName {
 public:
  // An error is kept too. Other names are made at the same time.
  Value get(const std::string& name, const std::function<Value()>& make) {
    std::unique_lock lock(lock_);
    const auto value = values_.try_emplace(name, std::async(std::launch::deferred, make)).first->second;
    lock.unlock();
    return value.get();
  }

 private:
  std::mutex lock_;
  StringMap<std::shared_future<Value>> values_;
};

}  // namespace

bool is_pipe(const std::string& name) {
  std::error_code absent;
  return name == "-" || std::filesystem::is_fifo(name, absent) ||
         (name == "/dev/stdin" && !std::filesystem::is_regular_file(name, absent));
}

Bytes read_given(const std::string& name, Session& session) {
  if (!is_pipe(name)) return Bytes::of_file(local_real_path(name));
  return memo_of<ByName<Bytes>>(session).get(
      name, [name, &session] { return Bytes::of_pipe(name, session.limits().size); });
}

bool is_packed_tree(std::string_view bytes) { return may_be_tar(bytes) || is_squashfs_or_sif(bytes); }

TreePointer open_given_tree(const std::string& name, Session& session) {
  const std::string path = is_pipe(name) ? name : local_real_path(name);
  if (!is_pipe(name) && std::filesystem::is_directory(path)) return folder_tree(path);
  return memo_of<ByName<TreePointer>>(session).get(path, [path, &session] {
    const Bytes bytes = read_given(path, session);
    uint64_t room = limits::expanded_size(session.limits(), bytes.size());
    return is_squashfs_or_sif(bytes.view()) ? squashfs_tree(bytes, session.limits())
                                            : tree_of_archive(bytes, session.limits(), room);
  });
}

}  // namespace hostfit
