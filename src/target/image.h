// Container images as targets: `docker save` and OCI archives and folders, and plain root tarballs.
#pragma once

#include <string>

#include "base/session.h"
#include "target/target.h"

namespace hostfit {

// Whether the top of a tree is that of an OCI layout or an unpacked `docker save`.
bool is_image_layout(const TreePointer& tree);

struct ImageChoice {
  std::string tag;                   // empty for any
  const Architecture* architecture;  // preferred where there are several; may be null
};

// `path` is a file or folder of this machine. Throws Error.
Target open_image(const std::string& name, const std::string& path, const ImageChoice& choice,
                  Session& session);

}  // namespace hostfit
