// `check IMAGE`: the image is both the target and what is checked.
#pragma once

#include "api/each_target.h"

namespace hostfit {

// Whether the request's one PATH is an image, a root or a Dockerfile.
bool is_about_an_image(const CheckRequest& request, Session& session);
// That one. Throws Error for options that do not go with it.
TargetSource image_source(const CheckRequest& request, Session& session);
// Judges its command and each of its Python environments, the one on PATH first. Throws Error.
Assessments check_image(Target image, const CheckRequest& request, const TargetCheck& check,
                        Session& session);
// The same for the request's. Throws Error for options that do not go with that.
Assessments check_inside_image(const CheckRequest& request, const TargetCheck& check, Session& session,
                               std::vector<InputError>& errors);

}  // namespace hostfit
