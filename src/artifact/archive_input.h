#pragma once

#include <memory>
#include <string>
#include <vector>

#include "artifact/input.h"
#include "tree/zip_archive.h"

namespace hostfit {

// Lays out the scanned members of a wheel or zip as they would be installed. Throws Error.
Input archive_input(const std::string& given, const std::vector<std::shared_ptr<ZipMember>>& members);

// The site-packages folders of a prefix: lib/python3.X/site-packages and the like.
Strings site_packages_in(const FileTree& tree, const std::string& prefix);

}  // namespace hostfit
