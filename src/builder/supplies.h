// What a build takes from outside: base images and packages. The trials of a fix share it.
#pragma once

#include "builder/stage.h"
#include "install/installer.h"

namespace hostfit::builder {

class Supplies {
 public:
  // With `pull`, an image is fetched even where one is built in.
  Supplies(const InstallOptions& options, bool pull, Session& session)
      : installer_({}, options, session, errors_), pull_(pull) {}

  Installer& installer() { return installer_; }
  Fetcher& fetcher() { return installer_.fetcher(); }
  Session& session() { return fetcher().session; }
  // bases.cc. A stage that has had no instruction yet. Throws Error.
  Stage base(const std::string& reference, const Architecture& architecture);

 private:
  std::vector<InputError> errors_;
  Installer installer_;
  bool pull_;
};

}  // namespace hostfit::builder
