// Finds the least machine by checking on lesser and lesser ones, one part at a time.
#pragma once

#include <functional>

#include "hostfit/floor.h"
#include "model/assessment.h"

namespace hostfit {

// The check on a built-in target, or with an empty name on the system that was given.
using FloorTrial = std::function<Assessment(const std::string& release, const TargetOverrides& overrides)>;

struct FoundFloor {
  Floor floor;      // without its findings
  Assessment left;  // what is still unknown or failing there
};

// What `overrides` names is kept as it is. `carries_system` is so for an image, whose libraries bind nobody.
FoundFloor search_floor(const FloorTrial& trial, const TargetOverrides& overrides, bool has_system,
                        bool carries_system);

}  // namespace hostfit
