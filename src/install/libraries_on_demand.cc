#include "install/libraries_on_demand.h"

#include "base/error.h"
#include "base/path.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

class LibraryOnDemand : public File {
 public:
  LibraryOnDemand(std::string soname, std::string_view stanza, std::shared_ptr<Apt> apt)
      : soname_(std::move(soname)), stanza_(stanza), apt_(std::move(apt)) {}

  Bytes read() const override { return real_file()->read(); }
  FileFormat format() const override { return FileFormat::kElf; }

 private:
  ObjectFacts read_facts() const override {
    ObjectFacts facts = *real_file()->object();
    // What it would find there is not in the tree.
    if (facts.rpath || facts.runpath) fail("it needs the rest of its package; name that with --with");
    return facts;
  }

  FilePointer real_file() const {
    const auto package = apt_->fetch({stanza_}).front();
    std::string_view name = soname_;
    for (int hops = 0; hops < 2; ++hops) {
      const auto member = std::ranges::find_if(
          package->members, [&](const ArchiveMember& each) { return base_name(each.name) == name; });
      if (member == package->members.end()) break;
      if (member->entry.file) return member->entry.file;
      name = base_name(member->entry.link);
    }
    fail("its package does not hold it");
  }

  std::string soname_;
  std::string stanza_;
  std::shared_ptr<Apt> apt_;
};

}  // namespace

void fetch_libraries_on_demand(const DpkgTree& packages, const SystemRelease& system,
                               const Architecture& architecture, const std::shared_ptr<Apt>& apt,
                               LayeredTree& tree) {
  // With two folders, a package's real file would not replace its stand-in.
  const std::string folder = "usr/lib/" + architecture.triplet;
  if (tree.entry("lib").kind != Entry::Kind::kSymlink || tree.entry(folder).kind != Entry::Kind::kFolder)
    return;
  for (const std::string& name : tree.list(folder)) {
    const std::string path = join_path(folder, name);
    // ldconfig would read a file of any other name.
    if (!parse_number(cut(name, ".so.").second) || tree.entry(path).kind != Entry::Kind::kUnseen) continue;
    for (const std::string_view stanza :
         packages.stand_ins_for({installation_of(name, system).package}, false))
      tree.put(path, {Entry::Kind::kFile, std::make_shared<LibraryOnDemand>(name, stanza, apt)});
  }
}

}  // namespace hostfit
