#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "tree/stripped_cpio.h"

namespace hostfit {

// The signature or the main header of an rpm. All of it throws Error.
class RpmHeader {
 public:
  enum Tag : uint32_t {
    kName = 1000,
    kVersion,
    kRelease,
    kArchitecture = 1022,
    kPreInstall,
    kPostInstall,
    kFileSizes = 1028,
    kFileModes = 1030,
    kFileLinks = 1036,
    kFileFlags,
    kProvides = 1047,
    kRequires = 1049,
    kRequiredVersions,
    kFileDevices = 1095,
    kFileInodes,
    kFolderIndexes = 1116,
    kBaseNames,
    kFolderNames,
    kLongFileSizes = 5008,
  };

  RpmHeader(std::string_view file, uint64_t start);

  uint64_t size() const { return 16 + index_.size() + data_.size(); }
  // Empty where the tag is absent, or holds another type.
  Strings texts(Tag tag) const;
  std::string text(Tag tag) const { return join(texts(tag), ""); }
  std::vector<ListedFile> files(const Limits& limits) const;

 private:
  struct Field {
    uint32_t type = 0;
    uint64_t offset = 0;
    uint64_t count = 0;
  };

  Field field(Tag tag) const;
  std::vector<uint64_t> numbers(Tag tag) const;

  std::string_view index_;
  std::string_view data_;
};

}  // namespace hostfit
