// The install stage: projects and a target, to inputs. After it there is one path, whatever was given.
#pragma once

#include <list>
#include <mutex>

#include "artifact/artifact.h"
#include "install/conda.h"
#include "install/own_code.h"
#include "install/selection.h"

namespace hostfit {

struct InstallOptions {
  Strings find_links;
  bool offline = false;
  Strings extras;
  Strings groups;
  std::string installer;  // "pip", "uv", or empty to go by the project
  Strings untrusted;      // further paths whose programs must not be run
};

class Installer {
 public:
  // Reads all paths. One that cannot be read adds to `errors`. Throws Error for options that make no sense.
  Installer(const Strings& paths, const InstallOptions& options, Session& session,
            std::vector<InputError>& errors);
  Installer(const Installer&) = delete;

  // Those that can be loaded as they are.
  const std::vector<InputPointer>& inputs() const { return inputs_; }
  bool has_projects() const { return !projects_.empty(); }
  // Whether an environment.yml is among them, so that a pin may name any of conda's packages.
  bool solves_conda() const;
  // A script with inline metadata, whose own imports are judged too. May be empty.
  std::string script() const;

  // The inputs that go together, each time with a stand-in for the projects.
  std::vector<Artifact> artifacts_of(std::vector<InputPointer> inputs) const;
  // One of those, with all that an installer would add on the target. It may be called from several threads.
  // Throws Error.
  Artifact install(const Artifact& artifact, const Target& target, const Pins& pins);

  // For the commands of a Dockerfile, each of which has a project and a platform of its own.
  struct Choice {
    std::vector<InputPointer> wheels;
    Installation installation;
    Strings folders;  // of the local projects among its dependencies, which are not read
  };
  Fetcher& fetcher() { return fetcher_; }
  std::optional<Project> read_project(const std::string& path) {
    return ProjectReader{{}, fetcher_, pip_}.read(path);
  }
  // Each is read once. Throws Error.
  std::vector<InputPointer> read_fetched(const Strings& paths);
  // What is `present` stays where it meets the requirements. Throws Error.
  Choice choose(Project project, const InstallTarget& platform, const std::vector<Distribution>& present);

 private:
  class Run;
  // What one platform gets. Many targets share one.
  struct Outcome {
    std::vector<InputPointer> inputs;
    Installation installation;
    Selection selection;
  };
  struct Question {
    std::vector<InputPointer> inputs;
    InstallTarget target;
    std::string hardware;  // which conda asks about
    Pins pins;

    bool operator==(const Question&) const = default;
  };

  const Outcome& outcome_of(const Question& question, const Target& target);

  Strings given_;
  Fetcher fetcher_;
  Pip pip_{fetcher_};
  std::vector<Project> projects_;
  std::vector<InputPointer> inputs_;
  InputPointer stand_in_;

  std::mutex lock_;  // for the rest. Platforms share wheels, so one is installed at a time
  std::list<std::pair<Question, Outcome>> outcomes_;
  std::map<std::string, InputPointer> fetched_;  // by path
  std::map<std::string, OwnCode> own_code_;      // by folder
};

}  // namespace hostfit
