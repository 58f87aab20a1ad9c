#include "gpu_facts/cuda/cuda_reader.h"

#include <llvm/BinaryFormat/ELF.h>

#include <map>

#include "base/error.h"
#include "base/search.h"
#include "gpu_facts/cuda/container.h"
#include "gpu_facts/cuda/library_versions.h"

namespace hostfit {
namespace {

using Role = ContainerGroup::Role;

constexpr std::string_view kFatbinSection = ".nv_fatbin";
constexpr std::string_view kRelocatableSection = "__nv_relfatbin";
constexpr size_t kMostGroups = 10000;
constexpr size_t kMostOpenedNames = 200;

class ContainerScan {
 public:
  explicit ContainerScan(CudaFacts& facts) : facts_(facts) {}

  // In the two sections of their own, containers follow one another, so anything else is damage.
  void walk(const ElfSection& section, Role role) {
    if (section.is_cut) note_damage(section, 0, "the file does not hold all of the section");
    constexpr size_t kLongestPadding = 64;
    for (size_t at = 0; at < section.bytes.size();) {
      const size_t start = std::min(section.bytes.find_first_not_of('\0', at), section.bytes.size());
      if (start - at > kLongestPadding) note_damage(section, at, "it is overwritten with zeros");
      at = start;
      if (at == section.bytes.size()) break;
      const uint64_t size = add(section, at, role);
      at = size != 0 ? at + size : find_bytes(section.bytes, kContainerSignature, at + 1);
    }
  }

  void search(const ElfSection& section, Role role) {
    for (size_t at = 0; (at = find_bytes(section.bytes, kContainerSignature, at)) != std::string_view::npos;)
      at +=
          looks_like_container(section.bytes.substr(at)) ? std::max<uint64_t>(add(section, at, role), 1) : 1;
  }

  // A file can mix toolkits. The newest among its builds decides what it needs.
  void finish() {
    for (auto& [key, group] : groups_) {
      try {
        if (group.facts.is_runnable()) facts_.toolkit = std::max(facts_.toolkit, toolkit_of(group.smallest));
      } catch (const Error& error) {
        if (facts_.unread.empty())
          facts_.unread = fmt::format("a container in {}: {}", group.facts.section, error.what());
      }
      facts_.groups.push_back(std::move(group.facts));
    }
  }

 private:
  struct Group {
    ContainerGroup facts;
    Container smallest;
  };

  // Gives the container's size, or 0 when it is damaged.
  uint64_t add(const ElfSection& section, size_t at, Role role) {
    // Damaged containers can lie inside one another, and each would be walked to its end.
    constexpr int kMostDamaged = 16;
    if (damaged_ >= kMostDamaged || groups_.size() >= kMostGroups) {
      note_damage(section, at, "too many unlike containers come before it");
      return section.bytes.size() - at;
    }
    try {
      Container container = read_container(section.bytes.substr(at));
      const uint64_t size = container.size;
      if (role == Role::kRegistered && is_empty(container)) role = Role::kEmpty;
      std::vector<DeviceCode> entries;
      entries.reserve(container.entries.size());
      for (const ContainerEntry& entry : container.entries) entries.push_back(entry.code);
      std::ranges::sort(entries);
      Group& group = groups_[{role, section.name, entries}];
      if (group.facts.containers == 0) group.facts = {role, std::string(section.name), std::move(entries)};
      if (group.facts.containers++ == 0 || size < group.smallest.size) group.smallest = std::move(container);
      group.facts.bytes += size;
      return size;
    } catch (const Error& error) {
      note_damage(section, at, error.what());
      return 0;
    }
  }

  void note_damage(const ElfSection& section, size_t at, std::string_view why) {
    if (damaged_++ == 0)
      facts_.unread = fmt::format("the container at {:#x} in {}: {}", at, section.name, why);
  }

  CudaFacts& facts_;
  std::map<std::tuple<Role, std::string_view, std::vector<DeviceCode>>, Group> groups_;
  int damaged_ = 0;
};

// Strings that are a library's whole name. Some are templates, such as "libnvrtc.so.%d".
void read_opened_names(std::string_view constants, const ObjectFacts& object, CudaFacts& facts) {
  const auto itself = cuda_library_named(object.soname);
  for (size_t at = 0; (at = find_bytes(constants, "lib", at)) != std::string_view::npos; ++at) {
    const auto [text, rest] = cut(constants.substr(at, 80), std::string_view("\0", 1));
    const auto library = has_text(text, "/") ? std::nullopt : cuda_library_named(text);
    if (!library || text.size() == 80 || has_text(text, " ") ||
        library->number.find_first_not_of("0123456789.%sdu") != std::string::npos)
      continue;
    const std::string_view name = trim(text, ".");
    const bool known = (itself && itself->stem == library->stem) ||
                       std::ranges::count(object.dependencies, name, &Dependency::name) != 0;
    if (!known && facts.opens.size() < kMostOpenedNames) add_once(facts.opens, name);
  }
}

void read_entry_names(std::string_view constants, const ObjectFacts& object, CudaFacts& facts) {
  for (const CudaEntry& entry : cuda_entries()) {
    const auto is_it = [&](const Dependency& dependency) {
      const auto library = cuda_library_named(dependency.name);
      return library && library->stem == entry.stem;
    };
    const std::string whole = fmt::format("{0}{1}{0}", '\0', entry.function);
    if ((constants.starts_with(whole.substr(1)) || has_bytes(constants, whole)) &&
        std::ranges::none_of(object.dependencies, is_it))
      add_once(facts.looks_into, entry.stem);
  }
}

}  // namespace

CudaFacts read_cuda_facts(std::string_view bytes, const ObjectFacts& object) {
  CudaFacts facts;
  if (!object.is_elf()) return facts;
  const ElfSections sections = cuda_sections(bytes);
  ContainerScan scan(facts);
  std::vector<std::string_view> constants;
  for (const ElfSection& section : sections.all()) {
    if (section.name == kFatbinSection) {
      scan.walk(section, Role::kRegistered);
    } else if (section.name == kRelocatableSection) {
      scan.walk(section, Role::kRelocatable);
    } else if (section.is_data() && !section.name.starts_with(".eh_frame")) {
      scan.search(section, Role::kEmbedded);
      if (section.name == ".rodata") constants.push_back(section.bytes);
    }
  }
  // Without a section table, nothing tells the roles apart.
  if (sections.all().empty()) {
    scan.search({.name = "the file", .bytes = bytes}, Role::kRegistered);
    constants.push_back(bytes);
  }
  scan.finish();

  const auto itself = cuda_library_named(object.soname);
  for (const std::string_view text : constants) {
    read_opened_names(text, object, facts);
    if (!itself) read_entry_names(text, object, facts);
  }
  std::ranges::sort(facts.opens);
  const auto names_error = [](std::string_view text) {
    return has_bytes(text, "cudaErrorInsufficientDriver");
  };
  facts.has_runtime = (itself && itself->stem == "libcudart") ||
                      (contains(facts.opens, kDriverLibrary) && std::ranges::any_of(constants, names_error));
  if (facts.has_runtime && object.machine == llvm::ELF::EM_X86_64) facts.runtime = runtime_release(sections);
  if (itself) read_library_version(*itself, object, sections, facts);
  return facts;
}

bool has_fatbin_section(std::string_view bytes) {
  return cuda_sections(bytes).named(kFatbinSection) != nullptr;
}

}  // namespace hostfit
