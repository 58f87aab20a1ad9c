#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tree/stream_archive.h"

namespace hostfit {

// Tar archives laid one over another, as a container engine would unpack them, but in memory.
class LayeredTree : public FileTree {
 public:
  // What is not changed shows through from `lower`, which stays as it is.
  explicit LayeredTree(const Limits& limits, TreePointer lower = nullptr);

  // Follows the OCI rules for whiteouts and opaque folders. Throws Error.
  void add_layer(const std::vector<ArchiveMember>& members);
  // Single changes. Links on the way to the name are followed, and one at its end is replaced.
  void put(std::string_view name, Entry entry) { place(real_path(name), std::move(entry)); }
  void remove(std::string_view name) { erase(real_path(name)); }
  // From here on, what is not known to be below the folder is unseen and not absent.
  void leave_open(std::string_view folder);

  Entry entry(std::string_view path) const override;
  Strings list(std::string_view folder) const override;

 private:
  std::string real_folder(std::string_view path, int& hops) const;
  std::string real_path(std::string_view name) const;
  void remove_below(const std::string& folder);
  void erase(const std::string& path);
  void place(const std::string& path, Entry entry);

  using Paths = std::set<std::string, std::less<>>;
  std::map<std::string, Entry, std::less<>> entries_;  // an absent one hides that of `lower_`
  TreePointer lower_;
  Paths emptied_;  // nothing of `lower_` shows below these
  Paths open_;
  Limits limits_;
  uint64_t path_bytes_ = 0;
};

// One archive by itself. Throws Error.
TreePointer tree_of_archive(const Bytes& bytes, const Limits& limits, uint64_t& room);

}  // namespace hostfit
