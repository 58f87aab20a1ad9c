// What Python can import from a wheel, by the names of its files alone.
#pragma once

#include <map>

#include "artifact/input.h"
#include "packaging/entry_points.h"

namespace hostfit {

struct ShippedModule {
  std::string source_path;  // empty when it has no source
  FilePointer source;       // null too when that cannot be read
  std::string binary_path;  // of byte code or a shared object, which need not be an extension
  bool is_package = false;

  // A folder without an __init__.
  bool is_namespace() const { return source_path.empty() && binary_path.empty(); }
};

using ShippedModules = std::map<std::string, ShippedModule, std::less<>>;
ShippedModules shipped_modules_of(const Input& wheel);

// Throws Error.
std::vector<EntryPoint> entry_points_of(const Input& wheel);

// It is neither a test, an example or the like, nor a file that no import statement can name.
bool is_product_module(std::string_view module);
bool is_public_product(std::string_view module);

}  // namespace hostfit
