// A Dockerfile and the files beside it, with the cures that a plan has made so far.
#pragma once

#include "builder/build.h"
#include "hostfit/remedy.h"
#include "remedy/patch.h"

namespace hostfit::patching {

// Stands for whichever such file the build reads.
constexpr const char* kIgnoreFile = ".dockerignore";

struct Edit {
  enum class Kind {
    kBefore,  // adds `text` as a line
    kAfter,
    kReplace,  // each `old` of the line with `text`
    kReplaceLast,
    kLine,  // the whole line; an empty `text` takes it out
  };

  Kind kind = Kind::kAfter;
  int line = 0;
  std::string text;
  std::string old;
  std::string file;  // in the context; empty for the Dockerfile
};

struct Cure {
  FixStep::Kind kind = FixStep::Kind::kRebuild;
  std::string description;
  std::vector<Edit> edits;
  Strings packages;
};
using Cures = std::vector<Cure>;

class Draft {
 public:
  explicit Draft(builder::Recipe original) : original_(std::move(original)) {}

  // The cure's lines of the Dockerfile are those of `recipe()`, and its others those of the files as they
  // are.
  Draft with(Cure cure) const { return with_all({std::move(cure)}); }
  Draft with_all(Cures cures) const;
  Draft without(size_t number) const;

  const Cures& cures() const { return cures_; }
  builder::Recipe recipe() const;
  FileEdits edits() const;
  // A line that was added counts as the one that it stands beside.
  int original_line(int line) const;
  // Of the context, as it is.
  TextFile original_file(const std::string& name) const;

 private:
  // Also gives, for each new line, the old one.
  FileEdit edit_of(const std::string& name, std::vector<int>* origins = nullptr) const;
  Strings edited_files() const;

  builder::Recipe original_;
  Cures cures_;
};

}  // namespace hostfit::patching
