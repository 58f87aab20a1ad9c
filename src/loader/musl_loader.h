#pragma once

#include "loader/loader.h"

namespace hostfit {

// musl's loader, which is also its C library. It has no cache, ignores sonames and version needs, and takes
// the first file that opens, whatever that holds.
class MuslLoader : public Loader {
 public:
  MuslLoader(const LoaderConfig& config, const FileSystem& files) : Loader(config, files) {}
  std::unique_ptr<Loader> fork() const override { return std::make_unique<MuslLoader>(*this); }

 private:
  std::optional<Handle> map(Request& request) override;
  void report_missing_preload(const Request& request) override;
  void link(const Handles& graph) override;
  bool honours_filters() const override { return false; }
  bool knows_relr() const override { return config_->at_least("1.2.4"); }

  std::optional<std::string> search(Request& request) const;
  std::string own_search_path(Handle handle) const;
  std::optional<Handle> map_file(Request& request, const std::string& path);
  bool address_is_taken(const ObjectFacts& facts) const;
  std::string loading_line(const Request& request, std::string_view reason) const;

  void relocate(Handle handle, const Reference& reference);
  std::optional<Definition> bind(const Reference& reference, RelocationKind kind) const;
};

}  // namespace hostfit
