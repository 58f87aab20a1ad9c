// uv.lock, as `uv sync` reads it. It is a graph: the walk starts at the project, and each edge has a marker.
// Where extras or groups conflict, a marker also tests which of them are on, under encoded names.
#include <set>

#include "base/error.h"
#include "base/path.h"
#include "packaging/lock_readers.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

class UvGraph {
 public:
  UvGraph(TomlView top, const std::string& folder, const std::string& member) {
    const Strings members = normal_names(texts_at(top["manifest"]["members"]));
    const std::vector<TomlView> entries = items_at(top["package"]);
    for (const TomlView entry : entries) add_package(entry, folder, members);
    for (size_t index = 0; index < entries.size(); ++index) {
      Node& node = nodes_[index];
      node.extras[""] = edges_at(entries[index]["dependencies"]);
      for (const auto& [extra, list] : entries_at(entries[index]["optional-dependencies"]))
        node.extras[extra] = edges_at(list);
      for (const char* key : {"dev-dependencies", "dependency-groups"}) {
        for (const auto& [group, list] : entries_at(entries[index][key])) node.groups[group] = edges_at(list);
      }
      // One that adds nothing has no list.
      for (const std::string& extra : texts_at(entries[index]["metadata"]["provides-extras"]))
        node.extras[extra];
      for (const auto& [group, list] : entries_at(entries[index]["metadata"]["requires-dev"]))
        node.groups[group];
    }
    choose_roots(local_path_of(member, folder));
    // A script, or a workspace whose root is no project, has its own in the manifest.
    Node& manifest = nodes_.emplace_back();
    manifest.extras[""] = required_at(top["manifest"]["requirements"]);
    for (const auto& [group, list] : entries_at(top["manifest"]["dependency-groups"])) {
      if (member.empty()) manifest.groups[group] = required_at(list);
    }
    roots_.push_back(nodes_.size() - 1);
    for (const TomlView set : items_at(top["conflicts"])) add_conflict(set);
  }

  OptionalParts offered() const {
    OptionalParts parts;
    for (const size_t root : roots_) {
      for (const auto& [extra, edges] : nodes_[root].extras) add_once(parts.extras, extra);
      for (const auto& [group, edges] : nodes_[root].groups) add_once(parts.groups, group);
    }
    std::erase(parts.extras, "");
    return parts;
  }

  std::vector<LockedPackage> operator()(MarkerValues values, const OptionalParts& parts) const {
    std::set<std::string> on;
    for (const size_t root : roots_) {
      const Node& node = nodes_[root];
      on.insert(encoded("project", node.package.name, ""));
      for (const std::string& extra : parts.extras) on.insert(encoded("extra", node.package.name, extra));
      for (const std::string& group : parts.groups) on.insert(encoded("group", node.package.name, group));
    }
    // An edge may turn an extra on, which changes the markers of edges that were met before it.
    if (!conflicts_.empty()) walk(values, parts, on, true);
    refuse_conflicts(on);
    std::vector<LockedPackage> chosen;
    for (const size_t index : walk(values, parts, on, false)) {
      if (!nodes_[index].package.name.empty()) chosen.push_back(nodes_[index].package);
    }
    return chosen;
  }

 private:
  struct Edge {
    size_t to;
    Strings markers;  // all must hold
    Strings extras;
  };
  using Edges = std::vector<Edge>;
  struct Node {
    LockedPackage package;
    std::string source;
    std::string fork;                     // the marker of the forks that it belongs to
    std::map<std::string, Edges> extras;  // "" for what it always needs
    std::map<std::string, Edges> groups;
  };
  struct Conflicting {
    std::string code;
    std::string words;
  };

  static std::string encoded(std::string_view kind, const std::string& project, const std::string& name) {
    return fmt::format("{}-{}-{}{}{}", kind, project.size(), project, name.empty() ? "" : "-", name);
  }

  static std::string source_at(TomlView source) {
    std::string text;
    for (const auto& [kind, place] : entries_at(source)) text += fmt::format("{}={} ", kind, text_at(place));
    return text;
  }

  void add_package(TomlView entry, const std::string& folder, const Strings& members) {
    const TomlView source = entry["source"];
    LockedPackage package = named_package(entry);
    for (const char* kind : {"editable", "directory", "virtual"}) {
      if (source[kind]) package.folder = local_path_of(text_at(source[kind]), folder);
    }
    package.is_member = contains(members, package.name) || package.folder == local_path_of(".", folder);
    package.is_direct = !source["registry"];
    // A folder of wheels stands as a registry.
    const std::string registry = text_at(source["registry"]);
    const std::string home = is_url(registry) ? folder : local_path_of(registry, folder);
    if (!package.is_direct) package.indexes = {is_url(registry) ? registry : home};
    for (const TomlView wheel : items_at(entry["wheels"])) {
      const TomlView place = wheel["url"] ? wheel["url"] : wheel["path"] ? wheel["path"] : source["path"];
      if (place) package.wheels.push_back(locked_wheel(wheel, text_at(place), home));
    }
    package.has_source = entry["sdist"] || (package.is_direct && package.wheels.empty());
    by_name_.emplace(package.name, nodes_.size());
    const Strings forks = texts_at(entry["resolution-markers"]);
    nodes_.push_back(
        {std::move(package), source_at(source), forks.empty() ? "" : "(" + join(forks, ") or (") + ")"});
  }

