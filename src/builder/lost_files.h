// Looking for what a start did not find.
#pragma once

#include "builder/build.h"

namespace hostfit::builder {

// Whether it can stand in a Dockerfile and in a shell as it is, and mean only itself.
bool is_plain_word(std::string_view text);
// A few plain paths of a tree whose end matches, the shallowest first. The system's own folders are not
// searched.
Strings paths_ending_in(const FileTree& tree, const Strings& endings);
// For a module or a command that is missing: says where it is, if the image, another stage or the context has
// it.
void explain_lost_file(const Target& image, Diagnostic& finding);

}  // namespace hostfit::builder
