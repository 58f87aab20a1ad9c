// The files under test as code, grouped by the dlopen or program start that brings them in together.
#pragma once

#include <map>
#include <memory>

#include "imports/simulation.h"
#include "isa/code_image.h"

namespace hostfit {

struct CodeLoad {
  enum class Kind { kLibrary, kModule, kProgram };
  Kind kind = Kind::kLibrary;
  size_t attempt = 0;                             // its index in the simulation, if there is one
  std::vector<const isa::CodeImage*> scope;       // the file asked for, then its dependencies, breadth first
  std::vector<const isa::CodeImage*> init_order;  // dependencies first

  const isa::CodeImage& root() const { return *scope.front(); }
};

class CodeLoads {
 public:
  // The loads that succeed. The target's own libraries are left out.
  CodeLoads(const Deployment& deployment, const Simulation& simulation, isa::Family family);
  // With no target: each file that no other needs is loaded, and libraries are found by name.
  CodeLoads(const Input& input, isa::Family family);

  isa::Family family() const { return family_; }
  const std::vector<CodeLoad>& loads() const { return loads_; }
  const std::vector<const isa::CodeImage*>& images() const { return images_; }
  // Builds of one file for several CPUs, of which the loader or the program picks one.
  const std::vector<const isa::CodeImage*>& variants() const { return variants_; }
  const Strings& unread_files() const { return unread_files_; }

 private:
  using Images = std::vector<const isa::CodeImage*>;

  // Null for a file whose code cannot be read, or is of another architecture.
  const isa::CodeImage* image_of(const LoadedFile& file, const std::function<Bytes()>& read);
  void add_load(const isa::CodeImage& root, CodeLoad::Kind kind, size_t attempt);

  isa::Family family_;
  std::map<const ObjectFacts*, std::unique_ptr<isa::CodeImage>> known_;
  std::map<const isa::CodeImage*, Images> dependencies_;
  std::vector<CodeLoad> loads_;
  Images images_;
  Images variants_;
  Strings unread_files_;
};

// Whether a part of a name is that of a CPU or a feature: "avx2", "HASWELL".
bool names_cpu(std::string_view spelled);
// "core" for "pkg/core.abi3.so".
std::string_view module_name_of(const isa::CodeImage& image);

}  // namespace hostfit
