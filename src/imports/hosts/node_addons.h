// What process.dlopen does once the file is open: it finds the module's registration, and checks its ABI.
#pragma once

#include "imports/hosts/host_process.h"

namespace hostfit {

class AddonLoader {
 public:
  // Both must outlive it.
  AddonLoader(const Deployment& deployment, const HostProcess& node) : deployment_(deployment), node_(node) {}

  // A stand-in for node takes on the ABI of the first addon that has one, and `is_only_build`.
  LoadResult load(const std::string& path, bool is_only_build);
  // The NODE_MODULE_VERSION that a stand-in has taken on.
  std::optional<uint64_t> assumed_abi() const { return assumed_abi_; }

 private:
  std::optional<uint64_t> read_real_abi() const;
  std::optional<Fault> abi_fault(std::optional<uint64_t> needed, bool is_only_build, const LoadedFile& addon);

  const Deployment& deployment_;
  const HostProcess& node_;
  std::optional<uint64_t> assumed_abi_;
  Lazy<std::optional<uint64_t>> real_abi_{[this] { return read_real_abi(); }};
};

// "Node.js 20 (ABI 115)"
std::string node_release_of(uint64_t abi);

}  // namespace hostfit
