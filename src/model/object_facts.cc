#include "model/object_facts.h"

#include <fmt/format.h>

namespace hostfit {

std::string_view describe(FileFormat format) {
  switch (format) {
    case FileFormat::kElf: return "an ELF file";
    case FileFormat::kEmpty: return "an empty file";
    case FileFormat::kMachO: return "a macOS binary";
    case FileFormat::kWindows: return "a Windows binary";
    case FileFormat::kZip: return "a zip archive";
    case FileFormat::kLfsPointer: return "a Git LFS pointer";
    case FileFormat::kLinkerScript: return "a linker script";
    case FileFormat::kLinkAsText: return "a symbolic link flattened to text";
    case FileFormat::kHtml: return "an HTML page";
    case FileFormat::kOther: break;
  }
  return "a file of unknown kind";
}

bool ObjectFacts::is_program() const {
  if (is_fixed_executable || is_pie) return true;
  return is_shared && !interpreter.empty() && has_entry_point && soname.empty() && python_modules.empty();
}

bool ObjectFacts::refers_to(std::string_view symbol) const {
  const uint32_t hash = symbol_hash(symbol);
  return std::ranges::any_of(references,
                             [&](const Reference& each) { return each.hash == hash && each.name == symbol; });
}

const SymbolVersion* ObjectFacts::version_at(uint16_t index) const {
  if (index < 2) return nullptr;
  // Linkers number the definitions from 1, in order.
  if (index <= version_definitions.size() && version_definitions[index - 1].index == index) {
    return &version_definitions[index - 1];
  }
  for (const auto* versions : {&version_needs, &version_definitions}) {
    const auto found = std::ranges::find(*versions, index, &SymbolVersion::index);
    if (found != versions->end()) return &*found;
  }
  return nullptr;
}

std::string ObjectFacts::architecture_name() const {
  return architecture ? architecture->name : fmt::format("ELF machine {}", machine);
}

std::optional<Libc> ObjectFacts::libc() const {
  if (!interpreter.empty()) return has_text(interpreter, "ld-musl-") ? Libc::kMusl : Libc::kGlibc;
  for (const Dependency& dependency : dependencies) {
    if (dependency.name.starts_with("libc.musl-") || dependency.name == "libc.so") return Libc::kMusl;
    if (dependency.name == "libc.so.6") return Libc::kGlibc;
  }
  for (const SymbolVersion& need : version_needs) {
    if (need.name.starts_with("GLIBC_")) return Libc::kGlibc;
  }
  return std::nullopt;
}

std::pair<std::string_view, std::string_view> split_version_name(std::string_view name) {
  for (size_t at = name.find('_'); at != std::string_view::npos; at = name.find('_', at + 1)) {
    if (at + 1 < name.size() && is_digit(name[at + 1])) return {name.substr(0, at), name.substr(at + 1)};
  }
  return {name, {}};
}

}  // namespace hostfit
