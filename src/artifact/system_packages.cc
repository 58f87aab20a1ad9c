// .deb and .rpm packages. Their files are laid over the target, and their scripts are not run.
#include "artifact/readers.h"
#include "artifact/rpm_header.h"
#include "base/error.h"
#include "packaging/debian_control.h"
#include "tree/file_system.h"
#include "tree/layered_tree.h"

namespace hostfit {
namespace {

constexpr std::string_view kDebMagic = "!<arch>\ndebian-binary";
constexpr std::string_view kRpmMagic = "\xed\xab\xee\xdb";

void raise_glibc(Declarations& package, std::string_view version) {
  // Without the epoch and the packager's revision.
  version = cut(trim(version.substr(version.find(':') + 1), " ()"), "-").first;
  if (!version.empty() && is_digit(version[0]) && compare_versions(version, package.least_glibc) > 0)
    package.least_glibc = version;
}

Declarations describe_deb(const TreePointer& control) {
  const std::string text = FileSystem(control).read_text("/control");
  Declarations package{.name = control_field(text, "package"),
                       .version = control_field(text, "version"),
                       .architecture = control_field(text, "architecture"),
                       .glibc_relation = "libc6 (>= {})",
                       .status_file = "/var/lib/dpkg/status"};
  if (package.name.empty()) fail("its control file names no package");
  package.has_scripts = control->entry("postinst").file || control->entry("preinst").file;
  const std::string needed = control_field(text, "pre-depends") + "," + control_field(text, "depends");
  for (const std::string_view dependency : words(needed, ",")) {
    Strings alternatives;
    for (const std::string_view relation : words(trim(dependency), "|"))
      alternatives.push_back(related_package(relation));
    if (alternatives == Strings{"libc6"}) {
      raise_glibc(package, trim(cut(dependency, ">").second, ">="));
    } else if (!alternatives.empty()) {
      package.dependencies.push_back(std::move(alternatives));
    }
  }
  const std::string provided = control_field(text, "provides");
  for (const std::string_view relation : words(provided, ","))
    package.provides.push_back(related_package(relation));
  return package;
}

std::pair<Declarations, TreePointer> unpack_deb(const Bytes& bytes, const Limits& limits, uint64_t& room) {
  const std::vector<ArchiveMember> members = read_archive(bytes, limits, room);
  const auto tree_of = [&](std::string_view name) {
    for (const ArchiveMember& member : members) {
      if (member.name.starts_with(name) && member.entry.file)
        return tree_of_archive(member.entry.file->read(), limits, room);
    }
    fail("the package lacks {}", name);
  };
  return {describe_deb(tree_of("control.tar")), tree_of("data.tar")};
}

Declarations describe_rpm(const RpmHeader& header) {
  Declarations package{

      .name = header.text(RpmHeader::kName),
      .version = header.text(RpmHeader::kVersion) + "-" + header.text(RpmHeader::kRelease),
      .architecture = header.text(RpmHeader::kArchitecture),
      .provides = header.texts(RpmHeader::kProvides),
      .has_scripts = !(header.text(RpmHeader::kPreInstall) + header.text(RpmHeader::kPostInstall)).empty(),
      .glibc_relation = "glibc >= {}"};
  const Strings versions = header.texts(RpmHeader::kRequiredVersions);
  size_t index = 0;
  for (const std::string& required : header.texts(RpmHeader::kRequires)) {
    const auto [name, detail] = cut(required, "(");
    if (name == "glibc" && index < versions.size()) raise_glibc(package, versions[index]);
    if (detail.starts_with("GLIBC_")) raise_glibc(package, cut(detail.substr(6), ")").first);
    ++index;
    if (has_text(name, ".so")) {
      package.libraries.emplace_back(name);
    } else if (!name.starts_with('/') && !contains(Strings{"glibc", "rpmlib", "rtld", "config"}, name)) {
      package.dependencies.push_back({required});
    }
  }
  return package;
}

std::pair<Declarations, TreePointer> unpack_rpm(const Bytes& bytes, const Limits& limits, uint64_t& room) {
  constexpr uint64_t kLead = 96;
  const uint64_t start = round_up(kLead + RpmHeader(bytes.view(), kLead).size(), 8);
  const RpmHeader header(bytes.view(), start);
  if (ByteReader(bytes.view(), "the rpm's lead", std::endian::big).u16(6) != 0)
    fail("this is a source rpm, which hostfit does not build");
  const uint64_t end = start + header.size();
  const Bytes payload = bytes.slice(end, bytes.size() - end);
  auto tree = std::make_shared<LayeredTree>(limits);
  tree->add_layer(is_stripped_cpio(payload) ? read_stripped_cpio(payload, header.files(limits), limits, room)
                                            : read_archive(payload, limits, room));
  return {describe_rpm(header), tree};
}

}  // namespace

void declare(Declarations declared, Input& input) {
  input.title = declared.name + " " + declared.version;
  input.sites_name_python = true;
  input.declared = std::move(declared);
  input.declared.are_made = true;
}

bool is_system_package(std::string_view bytes) {
  return bytes.starts_with(kDebMagic) || bytes.starts_with(kRpmMagic);
}

Input read_system_package(const std::string& given, const Bytes& bytes, uint64_t& room, Session& session) {
  auto [package, tree] =
      (bytes.view().starts_with(kDebMagic) ? unpack_deb : unpack_rpm)(bytes, session.limits(), room);
  Input input = programs_layout(given, {tree, Mount::Place::kRoot}, session);
  declare(std::move(package), input);
  return input;
}

}  // namespace hostfit
