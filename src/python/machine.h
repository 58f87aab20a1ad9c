// What simulated Python code can see of the world, and how it asks the simulated loader to load a file.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <memory>
#include "base/bytes.h"
#include "base/text.h"
#include "model/file_use.h"
#include "model/python_program.h"
#include "python/compiled_import.h"
#include "python/summary/parsed_source.h"

namespace hostfit::python {

// The interpreter and platform, for sys, os, platform and sysconfig. Paths are the simulated machine's.
struct Platform {
  int minor = 0;  // of Python 3
  bool free_threaded = false;
  bool may_have_arguments = false;  // a program is started, and not just a library imported
  bool may_call_anything = false;   // code that is not followed is taken to call every function there is
  Strings spared_functions;         // but for these, by the places of their definitions
  std::string machine;              // as uname spells it
  std::string libc;                 // "glibc" or "musl"
  std::string executable;
  std::string prefix;
  Strings site_packages;  // sys.path, without the standard library
  Strings python_path;    // ahead of those
  Strings before_standard_library;
  std::string standard_library;  // its folder, if that is in view

  // Of editable installs: where modules are, without a suffix, and the finders whose work that replaces.
  std::map<std::string, std::string> module_places;
  Strings followed_finders;
  Strings extension_suffixes;
  // No value: it is set, to something that is not shown.
  std::map<std::string, std::optional<std::string>> environment;

  Strings url_schemes;  // of those that are not shown, which tell nothing but the kind of server

  // By the metadata: the extension modules that are gone, and whether a required distribution is.
  Strings lost_modules;
  bool lacks_distributions = false;

  std::optional<PythonProgram> program;
  bool judges_own_code = false;  // whole; see own_functions.cc
  Strings own_folders;           // those among the sites that hold the application
  bool has_user = false;         // other than root
  bool is_read_only = false;

  // For Visibility.
  Strings readable_folders;  // besides site-packages
  Strings listable_folders;
  Strings untrusted_path_files;   // the names of the .pth files that come in an archive under test
  bool reads_any_source = false;  // all the machine's files are under test
  bool links_are_trusted = true;  // no archive under test can have made one

  auto operator<=>(const Platform&) const = default;
};

struct OpenMode {
  bool global = false;
  bool lazy = false;
  bool deep_bind = false;
  bool no_load = false;
  bool is_guarded = false;       // a handler may wait for its error
  std::optional<size_t> caller;  // the attempt that loaded the file which calls dlopen, unless ctypes does
};

// What came of one dlopen.
struct Opened {
  // kKilled: the process dies, and nothing can catch it.
  // kAbsent: the interpreter lacks this module of its own.
  enum class Status { kLoaded, kFailed, kKilled, kAbsent };
  Status status = Status::kLoaded;
  std::string error;        // dlerror's or CPython's text, when it failed
  size_t attempt = 0;       // names this attempt in the machine's log, and the handle when it loaded
  CompiledStartup startup;  // of an extension module

  auto operator<=>(const Opened&) const = default;
};

enum class PathKind { kAbsent, kFile, kFolder, kUnseen };

// Whether a dependency that is declared but not supplied brings a module.
// kUninstalled: it would, but is absent from an environment that was given whole.
enum class Supply { kNo, kUninstalled, kPossible, kLikely };

// In place of an attempt: the program, and all that is loaded globally.
constexpr size_t kGlobalScope = SIZE_MAX;

// Each is answered with ten times the compute capability of each GPU, or with 0 where that is not told.
// kAnyNvidia tells of one GPU at most, and nothing of its kind.
enum class GpuQuestion { kAnyNvidia, kNvidia, kAmd };

class Machine {
 public:
  virtual ~Machine() = default;

  virtual const Platform& platform() const = 0;
  // Apart from the platform, since few packages ask, and targets differ in it.
  virtual std::string libc_version() = 0;
  // Likewise. Nothing on a target that does not say whether it has any.
  virtual std::optional<std::vector<int>> gpus(GpuQuestion /*question*/) { return std::nullopt; }
  // Whether a path stays among the files under test, which are the same on every target.
  virtual bool is_subject_file(std::string_view /*path*/) const { return false; }

  // Symbolic links are followed.
  virtual PathKind kind_of(std::string_view path) = 0;
  virtual std::string real_path(std::string_view path) = 0;
  virtual Strings list_folder(std::string_view path) = 0;  // sorted names
  virtual std::shared_ptr<const Strings> shared_listing(std::string_view path) {
    return std::make_shared<const Strings>(list_folder(path));
  }
  virtual std::optional<Bytes> read_file(std::string_view path) = 0;
  virtual Denial denial_of(FileUse /*use*/, std::string_view /*path*/, bool /*is_read_only*/) { return {}; }
  // Null when it cannot be read.
  virtual std::shared_ptr<const ParsedSource> read_source(std::string_view path) = 0;

  // dlopen, then the lookup of the module's init function.
  virtual Opened import_extension(std::string_view path, std::string_view module, OpenMode mode) = 0;
  // Loads one of the interpreter's own extension modules, such as _ssl, for the libraries that it brings.
  // Only one that is required can fail, and only then is there an attempt.
  virtual Opened import_standard_extension(std::string_view module, bool is_required) = 0;
  // The version text of the library that _sqlite3 or _ssl has loaded; or of "libsqlite3" or "libcrypto",
  // whoever loaded it. Empty when it cannot be read.
  virtual std::string library_version(std::string_view module) = 0;
  // Whether a native file at or below the path is not loaded yet, and would not load.
  virtual bool has_failing_file(std::string_view path) = 0;
  // dlopen of a path or a bare name, as ctypes and cffi call it.
  virtual Opened open_library(std::string_view name, OpenMode mode) = 0;
  // dlsym on a loaded attempt: dlerror's text, empty when the symbol is there, nothing when unseen.
  virtual std::optional<std::string> symbol_error(size_t attempt, std::string_view symbol) = 0;
  // ctypes.util.find_library: the soname, or empty when there is none; nothing when that cannot be seen.
  virtual std::optional<std::string> find_library(std::string_view name) = 0;
  virtual Supply supply_of(std::string_view top_level_module) = 0;
};

}  // namespace hostfit::python
