#include "artifact/frozen/frozen_imports.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include "artifact/frozen/byte_code.h"
#include "artifact/frozen/marshal.h"
#include "base/error.h"
#include "base/limits.h"
#include "python/importing/standard_tables.h"

namespace hostfit {
namespace {

// The archive of modules: "PYZ", Python's magic number, and the place of a marshalled table of contents.
class ModuleArchive {
 public:
  struct Module {
    bool is_package = false;
    Bytes stored;  // empty for a namespace package
  };

  ModuleArchive(const Bytes& archive, int minor) {
    if (archive.size() == 0) return;
    const uint32_t start = ByteReader(archive.view(), "the archive of modules", std::endian::big).u32(8);
    const MarshalledData& table = table_.emplace(archive.slice(start, archive.size() - start), minor);
    for (const Marshalled* entry : table.top().items) {
      const Marshalled& place = entry->at(1);
      if (entry->at(0).text.size() > limits::kPathBytes) fail("a module's name is too long");
      modules_[entry->at(0).text] = {place.at(0).number != 0,
                                     archive.slice(place.at(1).number, place.at(2).number)};
    }
  }

  const Module* find(std::string_view name) const {
    const auto found = modules_.find(name);
    return found == modules_.end() ? nullptr : &found->second;
  }

  // Its size is not stated.
  Bytes inflated(const Module& module) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    const std::string_view stored = module.stored.view();
    for (size_t size = 8 * stored.size(); size <= room_; size *= 4) {
      room_ -= size;
      std::string code(size, '\0');
      size_t used = 0;
      const auto status =
          libdeflate_zlib_decompress(inflater.get(), stored.data(), stored.size(), code.data(), size, &used);
      if (status == LIBDEFLATE_SUCCESS) return Bytes(code.substr(0, used));
      if (status != LIBDEFLATE_INSUFFICIENT_SPACE) break;
    }
    fail("a module is damaged, encrypted or too large");
  }

 private:
  std::optional<MarshalledData> table_;
  std::unordered_map<std::string_view, Module> modules_;
  size_t room_ = limits::kTextBytes;
};

class FrozenImporter {
 public:
  FrozenImporter(const FrozenCode& code, FrozenImports& found)
      : code_(code), archive_(code.modules, code.minor), found_(found) {}

  // `package` is where its relative imports start.
  void run(const Bytes& marshalled, std::string_view package) {
    const LeadingImports leading = leading_imports(marshalled, code_.minor);
    for (const ImportStatement& statement : leading.imports) {
      std::string_view base = statement.level > 0 ? package : "";
      for (int64_t up = 1; up < statement.level && !base.empty(); ++up) base = package_of(base);
      if (statement.level > 0 && base.empty()) fail("a relative import leaves its package");
      const std::string name = join(words(std::string(base) + "." + statement.module, "."), ".");
      if (name.size() > limits::kPathBytes) fail("a module's name is too long");
      import(name, true);
      // These may be attributes.
      for (const std::string& each : statement.names) import(fmt::format("{}.{}", name, each), false);
    }
    is_sure_ &= leading.is_whole;
  }

 private:
  static std::string_view package_of(std::string_view module) {
    return module.substr(0, has_text(module, ".") ? module.rfind('.') : 0);
  }

  void import(const std::string& name, bool is_required) {
    constexpr size_t kDeepest = 50, kMostNames = 20'000;
    const std::string_view top = cut(name, ".").first;
    // The interpreter itself may hold these.
    if (!found_.missing.empty() || python::standard_module(top) != nullptr) return;
    if (!seen_.emplace(name, is_required).second) return;
    if (chain_.size() > kDeepest || seen_.size() > kMostNames || std::ranges::count(name, '.') > 16)
      fail("its imports are too many");
    if (name != top) import(std::string(package_of(name)), true);
    if (!found_.missing.empty()) return;

    chain_.push_back(name);
    if (const ModuleArchive::Module* module = archive_.find(name)) {
      if (module->stored.size() != 0)
        run(archive_.inflated(*module), module->is_package ? std::string_view(name) : package_of(name));
    } else if (code_.files.contains(name) || top.starts_with('_')) {
      if (is_sure_ && is_required) found_.imported.push_back(name);
      is_sure_ = false;
    } else if (is_required && (is_sure_ || name == top)) {
      found_.missing = chain_;
      found_.is_missing_sure = is_sure_;
    }
    chain_.pop_back();
  }

  const FrozenCode& code_;
  ModuleArchive archive_;
  FrozenImports& found_;
  std::set<std::pair<std::string, bool>> seen_;
  Strings chain_;
  bool is_sure_ = true;  // all that has run was read, or is the standard library's
};

}  // namespace

FrozenImports follow_frozen_imports(const FrozenCode& code) {
  FrozenImports found;
  if (!code.scripts.empty()) found.script = code.scripts.back().first;
  try {
    FrozenImporter importer(code, found);
    for (const auto& [name, marshalled] : code.scripts) {
      // PyInstaller's own only set up its importer, and the packages that it has bundled.
      const bool is_own = name.starts_with("pyiboot") || name.starts_with("pyi_rth_");
      if (!is_own || name == found.script) importer.run(marshalled, "");
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what was found before it holds
  }
  return found;
}

}  // namespace hostfit
