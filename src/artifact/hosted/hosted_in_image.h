#pragma once

#include <map>

#include "artifact/artifact.h"

namespace hostfit {

// Notes the JARs and addons of an image, by their names alone, while its tree is walked for something else.
class HostedInImage {
 public:
  void note(const std::string& path, const Entry& entry);
  // Opens them. It has no inputs when they hold no native file.
  Artifact read(const std::string& name, const TreePointer& image, Session& session) const;

 private:
  Strings jars_;
  std::map<std::string, Strings> addons_;  // by the folder that was installed with them
};

}  // namespace hostfit
