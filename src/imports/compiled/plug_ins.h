// What compiled code opens unseen. One of these loads that fails only warns.
#pragma once

#include "imports/observed_load.h"
#include "imports/python_process.h"

namespace hostfit {

// The plug-ins of the packages that the process has loaded. See data/plug-ins.tsv.
void add_failing_plug_ins(const Deployment& deployment, const PythonProcess& python,
                          std::vector<ObservedLoad>& loads);
// The libraries that its files require or recommend in `.note.dlopen`.
void add_failing_noted_libraries(const Deployment& deployment, const Process& process,
                                 std::vector<ObservedLoad>& loads);

// The plug-ins that a loaded library opens from beside itself. Only those that load are given, since
// most are for hardware that a host need not have.
void add_neighbouring_plug_ins(const Deployment& deployment, const Process& process,
                               std::vector<ObservedLoad>& loads);

}  // namespace hostfit
