#pragma once

#include <llvm/ADT/BitVector.h>

#include "loader/loader.h"
#include "loader/static_tls.h"

namespace hostfit {

// glibc's ld.so. glibc_search.cc finds libraries, and glibc_link.cc checks versions and binds symbols.
class GlibcLoader : public Loader {
 public:
  GlibcLoader(const LoaderConfig& config, const FileSystem& files, BindingMemo* memo)
      : Loader(config, files), memo_(memo) {}
  std::unique_ptr<Loader> fork() const override { return std::make_unique<GlibcLoader>(*this); }

 private:
  struct Search {
    Request& request;
    std::optional<Handle> found;
    std::optional<LoadedFile> foreign;  // a copy that was passed over for its architecture
    bool saw_other_class = false;
    int error = 0;  // errno, as the last attempt left it

    bool over() const { return found || request.fault; }
  };

  std::optional<Handle> map(Request& request) override;
  void report_missing_preload(const Request& request) override;
  void link(const Handles& graph) override;
  bool honours_filters() const override { return true; }
  bool knows_relr() const override { return config_->behaviours.knows_relr; }

  std::optional<Handle> loaded_as(std::string_view name, bool by_soname) const;
  std::string expand_tokens(std::string_view text, Handle owner) const;
  void search_bare_name(Search& search);
  void search_list(Search& search, std::string_view list, std::string_view separators, Handle owner,
                   const SearchRule& rule);
  void search_folders(Search& search, const Strings& folders, const SearchRule& rule);
  void search_cache(Search& search);
  void try_path(Search& search, const std::string& path, const SearchRule& rule);
  void map_candidate(Search& search, const LoadedFile& file, const Resolved& found);
  void fail_search(Search& search) const;
  bool grants_executable_stack() const;

  void check_versions(Handle handle);
  void check_relr(Handle handle);
  void check_isa_level(Handle handle);
  void check_opened_filter();
  bool is_too_new(const Reference& reference) const;
  RelocationKind kind_of(const Reference& reference) const;
  bool defers(Handle handle, const Reference& reference, RelocationKind kind) const;
  Handles relocation_order(Handles graph) const;
  llvm::BitVector served_references(Handle handle) const;
  Handles named_by(const SymbolVersion* version) const;
  llvm::BitVector references_to_bind(Handle handle) const;
  void relocate(Handle handle);
  // `named` are the objects that go by the file name in the reference's version.
  std::optional<Definition> bind(Handle handle, const Reference& reference, RelocationKind kind,
                                 const Handles& named);
  void report_unbound(Handle handle, const Reference& reference, bool lazy, std::optional<Handle> stopped_at);
  void claim_static_tls(Handle requester, Handle owner, const Reference& reference, bool optional);

  // An error's text as dlerror gives it, or as the loader prints it at start-up.
  std::string error_line(std::string_view object, std::string_view text,
                         std::string_view occasion = "error while loading shared libraries") const;

  BindingMemo* memo_;  // may be null
  StaticTls static_tls_;
};

}  // namespace hostfit
