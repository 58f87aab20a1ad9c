#pragma once

#include "model/python_abi.h"
#include "target/releases.h"
#include "target/target.h"
#include "tree/layered_tree.h"

namespace hostfit {

// A machine that has the release's core runtime, and of which nothing else can be seen.
Target built_in_target(const Release& release);
// Makes /lib and its kin links into /usr, if the release has them so.
void merge_usr(const Release& release, LayeredTree& tree);

// A published image, by its name as a Dockerfile's FROM has it. Where `lists_all_libraries` is set, the tree
// holds every library by name, and dpkg's status names the packages; it has no programs. Otherwise only the
// core runtime is known. `scratch` is an empty image, with no `release`. Nothing for any other name.
std::optional<Target> built_in_image(std::string_view reference, const Architecture& architecture);

// A built-in image's Python is assumed to be whole, but for a few extension modules. This gives the path of
// the stand-in for one that may not load, or an empty path for one that is left out.
std::optional<std::string> doubtful_extension(const FileSystem& files, PythonVersion python,
                                              std::string_view module);

// The field of dpkg's status that marks a package whose real files are not in the tree.
constexpr std::string_view kStandInField = "stand-in";

}  // namespace hostfit
