#include "api/floor.h"
#include "api/pipeline.h"
#include "api/profile.h"
#include "artifact/hosted/jars.h"
#include "artifact/read_inputs.h"
#include "base/error.h"
#include "builder/build.h"
#include "cpu/requirements.h"
#include "gpu/cuda/needs.h"
#include "gpu/rocm/needs.h"
#include "hostfit/hostfit.h"
#include "inspect/inspection.h"

namespace hostfit {

void inspect_inputs(const std::vector<InputPointer>& inputs, Session& session, InspectReport& report,
                    std::vector<Floor>* floors) {
  for (const InputPointer& input : inputs) {
    try {
      report.inspections.push_back(inspect_input(*input));
      report.inspections.back().cpu = cpu_requirements_of(input, session);
      for (CpuRequirements& scanned : scanned_requirements_of(*input, session))
        report.inspections.back().cpu.push_back(std::move(scanned));
      report.inspections.back().cuda = gpu_needs_of(*input, session);
      report.inspections.back().rocm = rocm_needs_of(*input, session);
      if (floors) floors->push_back(add_system_floor(input, report.inspections.back(), session));
    } catch (const Error& error) {
      report.errors.push_back({input->given, error.what()});
      continue;
    }
    // What such a file requires is not known, so the answer is incomplete.
    if (input->lies_in_place() && !input->contents().unread.empty())
      report.errors.push_back({input->given, describe(input->contents().unread)});
    for (const InspectedFile& file : report.inspections.back().files) {
      if (!file.problem.empty())
        report.errors.push_back({input->given, fmt::format("cannot read {}: {}", file.path, file.problem)});
    }
    const auto report_unread = [&](const auto& file) {
      if (!file.unread.empty())
        report.errors.push_back(
            {input->given, fmt::format("device code of {} is unread: {}", file.path, file.unread)});
    };
    std::ranges::for_each(report.inspections.back().cuda.files, report_unread);
    std::ranges::for_each(report.inspections.back().rocm.files, report_unread);
  }
}

InspectReport inspect_paths(const Strings& paths, Session& session, std::vector<Floor>* floors) {
  InspectReport report;
  Strings others = paths;
  std::erase_if(others, [&](const std::string& path) {
    if (builder::dockerfile_at(path) != path) return false;
    try {
      report.dockerfiles.push_back(builder::outline_of(builder::read_recipe(path)));
    } catch (const Error& error) {
      report.errors.push_back({path, error.what()});
    }
    return true;
  });
  others = inspect_targets(others, session, report);
  inspect_inputs(with_their_jars(read_inputs(others, session, report.errors)), session, report, floors);
  return report;
}

InspectReport inspect(const InspectRequest& request) {
  const SessionCall call(request.session);
  std::vector<Floor> floors;
  return inspect_paths(request.paths, call.session(), &floors);
}

}  // namespace hostfit
