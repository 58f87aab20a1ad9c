#pragma once

#include <string>

#include "hostfit/hostfit.h"
#include "hostfit/remedy.h"

namespace hostfit {

std::string check_as_text(const CheckReport& report, const RenderOptions& options);
std::string check_as_json(const CheckReport& report, const RenderOptions& options);
std::string check_as_sarif(const CheckReport& report, const RenderOptions& options);
std::string check_as_junit(const CheckReport& report, const RenderOptions& options);
std::string check_as_markdown(const CheckReport& report, const RenderOptions& options);
std::string check_as_html(const CheckReport& report, const RenderOptions& options);
std::string inspection_as_text(const InspectReport& report, const RenderOptions& options);
std::string inspection_as_json(const InspectReport& report, const RenderOptions& options);

std::string plan_as_text(const FixPlan& plan, const RenderOptions& options);
std::string plan_as_patch(const FixPlan& plan, const RenderOptions& options);
std::string plan_as_json(const FixPlan& plan, const RenderOptions& options);

}  // namespace hostfit
