#include "target/apptainer.h"

#include "shell/system.h"

namespace hostfit {
namespace {

// For scripts that only set variables. What a program would print is not known.
class StillSystem : public shell::System {
 public:
  explicit StillSystem(const FileSystem& files) : files_(files) {}

  const FileSystem& files() const override { return files_; }
  shell::Text find_program(const shell::Text& name, const shell::Context&) override {
    return {.unknown_from = name.shown()};
  }
  shell::Status run(const shell::Words&, const shell::Context&, const shell::Caller&) override {
    return {.kind = shell::Status::Kind::kStarted, .output = std::nullopt};
  }
  shell::Status write(const shell::Text&, const shell::Text&, const shell::Caller&) override { return {}; }
  shell::Status report(const shell::Trouble&) override { return shell::Status::of(std::nullopt); }

 private:
  const FileSystem& files_;
};

}  // namespace

void read_apptainer_settings(Target& target) {
  const FileSystem files(target.files);
  const std::string top = "/.singularity.d";
  if (!files.resolve(top).is_folder()) return;
  StillSystem system(files);
  // It starts in the folder of whoever runs it.
  shell::Context context{.variables = {{"PATH", {std::string(shell::kUsualPath)}}},
                         .folder = {.unknown_from = "the folder in which Apptainer is run"}};
  // The first has a Docker image's ENV, and the others the definition's %environment.
  for (const char* name : {"10-docker2singularity.sh", "90-environment.sh", "91-environment.sh"}) {
    const std::string path = top + "/env/" + name;
    size_t steps = shell::kSteps;
    const shell::Invocation invocation{
        .shell = {shell::Dialect::kBash, path}, .arguments = {{path}}, .context = context};
    context.variables = shell::run_script(files.read_text(path), invocation, system, steps).context.variables;
  }
  for (const auto& [name, value] : context.variables) {
    target.environment[name] = value.text;
    if (!value.is_known()) target.unknown_variables[name] = value.unknown_from;
  }
  target.start.unknown_folder = context.folder.unknown_from;
  if (files.resolve(top + "/runscript").is_file()) target.start.command = {top + "/runscript"};
}

}  // namespace hostfit
