#include "inspect/provided.h"

#include <set>

#include "base/error.h"
#include "base/path.h"
#include "elf/llvm_records.h"
#include "elf/memory_image.h"
#include "imports/survey/packages.h"
#include "inspect/shipped_modules.h"

namespace hostfit {
namespace {

// Weak and unique symbols are copies of templates and inline functions, which come and go with the optimiser.
Strings strong_exports(const Input& input, const NativeFile& library) try {
  constexpr std::array kOfLinker = {"",        "_init",       "_fini",         "_edata",      "_end",
                                    "__end__", "__bss_start", "__bss_start__", "__bss_end__", "_bss_end__"};
  const ExportTable& table = library.facts->exports;
  const FilePointer file = input.open(library);
  if (!file || table.all().empty() || !library.facts->damage.empty()) return {};
  const Bytes bytes = file->read();
  const MemoryImage image(bytes.view());
  const SymbolTable symbols(image.tables().symbols, image.format());
  const std::vector<std::string_view> names = table.names();
  std::set<std::string_view> strong;
  for (size_t index = 0; index < names.size(); ++index) {
    const Export& symbol = table.all()[index];
    const bool is_usable = symbol.kind == Export::Kind::kOrdinary || symbol.kind == Export::Kind::kTls ||
                           symbol.kind == Export::Kind::kIndirect;
    if (is_usable && symbols[symbol.index].binding == elf::STB_GLOBAL && !contains(kOfLinker, names[index]))
      strong.insert(names[index]);
  }
  return {strong.begin(), strong.end()};
} catch (const Error&) {
  // Nothing can have used a library that cannot be mapped.
  return {};
}

}  // namespace

std::string library_stem(std::string_view file_name) {
  constexpr size_t kHash = 8;
  std::string_view stem = cut(file_name, ".so").first;
  Strings parts;
  for (const std::string_view part : split(stem, "-")) {
    const std::string_view word = cut(part, ".").first;
    if (word.size() == kHash && word.find_first_not_of("0123456789abcdef") == std::string_view::npos) break;
    parts.emplace_back(part);
  }
  return parts.empty() ? std::string(stem) : join(parts, "-");
}

std::map<std::string, const NativeFile*> own_libraries_of(const Input& input) {
  std::map<std::string, const NativeFile*> libraries;
  for (const NativeFile& file : input.native_files()) {
    const std::string_view name = file.facts->soname.empty() ? base_name(file.path) : file.facts->soname;
    const bool is_grafted =
        parent_path(file.path).ends_with(".libs") || library_stem(name) != cut(name, ".so").first;
    if (file.kind != NativeFile::Kind::kLibrary || is_grafted ||
        std::ranges::any_of(split(parent_path(file.path), "/"), is_scaffolding))
      continue;
    // One that is named like an extension keeps its name from one Python to the next.
    const auto as_module = parse_extension_name(name);
    libraries.emplace(as_module ? as_module->module + ".so" : std::string(name), &file);
  }
  return libraries;
}

Provided names_provided_by(const Input& input) {
  Provided provided;
  if (!input.awaits_installer) return provided;
  std::set<std::string_view> extensions;
  for (const NativeFile& file : input.main_native_files()) {
    if (file.is_extension()) extensions.insert(file.path);
  }
  for (const auto& [name, module] : shipped_modules_of(input)) {
    // mypyc names the shared part of its modules by a hash of their names.
    if (!is_product_module(name) || name.ends_with("__mypyc")) continue;
    const bool is_extension = extensions.contains(module.binary_path) || module.binary_path.ends_with(".pyd");
    if (is_extension) provided.extensions.push_back(name);
    const bool is_module =
        is_extension || !module.source_path.empty() || module.binary_path.ends_with(".pyc");
    if (is_module && is_public_product(name)) provided.modules.push_back(name);
  }
  std::set<std::string> points;
  for (const EntryPoint& point : entry_points_of(input)) points.insert(point.group + ": " + point.name);
  // A command is the same to its users, whether the installer writes it or the wheel holds it.
  for (const Mount& mount : input.mounts) {
    if (mount.place != Mount::Place::kPrefix || mount.tree->entry("bin").kind != Entry::Kind::kFolder)
      continue;
    for (const std::string& name : mount.tree->list("bin")) points.insert("console_scripts: " + name);
  }
  provided.entry_points.assign(points.begin(), points.end());
  return provided;
}

std::optional<Provided> provided_by(const Input& input) {
  if (!input.awaits_installer && !input.declared.are_made) return std::nullopt;
  Provided provided = names_provided_by(input);
  for (const auto& [name, file] : own_libraries_of(input))
    provided.exports[name] = strong_exports(input, *file);
  return provided;
}

}  // namespace hostfit
