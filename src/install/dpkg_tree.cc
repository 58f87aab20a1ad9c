#include "install/dpkg_tree.h"

#include <fmt/format.h>

#include "base/data.h"
#include "base/path.h"
#include "packaging/debian_control.h"
#include "target/built_in.h"
#include "target/ldconfig.h"
#include "target/library_folders.h"
#include "target/made_files.h"

namespace hostfit {
namespace {

constexpr const char* kDpkgStatus = "var/lib/dpkg/status";
constexpr const char* kAptMarks = "var/lib/apt/extended_states";
constexpr std::string_view kInstalledField = "Status: install ok installed";

bool is_stand_in(std::string_view stanza) { return has_text(stanza, fmt::format("\n{}:", kStandInField)); }

std::string file_list_of(std::string_view name) { return fmt::format("var/lib/dpkg/info/{}.list", name); }

Strings paths_that_fit(const FileSystem& files, std::string_view pattern) {
  Strings paths = {"/"};
  for (const std::string_view part : words(pattern, "/")) {
    Strings next;
    for (const std::string& folder : paths) {
      const bool is_plain = part.find_first_of("*[") == std::string_view::npos;
      for (const std::string& name : is_plain ? Strings{std::string(part)} : files.list(folder)) {
        if (is_plain || matches_pattern(part, name)) next.push_back(join_path(folder, name));
      }
    }
    paths = std::move(next);
  }
  std::erase_if(paths, [&](const std::string& path) { return !files.resolve(path).is_file(); });
  return paths;
}

// The links that a script names outright after update-alternatives' options.
Strings links_in_script(std::string_view script) {
  Strings links;
  const auto parts = words(script, " \t\n\\\"'");
  for (size_t index = 1; index < parts.size(); ++index) {
    if ((parts[index - 1] == "--install" || parts[index - 1] == "--slave") && parts[index].starts_with('/') &&
        !has_text(parts[index], "$") && !parts[index].starts_with("/usr/share/man"))
      links.push_back(normal_path(parts[index]));
  }
  return links;
}

}  // namespace

DpkgTree::DpkgTree(std::shared_ptr<LayeredTree> tree, const Architecture& architecture,
                   std::string dpkg_architecture)
    : tree_(std::move(tree)), architecture_(architecture), dpkg_architecture_(std::move(dpkg_architecture)) {
  const FileSystem files(tree_);
  const std::string status = files.read_text(kDpkgStatus);
  for (const std::string_view stanza : control_stanzas(status)) {
    if (control_field(stanza, "status").ends_with(" installed")) stanzas_[key_of(stanza)] = stanza;
  }
  const std::string marks = files.read_text(kAptMarks);
  for (const std::string_view stanza : control_stanzas(marks)) {
    if (control_field(stanza, "auto-installed") == "1") automatic_.insert(key_of(stanza));
  }
}

std::string DpkgTree::key_of(std::string_view stanza) const {
  const std::string own = control_field(stanza, "architecture");
  const bool is_native = own.empty() || own == "all" || own == dpkg_architecture_;
  return control_field(stanza, "package") + (is_native ? "" : ":" + own);
}

AptState DpkgTree::state() const {
  AptState state;
  for (const auto& [key, stanza] : stanzas_) {
    state.status.append(stanza).append("\n\n");
    if (!automatic_.contains(key)) continue;
    const auto [name, foreign] = cut(key, ":");
    state.marks += fmt::format("Package: {}\nArchitecture: {}\nAuto-Installed: 1\n\n", name,
                               foreign.empty() ? dpkg_architecture_ : foreign);
  }
  return state;
}

Strings DpkgTree::stand_ins() const {
  Strings names;
  for (const auto& [name, stanza] : stanzas_) {
    if (is_stand_in(stanza) && !has_text(stanza, "\nVersion:")) names.push_back(name);
  }
  return names;
}

void DpkgTree::describe_stand_ins(std::string_view index) {
  // The lists are those of amd64, and another architecture lacks a few of the packages.
  for (const std::string& name : stand_ins()) stanzas_.erase(name);
  for (const std::string_view stanza : control_stanzas(index))
    stanzas_.emplace(key_of(stanza), fmt::format("{}\n{}\n{}: yes", stanza, kInstalledField, kStandInField));
}

std::vector<std::string_view> DpkgTree::stand_ins_for(Strings names, bool with_dependencies) const {
  std::vector<std::string_view> found;
  std::set<std::string> seen;
  while (!names.empty()) {
    const auto known = stanzas_.find(names.back());
    names.pop_back();
    if (known == stanzas_.end() || !seen.insert(known->first).second) continue;
    const std::string& stanza = known->second;
    if (is_stand_in(stanza)) found.emplace_back(stanza);
    if (!with_dependencies) continue;
    const std::string needed = control_field(stanza, "pre-depends") + "," + control_field(stanza, "depends");
    for (const std::string_view relation : words(needed, ",|")) names.push_back(related_package(relation));
  }
  return found;
}

bool DpkgTree::has_libraries_of(const DebianPackage& package) const {
  const FileSystem files(tree_);
  bool has_some = false;
  for (const ArchiveMember& member : package.members) {
    const std::string_view name = base_name(member.name);
    if (base_name(parent_path(member.name)) != architecture_.triplet ||
        !parse_number(cut(name, ".so.").second))
      continue;
    const auto is_in = [&](const char* top) {
      return files.resolve(fmt::format("{}/{}/{}", top, architecture_.triplet, name)).is_file();
    };
    if (!is_in("/lib") && !is_in("/usr/lib")) return false;
    has_some = true;
  }
  return has_some;
}

void DpkgTree::remove_files(const std::string& name) {
  const FileSystem files(tree_);
  for (const std::string& list : {file_list_of(name), file_list_of(name + ":" + dpkg_architecture_)}) {
    const std::string text = files.read_text(list);
    Strings paths;
    // Settings are kept, and so are folders, which packages share.
    for (const std::string_view path : words(text, "\n")) {
      if (path.starts_with('/') && !is_within(path, "/etc") && !files.resolve(path).is_folder())
        paths.push_back(normal_path(path).substr(1));
    }
    if (!text.empty()) paths.push_back(list);
    for (const std::string& path : paths) {
      touched_.emplace(base_name(path));
      tree_->remove(path);
    }
  }
}

void DpkgTree::unpack(const DebianPackage& package) {
  // It keeps what it has seen, which is how the tree was before this package.
  const FileSystem before(tree_);
  std::string list;
  StringMap<const Entry*> own_files;
  for (const ArchiveMember& member : package.members) {
    if (member.name.empty()) continue;
    list.append("/").append(member.name).append("\n");
    const bool is_hard_link = member.entry.kind == Entry::Kind::kAbsent;
    const Entry* entry = is_hard_link ? own_files[member.same_as] : &member.entry;
    if (entry == nullptr) continue;
    own_files[member.name] = entry;
    // A folder and a link to one never replace each other, which is how /lib stays a link.
    if (entry->kind != Entry::Kind::kFile && before.resolve(member.name).is_folder()) continue;
    if (is_within(member.name, "etc") && before.resolve(member.name).is_file()) continue;
    const std::string_view name = base_name(member.name);
    touched_.emplace(name);
    // Where /usr is not merged, a stand-in may lie in the folder that is searched first.
    if (is_library_name(name) && parent_path(member.name) == "usr/lib/" + architecture_.triplet &&
        tree_->entry("lib").kind == Entry::Kind::kFolder && !before.read(member.name.substr(3)))
      tree_->remove(member.name.substr(4));
    tree_->put(member.name, *entry);
  }
  tree_->put(file_list_of(key_of(package.control)), made_file(std::move(list)));
  append_to(scripted_links_, links_in_script(package.script));
}

void DpkgTree::record(const DebianPackage& package) {
  stanzas_[key_of(package.control)] = fmt::format("{}\n{}", package.control, kInstalledField);
}

void DpkgTree::forget(const std::string& name) {
  stanzas_.erase(name);
  automatic_.erase(name);
}

void DpkgTree::mark(const std::string& name, bool is_automatic) {
  if (is_automatic) {
    automatic_.insert(name);
  } else {
    automatic_.erase(name);
  }
}

void DpkgTree::make_alternatives() {
  static const Table table(data_file("alternatives.tsv"));
  const FileSystem files(tree_);
  const auto expanded = [&](std::string_view text) {
    return replace_all(text, "$LIB", "/usr/lib/" + architecture_.triplet);
  };
  for (const Table::Row& row : table) {
    const std::string path = expanded(row["path"]), choices = expanded(row["choices"]);
    std::erase(scripted_links_, path);
    const bool is_link = !files.link_at(path).empty();
    if (!is_link && files.resolve(path).is_file()) continue;
    std::string best;
    for (const std::string_view choice : words(choices)) {
      const Strings found = paths_that_fit(files, choice);
      if (best.empty() && !found.empty()) best = *std::ranges::max_element(found, VersionLess());
    }
    if (is_link && files.resolve(path).error == 0 && !touched_.contains(std::string(base_name(best))))
      continue;
    if (!best.empty()) {
      tree_->put(path.substr(1), row["made"].empty() ? link_entry(path, best) : Entry{Entry::Kind::kUnseen});
    } else if (is_link) {
      tree_->remove(path.substr(1));
    }
  }
  // What the table lacks may well be there.
  for (const std::string& path : scripted_links_) {
    if (files.resolve(path).error != 0) tree_->put(path.substr(1), {Entry::Kind::kUnseen});
  }
}

void DpkgTree::finish() {
  make_alternatives();
  AptState records = state();
  tree_->put(kDpkgStatus, made_file(std::move(records.status)));
  tree_->put(kAptMarks, made_file(std::move(records.marks)));
  if (std::ranges::any_of(touched_, is_library_name)) refresh_library_cache(*tree_);
}

}  // namespace hostfit
