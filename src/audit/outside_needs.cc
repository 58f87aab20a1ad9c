#include "audit/outside_needs.h"

#include <ranges>

#include "base/path.h"
#include "loader/loader.h"

namespace hostfit {
namespace {

constexpr std::string_view kPrefix = "/prefix";
constexpr std::string_view kSite = "/prefix/lib/python3/site-packages";

class OutsideNeedFinder {
 public:
  OutsideNeedFinder(const Input& wheel, const Architecture& architecture, Libc libc, const Strings& excluded)
      : excluded_(excluded),
        config_{.libc = libc,
                .version = "9",
                .architecture = &architecture,
                .path = architecture.loader_path(libc),
                .subfolders = {""}},
        files_(machine_with_loader_alone()) {
    const auto folder_of = [](const Mount& mount) {
      return std::string(mount.place == Mount::Place::kPrefix ? kPrefix : kSite);
    };
    for (const Mount& mount : std::views::reverse(wheel.mounts)) files_.mount(folder_of(mount), mount.tree);
    for (const NativeFile& file : wheel.native_files()) {
      if (file.facts->architecture == &architecture && file.facts->libc().value_or(libc) == libc)
        members_.emplace_back(join_path(folder_of(wheel.mounts[file.mount]), file.path), &file);
    }
  }

  OutsideNeeds run() {
    std::set<std::string_view> needed;
    for (const auto& member : members_) {
      for (const Dependency& dependency : member.second->facts->dependencies)
        needed.insert(base_name(dependency.name));
    }
    // A bundled library is loaded through its users, since it may rely on their RPATH. The rest come last.
    for (const bool roots : {true, false}) {
      for (const auto& [path, file] : members_) {
        const bool is_root = file->kind != NativeFile::Kind::kLibrary || !needed.contains(base_name(path));
        if (roots ? is_root : !reached_.contains(file->facts.get())) load({path, file->facts});
      }
    }
    return std::move(needs_);
  }

 private:
  TreePointer machine_with_loader_alone() const {
    const auto tree = std::make_shared<MemoryTree>();
    tree->add_file(config_.path.substr(1), file_of_facts({.format = FileFormat::kElf,
                                                          .soname = std::string(base_name(config_.path))}));
    return tree;
  }

  void load(const LoadedFile& root) {
    // Started as a program, since that works for every kind of file.
    const LoadResult result = Loader::create(config_, files_)->start(root);
    for (const LoadedFile& file : result.added) {
      if (file.path == config_.path) continue;
      Strings outside;
      for (const Resolution& edge : result.resolutions) {
        const bool is_excluded = std::ranges::any_of(
            excluded_, [&](const std::string& pattern) { return matches_pattern(pattern, edge.name); });
        if (edge.requester == file.path && edge.path.empty() && !is_excluded) outside.push_back(edge.name);
      }
      add_needs(file, outside);
    }
  }

  void add_needs(const LoadedFile& file, const Strings& outside) {
    reached_.insert(file.facts.get());
    const std::string normal = normal_path(file.path);
    const std::string path(path_below(normal, is_within(normal, kSite) ? kSite : kPrefix));
    for (const std::string& library : outside) {
      OutsideNeeds::Users& users = needs_.libraries[library];
      if (!users.files.insert(path).second) continue;
      for (const Reference& reference : file.facts->references) {
        const SymbolVersion* version = file.facts->version_at(reference.version);
        if (reference.defined_here || (version && version->file != library)) continue;
        if (version) needs_.versions[version->name].symbols.insert(reference.name);
        if (!reference.weak) needs_.imported[{library, reference.name}].files.insert(path);
      }
      for (const SymbolVersion& need : file.facts->version_needs) {
        if (need.file == library) needs_.versions[need.name].files.insert(path);
      }
    }
  }

  const Strings& excluded_;
  LoaderConfig config_;
  FileSystem files_;
  std::vector<std::pair<std::string, const NativeFile*>> members_;
  std::set<const ObjectFacts*> reached_;
  OutsideNeeds needs_;
};

}  // namespace

OutsideNeeds find_outside_needs(const Input& wheel, const Architecture& architecture, Libc libc,
                                const Strings& excluded) {
  return OutsideNeedFinder(wheel, architecture, libc, excluded).run();
}

}  // namespace hostfit
