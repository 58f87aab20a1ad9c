// The changes to a Dockerfile that might end a failure. None is believed until it has been tried.
#pragma once

#include "builder/lost_files.h"
#include "patching/draft.h"
#include "remedy/planner.h"

namespace hostfit::patching {

using builder::is_plain_word;
using builder::paths_ending_in;

// An image, and the text that describes it.
struct Scene {
  const Target& image;
  const Draft& draft;
  std::string python;  // that the start runs

  const builder::Build& build() const { return *image.build; }
  const builder::Stage& last() const { return build().last(); }
  const dockerfile::StageText& text_of(const builder::Stage& stage) const;
  // Null for a line at which none starts.
  const dockerfile::Instruction* instruction_at(int line) const;
  // The line of the stage's last instruction that changes files.
  int end_of(const builder::Stage& stage) const;

  // A RUN line of the last stage, with the USER lines that root needs: after its FROM, or after its files.
  std::vector<Edit> as_root(const std::string& command, bool is_first = false) const;
  Edit at_end(std::string line) const { return {Edit::Kind::kAfter, end_of(last()), std::move(line)}; }
  std::vector<Edit> replacing(const dockerfile::Instruction& instruction, const std::string& old,
                              const std::string& text, Edit::Kind kind = Edit::Kind::kReplace) const;
  // Nothing where the last stage has no package manager.
  std::optional<Cure> installing(const Strings& packages) const;
};

// Whether another base image is the plain cure, and not the last resort.
bool is_fault_of_base(const Diagnostic& failure);
// Each adds its own, the least first.
void add_base_cures(const Scene& scene, const Diagnostic& failure, Cures& cures);
void add_file_cures(const Scene& scene, const Diagnostic& failure, Cures& cures);
void add_python_cures(const Scene& scene, const Diagnostic& failure, Cures& cures);
// For files of the context whose paths end so.
void add_uncopied(const Scene& scene, const Strings& endings, Cures& cures);
// The project that has a command which is missing, where that is known.
std::optional<fix::InstallRequirement> project_of_command(const Diagnostic& failure);
// The packages, variables and pins that the general planner has chosen. Nothing when one cannot be written.
std::optional<Cures> cures_for(const Scene& scene, const PlannedChanges& changes);

}  // namespace hostfit::patching
