// The files under test as code, grouped by the dlopen or program start that brings them in together.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "isa/image/code_image.h"
#include "model/method_call.h"

namespace hostfit::isa {

struct CodeLoad {
  enum class Kind { kLibrary, kModule, kProgram };
  Kind kind = Kind::kLibrary;
  size_t attempt = 0;                        // its index in the simulation, if there is one
  std::vector<const CodeImage*> scope;       // the file asked for, then its dependencies, breadth first
  std::vector<const CodeImage*> init_order;  // dependencies first
  struct Call {
    const CodeImage* callee;  // one of the scope
    MethodCall what;

    bool operator==(const Call&) const = default;
  };
  std::vector<Call> calls;

  const CodeImage& root() const { return *scope.front(); }
};

class CodeLoads {
 public:
  // How the files of a load are read.
  struct Source {
    std::function<bool(const std::string& path)> is_followed;
    std::function<std::shared_ptr<const CodeImage>(const LoadedFile& file)> image;
  };

  explicit CodeLoads(Family family) : family_(family) {}

  // Adds a dlopen or program start that succeeded. Gives nothing when it brings no code that is followed. The
  // result lasts until the next call.
  const CodeLoad* add_load(const LoadResult& result, bool as_module, size_t attempt, const Source& source);
  // To the load that brought that file in.
  void add_calls(std::string_view path, const std::vector<MethodCall>& calls);
  // With no target: each file that no other needs is loaded, and libraries are found by name.
  void add_unloaded(const std::vector<LoadedFile>& files, const std::function<Bytes(size_t index)>& read);

  Family family() const { return family_; }
  const std::vector<CodeLoad>& loads() const { return loads_; }
  const std::vector<const CodeImage*>& images() const { return images_; }
  // Builds of one file for several CPUs, of which the loader or the program picks one.
  const std::vector<const CodeImage*>& variants() const { return variants_; }
  const Strings& unread_files() const { return unread_files_; }

 private:
  using Images = std::vector<const CodeImage*>;

  // Null for a file whose code cannot be read, or is of another architecture.
  const CodeImage* image_of(const LoadedFile& file,
                            const std::function<std::shared_ptr<const CodeImage>()>& make);
  void add_root(const CodeImage& root, CodeLoad::Kind kind, size_t attempt);

  Family family_;
  std::map<const ObjectFacts*, std::shared_ptr<const CodeImage>> known_;
  StringMap<const CodeImage*> by_path_;
  std::set<const CodeImage*> roots_;
  std::map<const CodeImage*, Images> dependencies_;
  std::vector<CodeLoad> loads_;
  Images images_;
  Images variants_;
  Strings unread_files_;
};

// A folder given as input may hold the C library itself, whose code is left out.
bool is_c_library(const ObjectFacts& facts);
// Whether a part of a name is that of a CPU or a feature: "avx2", "HASWELL".
bool names_cpu(std::string_view part);
// "core" for "pkg/core.abi3.so".
std::string_view module_name_of(const CodeImage& image);

bool is_static_program(const CodeImage& image);

}  // namespace hostfit::isa
