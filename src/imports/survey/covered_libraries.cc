#include "imports/survey/covered_libraries.h"

#include "base/path.h"

namespace hostfit {
namespace {

class Coverage {
 public:
  Coverage(const LoadResult& result, const std::vector<LoadedFile>& started)
      : result_(result), started_(started) {
    for (const LoadedFile& file : result.added) nodes_[file.path].file = &file;
  }

  std::set<const ObjectFacts*> covered() {
    for (const Resolution& edge : result_.resolutions) add_edge(edge);
    for (const Fault& fault : result_.faults) {
      const auto node = nodes_.find(fault.requester.path);
      if (node != nodes_.end()) node->second.lacking.insert(fault.symbols.begin(), fault.symbols.end());
      // A missing library hides which symbols are.
      if (node != nodes_.end() && fault.kind == Fault::Kind::kLibraryMissing)
        node->second.lacks_library = true;
    }
    // What leans on the rest of the load takes along all that need it.
    std::vector<Node*> leaning;
    for (auto& [path, node] : nodes_) {
      if (node.leans || !binds_by_itself(node)) leaning.push_back(&node);
    }
    std::set<const Node*> uncovered;
    while (!leaning.empty()) {
      const Node* node = leaning.back();
      leaning.pop_back();
      if (uncovered.insert(node).second)
        leaning.insert(leaning.end(), node->users.begin(), node->users.end());
    }
    std::set<const ObjectFacts*> all;
    for (const auto& [path, node] : nodes_) {
      if (!uncovered.contains(&node)) all.insert(node.file->facts.get());
    }
    return all;
  }

 private:
  struct Node {
    const LoadedFile* file = nullptr;
    std::vector<Node*> users;
    std::vector<const Node*> needed;
    std::set<std::string> lacking;
    bool lacks_library = false;
    bool leans = false;  // it finds a library only through another file's search path
  };

  static bool search_alike(const LoadedFile& one, const LoadedFile& other) {
    return parent_path(one.path) == parent_path(other.path) && one.facts->rpath == other.facts->rpath &&
           one.facts->runpath == other.facts->runpath;
  }

  void add_edge(const Resolution& edge) {
    const auto user = nodes_.find(edge.requester);
    const auto library = nodes_.find(edge.path);
    if (user == nodes_.end() || library == nodes_.end() || user == library) return;
    Node& node = user->second;
    node.needed.push_back(&library->second);
    if (edge.rule.kind == SearchRule::Kind::kAlreadyLoaded) {
      const auto& users = library->second.users;
      node.leans |= users.empty() || users.front()->leans || !search_alike(*users.front()->file, *node.file);
    } else {
      node.leans |=
          edge.rule.kind == SearchRule::Kind::kRpath && edge.rule.owner != base_name(edge.requester);
    }
    library->second.users.push_back(&node);
  }

  bool binds_by_itself(const Node& node) const {
    return node.lacks_library ||
           std::ranges::all_of(node.file->facts->references, [&](const Reference& reference) {
             const auto defines = [&](const LoadedFile& file) {
               return file.facts->exports.has(reference.name);
             };
             return reference.defined_here || reference.weak || node.lacking.contains(reference.name) ||
                    std::ranges::any_of(started_, defines) ||
                    std::ranges::any_of(node.needed,
                                        [&](const Node* other) { return defines(*other->file); });
           });
  }

  const LoadResult& result_;
  const std::vector<LoadedFile>& started_;
  StringMap<Node> nodes_;
};

}  // namespace

std::set<const ObjectFacts*> libraries_covered_by(const LoadResult& result,
                                                  const std::vector<LoadedFile>& started) {
  return Coverage(result, started).covered();
}

}  // namespace hostfit
