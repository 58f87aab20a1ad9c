// A target that was saved as one file.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "profile/profile_layout.h"
#include "profile/sections.h"

namespace hostfit {

inline bool is_profile(std::string_view bytes) { return bytes.starts_with(profile_layout::kMagic); }

// Only the head is decoded at first; folders, libraries and sections follow when they are asked for.
class Profile {
 public:
  // Throws Error for one that is cut, altered or of a newer format.
  explicit Profile(Bytes bytes);

  const profile_layout::Head& head() const { return head_; }
  std::optional<Section> section(std::string_view name) const;
  bool has_same_sections(const Profile& other) const;

  std::string_view stored(profile_layout::Block block) const;
  std::string unpack(profile_layout::Block block) const;

 private:
  Bytes bytes_;
  profile_layout::Head head_;
};

// Throws Error.
Target open_profile(const std::string& name, Bytes bytes);
// Whether two files, each of some profile, were saved alike.
bool is_same_saved_file(const File& left, const File& right);

}  // namespace hostfit
