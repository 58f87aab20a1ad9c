#pragma once

#include <map>
#include <string>
#include <vector>

#include "tree/stream_archive.h"

namespace hostfit {

// Tar archives laid one over another, as a container engine would unpack them, but in memory.
class LayeredTree : public FileTree {
 public:
  explicit LayeredTree(const Limits& limits);

  // Follows the OCI rules for whiteouts and opaque folders. Throws Error.
  void add_layer(const std::vector<ArchiveMember>& members);

  Entry entry(std::string_view path) const override;
  Strings list(std::string_view folder) const override;

 private:
  std::string real_folder(std::string_view path, int& hops) const;
  std::string real_path(std::string_view name) const;
  void remove_below(const std::string& folder);
  void put(const std::string& path, Entry entry);

  std::map<std::string, Entry, std::less<>> entries_;
  Limits limits_;
  uint64_t path_bytes_ = 0;
};

// One archive by itself. Throws Error.
TreePointer tree_of_archive(const Bytes& bytes, const Limits& limits, uint64_t& room);

}  // namespace hostfit