  Edges edges_at(TomlView list) const {
    Edges edges;
    for (const TomlView entry : items_at(list)) {
      const auto [first, last] = by_name_.equal_range(normal_project_name(text_at(entry["name"])));
      const auto found = std::find_if(first, last, [&](const auto& each) {
        const Node& node = nodes_[each.second];
        return (!entry["version"] || node.package.version == text_at(entry["version"])) &&
               (!entry["source"] || node.source == source_at(entry["source"]));
      });
      if (found == last) fail("it depends on {}, which is not locked", text_at(entry["name"]));
      edges.push_back({found->second, {text_at(entry["marker"])}, texts_at(entry["extra"])});
    }
    return edges;
  }

  // These name no release, so the fork decides.
  Edges required_at(TomlView list) const {
    Edges edges;
    for (const TomlView entry : items_at(list)) {
      for (auto [each, end] = by_name_.equal_range(text_at(entry["name"])); each != end; ++each)
        edges.push_back(
            {each->second, {text_at(entry["marker"]), nodes_[each->second].fork}, texts_at(entry["extras"])});
    }
    return edges;
  }

  // The project in that folder, or else every member.
  void choose_roots(const std::string& folder) {
    const auto own = std::ranges::find(nodes_, folder, [](const Node& node) { return node.package.folder; });
    for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
      if (own == nodes_.end() ? node->package.is_member : node == own)
        roots_.push_back(node - nodes_.begin());
    }
  }

  void add_conflict(TomlView set) {
    std::vector<Conflicting>& items = conflicts_.emplace_back();
    for (const TomlView item : items_at(set)) {
      const char* kind = item["extra"] ? "extra" : item["group"] ? "group" : "project";
      const std::string project = text_at(item["package"]), name = text_at(item[kind]);
      items.push_back(
          {encoded(kind, project, name), fmt::format("the {} {}", kind, name.empty() ? project : name)});
    }
  }

  void refuse_conflicts(const std::set<std::string>& on) const {
    for (const std::vector<Conflicting>& set : conflicts_) {
      Strings both;
      for (const Conflicting& item : set) {
        if (on.contains(item.code)) both.push_back(item.words);
      }
      if (both.size() > 1)
        fail("{} are declared to conflict, and cannot be installed together", list_in_words(both));
    }
  }

  std::set<size_t> walk(MarkerValues& values, const OptionalParts& parts, std::set<std::string>& on,
                        bool turns_extras_on) const {
    std::set<size_t> reached(roots_.begin(), roots_.end());
    std::vector<const Edges*> pending;
    std::set<const Edges*> seen;
    const auto add = [&](const std::map<std::string, Edges>& lists, const Strings& names) {
      for (const std::string& name : names) {
        const auto found = lists.find(name);
        if (found != lists.end() && seen.insert(&found->second).second) pending.push_back(&found->second);
      }
    };
    for (const size_t root : roots_) add(nodes_[root].groups, parts.groups);
    for (const size_t root : roots_) {
      add(nodes_[root].extras, {""});
      add(nodes_[root].extras, parts.extras);
    }
    values["extra"] = join(on, " ");
    for (size_t next = 0; next < pending.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
      for (const Edge& edge : *pending[next]) {
        const Node& node = nodes_[edge.to];
        Strings own;
        for (const std::string& extra : turns_extras_on ? edge.extras : Strings())
          own.push_back(encoded("extra", node.package.name, extra));
        if (turns_extras_on) values["extra"] = join(on, " ") + " " + join(own, " ");
        if (!std::ranges::all_of(edge.markers,
                                 [&](const std::string& each) { return marker_holds(each, values); }))
          continue;
        on.insert(own.begin(), own.end());
        reached.insert(edge.to);
        add(node.extras, {""});
        add(node.extras, edge.extras);
      }
    }
    return reached;
  }

  std::vector<Node> nodes_;
  std::multimap<std::string, size_t> by_name_;
  std::vector<size_t> roots_;
  std::vector<std::vector<Conflicting>> conflicts_;
};

}  // namespace

Lock read_uv_lock(TomlView top, const std::string& folder, const std::string& member) {
  require_format(std::to_string(top["version"].value_or(0)), "1", "a uv.lock");
  UvGraph graph(top, folder, member);
  Lock lock{.tool = "uv",
            .requires_python = text_at(top["requires-python"]),
            .environments = texts_at(top["supported-markers"]),
            .offered = graph.offered()};
  lock.packages_for = std::move(graph);
  return lock;
}

}  // namespace hostfit
