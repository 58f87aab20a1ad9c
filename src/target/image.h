// Container images as targets: `docker save` and OCI archives and folders, SIF, and packed roots.
#pragma once

#include <string>

#include "base/session.h"
#include "target/target.h"

namespace hostfit {

// By the name that manifests use, such as "amd64". May be null.
const Architecture* image_architecture(std::string_view name);

// Whether the top of a tree is that of an OCI layout or an unpacked `docker save`.
bool is_image_layout(const TreePointer& tree);

// Whether it is that, or a root with a loader: a machine, as against files to put on one.
bool is_machine(const TreePointer& tree);

struct ImageChoice {
  std::string tag;                   // empty for any
  const Architecture* architecture;  // preferred where there are several; may be null
};

// `path` is a file, folder or pipe of this machine. Throws Error.
Target open_image(const std::string& name, const std::string& path, const ImageChoice& choice,
                  Session& session);
Target open_image_layout(const std::string& name, const TreePointer& tree, const ImageChoice& choice,
                         Session& session);

}  // namespace hostfit
