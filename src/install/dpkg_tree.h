// A Debian system's files, with the records that dpkg and apt keep of them.
#pragma once

#include <set>

#include "fetch/apt.h"
#include "model/architecture.h"
#include "tree/layered_tree.h"

namespace hostfit {

class DpkgTree {
 public:
  DpkgTree(std::shared_ptr<LayeredTree> tree, const Architecture& architecture,
           std::string dpkg_architecture);

  bool has_records() const { return !stanzas_.empty(); }
  AptState state() const;
  // The packages of a built-in image that are only known by name.
  Strings stand_ins() const;
  // Gives them the index's stanzas, since apt needs to know what they depend on.
  void describe_stand_ins(std::string_view index);
  // The stanzas of those that these packages are, or lead to.
  std::vector<std::string_view> stand_ins_for(Strings names, bool with_dependencies) const;

  // Whether it brings libraries, and the tree has them all.
  bool has_libraries_of(const DebianPackage& package) const;
  void remove_files(const std::string& name);
  void unpack(const DebianPackage& package);
  void record(const DebianPackage& package);
  void forget(const std::string& name);
  bool is_installed(const std::string& name) const { return stanzas_.contains(name); }
  void mark(const std::string& name, bool is_automatic);
  // Does what the scripts and triggers would, as far as that is known, and writes the records.
  void finish();

 private:
  std::string key_of(std::string_view stanza) const;
  void make_alternatives();

  std::shared_ptr<LayeredTree> tree_;
  const Architecture& architecture_;
  std::string dpkg_architecture_;
  std::map<std::string, std::string> stanzas_;  // by name, with :ARCH for a foreign one
  std::set<std::string> automatic_;
  std::set<std::string> touched_;  // the last parts of the paths that came or went
  Strings scripted_links_;
};

}  // namespace hostfit
