// Plug-ins that a framework finds when it first wants a GPU: by entry points, in a namespace package, or
// beside itself.
#pragma once

#include <map>
#include <string>

#include "imports/observed_load.h"
#include "imports/python_process.h"

namespace hostfit {

// For each native file of a plug-in in a namespace package such as `jax_plugins`, the framework that finds
// it there, and goes on without it when it does not start.
std::map<std::string, std::string> hosts_of_back_ends(const Deployment& deployment);
// On a target with one of NVIDIA's GPUs, if the file is the provider of a framework that the process has
// loaded. See data/gpu-frameworks.tsv.
std::optional<ObservedLoad> load_of_provider(const Deployment& deployment, const PythonProcess& python,
                                             const InstalledFile& file);
// On a target with a GPU, the native files of the plug-ins of what was imported.
void add_back_ends(const Deployment& deployment, const PythonProcess& python, const Strings& modules,
                   std::vector<ObservedLoad>& loads);

}  // namespace hostfit
