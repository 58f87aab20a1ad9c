// Works out the image that a Dockerfile describes, without building it.
#pragma once

#include "builder/supplies.h"
#include "dockerfile/context.h"
#include "dockerfile/syntax.h"
#include "hostfit/inspection.h"
#include "model/assessment.h"

namespace hostfit::builder {

// What a build is given.
struct Recipe {
  std::string path;  // of the Dockerfile, as reports name it
  std::string text;
  std::string context;      // its path on this machine
  std::string assumption;   // if that is a guess
  TreePointer folder;       // its context, whole
  std::string ignore_path;  // empty when there is no such file
  std::string ignore_text;
  std::string stage;                           // empty for the last
  Strings arguments;                           // NAME=VALUE
  const Architecture* architecture = nullptr;  // null for that of its FROM line, or else of this machine
};

// Reads the file, and its .dockerignore. The context is its folder, unless one is given, or only the working
// folder has what it copies. Throws Error.
Recipe read_recipe(const std::string& path, std::string context = "");
// The Dockerfile that the path is, or that the folder has. Empty when there is none.
std::string dockerfile_at(const std::string& path);

struct Build {
  Recipe recipe;
  dockerfile::Dockerfile file;
  std::vector<std::shared_ptr<const Stage>> stages;  // that were needed, in the order in which they ended
  std::optional<Diagnostic> failure;                 // that stops the build in the last of them

  const Stage& last() const { return *stages.back(); }
  bool gives_image() const { return !failure && !last().is_unseen; }
};

// Its `build` is set. Throws Error for a Dockerfile that a builder would refuse to read.
Target build_image(Recipe recipe, Supplies& supplies);

// findings.cc

// Gives each diagnostic its line, takes the certainty from those that a line which is not followed could
// end, and adds what is to be said of the build itself.
void weigh_against_build(const Target& image, Assessment& result);
// For one that cannot be built, or whose base cannot be seen.
Assessment answer_without_image(const Target& image);
// The packages of libraries that a stage has compiled against, and that the last lacks.
Strings libraries_left_behind(const Target& image);

// outline.cc. Throws Error.
DockerfileOutline outline_of(const Recipe& recipe);

}  // namespace hostfit::builder
