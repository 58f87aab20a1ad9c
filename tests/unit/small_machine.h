#pragma once

#include <map>

#include "base/path.h"
#include "python/importing/modules.h"

namespace hostfit::python {

// Holds the module `main`, and the extension modules `good` and `broken`.
class SmallMachine : public Machine {
 public:
  explicit SmallMachine(std::string source)
      : files_{{"/site/main.py", std::move(source)}, {"/site/good.so", ""}, {"/site/broken.so", ""}} {}

  const Platform& platform() const override { return platform_; }
  std::string libc_version() override { return "2.36"; }
  PathKind kind_of(std::string_view path) override {
    return path == "/site" ? PathKind::kFolder : files_.contains(path) ? PathKind::kFile : PathKind::kAbsent;
  }
  std::string real_path(std::string_view path) override { return normal_path(path); }
  Strings list_folder(std::string_view) override { return {"broken.so", "good.so", "main.py"}; }
  std::optional<Bytes> read_file(std::string_view path) override { return Bytes(files_.find(path)->second); }
  std::shared_ptr<const ParsedSource> read_source(std::string_view path) override {
    return std::make_shared<const ParsedSource>(Bytes(files_.find(path)->second), Limits());
  }
  Opened import_extension(std::string_view path, std::string_view, OpenMode mode) override {
    return open_library(path, mode);
  }
  Opened import_standard_extension(std::string_view, bool) override { return {}; }
  std::string library_version(std::string_view) override { return ""; }
  bool has_failing_file(std::string_view path) override { return has_text(path, "broken"); }
  Opened open_library(std::string_view name, OpenMode) override {
    return has_text(name, "broken") ? Opened{Opened::Status::kFailed, "it is broken"} : Opened{};
  }
  std::optional<std::string> symbol_error(size_t, std::string_view) override { return ""; }
  std::optional<std::string> find_library(std::string_view) override { return ""; }
  Supply supply_of(std::string_view module) override {
    return module == "declared" ? Supply::kLikely : Supply::kNo;
  }

 private:
  Platform platform_{.minor = 11, .site_packages = {"/site"}, .extension_suffixes = {".so"}};
  std::map<std::string, std::string, std::less<>> files_;
};

inline Outcome outcome_of(std::string source) {
  SmallMachine machine(std::move(source));
  const PackageNotes notes;
  const Session session(1);
  return Modules(machine, notes, session).follow_import("main");
}

}  // namespace hostfit::python
