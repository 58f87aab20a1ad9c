// Which wheel of one release takes the place of which of the last, by their tags.
#pragma once

#include <optional>

#include "base/text.h"
#include "packaging/wheel_tag.h"

namespace hostfit {

struct WheelBuild {
  std::string project;  // normalised
  std::vector<WheelTag> tags;
};

struct BuildPairs {
  // An old build whose users, or some of them, get no new one.
  struct Lost {
    size_t index = 0;
    Strings tags;  // of those users: "cp39-linux_aarch64"
  };

  std::vector<std::optional<size_t>> predecessors;  // for each new build; nothing when it is an addition
  std::vector<Lost> lost;
};

BuildPairs pair_builds(const std::vector<WheelBuild>& before, const std::vector<WheelBuild>& after);

}  // namespace hostfit
