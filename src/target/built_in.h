#pragma once

#include "target/releases.h"
#include "target/target.h"

namespace hostfit {

// A machine that has the release's core runtime, and of which nothing else can be seen.
Target built_in_target(const Release& release);

// One of Docker's slim images, whose libraries are all known by name.
struct SlimImage {
  std::string release;  // "debian:12"
  std::string python;   // empty for Debian's own image
  std::string_view libraries;
};

// For "debian:12-slim", "debian:bookworm-slim", "python:3.12-slim" and "python:3.12.4-slim-bookworm".
std::optional<SlimImage> slim_image_called(std::string_view typed);
Target slim_target(const SlimImage& image, const Release& release);

}  // namespace hostfit
