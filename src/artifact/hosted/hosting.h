// Which native files are there for node or the JVM, and to which package each belongs.
#pragma once

#include "artifact/hosted/platform_label.h"
#include "artifact/input.h"

namespace hostfit {

enum class NativeHost { kNode, kJava };

// Where node-gyp leaves an addon.
constexpr std::string_view kBuiltFolder = "build/Release/";

// What holds the builds of a native file. Its code, which is not followed, picks one.
struct HostedPackage {
  enum class Kind { kNpm, kJar, kLoose };

  Kind kind = Kind::kLoose;
  std::string path;     // in the mount's tree
  std::string name;     // for reports
  PlatformLabel label;  // by its name or its manifest
  bool is_whole_input = false;
};

struct Hosting {
  NativeHost host = NativeHost::kNode;
  HostedPackage package;
  PlatformLabel label;    // by the package's name and the path in it. Its `rest` is of the file's name alone
  bool is_entry = false;  // the package is there to load it. Other files only come along
};

// Of a file that lies in the package.
std::shared_ptr<const Hosting> hosting_in(const HostedPackage& package, const NativeFile& file,
                                          NativeHost host, bool is_entry);
// It is named so, and is no business of any Linux machine.
inline bool is_build_for_other_system(const NativeFile& file) {
  return file.hosting && file.hosting->label.is_for_other_system();
}

inline bool is_named_like_addon(std::string_view path) { return path.ends_with(".node"); }
// Other files are named so too: a mesh, or a Dockerfile.node. Throws Error.
bool is_addon(std::string_view path, const File& file);
// The folder of the innermost package of a node_modules that holds the path. Empty when none does.
std::string_view npm_package_around(std::string_view path);
// Whether the file lies in a Python package, whose data it then is.
bool is_python_data(const Mount& mount, std::string_view path);

// Gives its `hosting` to each of a mount's files that node or the JVM would load.
void mark_hosted_files(const Mount& mount, bool given_directly, std::vector<NativeFile>& files);

// An input of hosted files that are known already.
Input holding(const std::string& given, Mount mount, const InputContents& contents);

}  // namespace hostfit
