// The dynamic loader of one simulated process.
//
// glibc and musl share the outline: map the dependency graph breadth first, then relocate, and on failure
// unload what was added. They differ in nearly every rule inside it, which GlibcLoader and MuslLoader supply.
// Where the real loader stops at its first error, this one records it and goes on, to find the rest.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <unordered_set>
#include "model/load_result.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

class BindingMemo;

struct DlopenMode {
  bool global = false;
  bool lazy = false;
  bool deep_bind = false;
  bool no_load = false;
  bool keep_on_failure = false;  // no real loader does; it shows what would fail next
  bool is_guarded = false;       // the process goes on if it fails
};

class Loader {
 public:
  // The arguments must outlive the loader and its forks.
  static std::unique_ptr<Loader> create(const LoaderConfig& config, const FileSystem& files,
                                        BindingMemo* memo = nullptr);
  virtual ~Loader() = default;
  // A copy of the process as it is now.
  virtual std::unique_ptr<Loader> fork() const = 0;

  // Starts the program. Call it once, first.
  LoadResult start(const LoadedFile& program);
  // dlopen, called from the object with the handle `caller`; 0 is the program.
  LoadResult open(const std::string& name, DlopenMode mode, size_t caller = 0);
  // dlsym: whether the object or one of its dependencies defines the symbol.
  bool defines(size_t handle, std::string_view symbol) const;
  std::vector<LoadedFile> loaded_files() const;
  const LoaderConfig& config() const { return *config_; }

 protected:
  using Handle = size_t;
  using Handles = std::vector<Handle>;
  static constexpr Handle kProgram = 0;
  static constexpr Handle kLoaderItself = 1;
  static constexpr std::string_view kRelrMarker = "GLIBC_ABI_DT_RELR";

  struct Loaded {
    LoadedFile file;
    const File* identity = nullptr;
    Strings names;  // by which it was asked for
    std::string origin;
    std::optional<Handle> brought_by;
    Handles dependencies;  // the filtees among them
    Handles filtees;
    Strings missing;  // the dependencies that could not be mapped
    bool expanded = false;
    bool relocated = false;
    bool has_static_tls = false;

    const ObjectFacts& facts() const { return *file.facts; }
  };

  // One request for a library, and what became of it.
  struct Request {
    std::string name;
    Handle requester = kProgram;
    bool direct = false;  // dlopen's own argument, or a preload
    SearchRule rule;
    std::vector<SearchStep> searched;
    std::optional<Fault> fault;
  };

  struct Definition {
    Handle owner;
    const Export* symbol;  // null for a reference that binds locally
  };

  Loader(const LoaderConfig& config, const FileSystem& files) : config_(&config), files_(&files) {}
  Loader(const Loader&) = default;

  // Finds and maps one library. On failure it sets `request.fault`.
  virtual std::optional<Handle> map(Request& request) = 0;
  virtual void report_missing_preload(const Request& request) = 0;
  // Everything between mapping and constructors, for the breadth-first list of the object opened.
  virtual void link(const Handles& graph) = 0;
  virtual bool honours_filters() const = 0;
  virtual bool knows_relr() const = 0;

  Handle add_object(const Request& request, const std::string& path, const Resolved& found,
                    FactsPointer facts);
  std::optional<Handle> same_file(const Resolved& found) const;
  // The facts of a file that was found. When it cannot be read, sets `request.fault` and gives null.
  static FactsPointer facts_of(Request& request, const std::string& path, const Resolved& found);
  // The fault of a file whose mapping touches pages past its end, or whose tables are damaged.
  std::optional<Fault> damage_fault(const LoadedFile& file) const;
  // Turns a failed search into an unknown one when it passed places that the target does not show.
  static Fault not_found(const Request& request, std::string line);
  // Records a fault of `requester`. Faults that differ only in their symbol become one.
  void report(Handle requester, Fault fault);
  // Whether a library that is missing could be what defines an unresolved symbol.
  bool graph_is_incomplete() const { return incomplete_; }
  bool binds_lazily(const Loaded& object) const { return mode_.lazy && !object.facts().bind_now; }
  std::string absolute(std::string_view path) const;
  Resolved resolve(std::string_view path) const { return files_->open(absolute(path)); }
  std::string variable(const std::string& name) const { return value_in(config_->environment, name); }

  const LoaderConfig* config_;
  const FileSystem* files_;
  std::vector<Loaded> objects_;  // in load order
  Handles global_scope_;
  std::unordered_set<size_t> known_names_;  // the hash of each name, path and soname that an object has had
  std::vector<FactsPointer> half_loaded_;   // mapped and never relocated

  // The state of the call in progress.
  std::optional<size_t> mapped_before_failure_;
  bool starting_ = false;
  DlopenMode mode_;
  Handles scope_;
  LoadResult result_;

 private:
  void load_preloads();
  void expand(Handle handle);
  // After a search that succeeded: an unseen place that it passed may hold another copy.
  void report_unseen_places(const Request& request);
  Handles map_graph(Handles graph);
  Handles graph_of(Handle handle) const;
  void link_graph(const Handles& graph);
  void note_half_loaded(size_t first_added);
  void report_ignored_relr(Handle handle);
  LoadResult finish(size_t first_added);

  bool incomplete_ = false;
  Handles preloads_;
};

}  // namespace hostfit
