#include "model/path_display.h"

namespace hostfit {

std::string PathDisplay::show(std::string text) const {
  for (const std::string& folder : hidden_folders) {
    // Only at the start of a path: the same text may lie in the middle of another.
    for (size_t at = 0; folder != "/" && (at = text.find(folder + "/", at)) != std::string::npos;) {
      if (at == 0 || has_text(" '(:=", text.substr(at - 1, 1))) {
        text.erase(at, folder.size() + 1);
      } else {
        ++at;
      }
    }
  }
  return replace_all(replace_all(text, kLocalMount, ""), kImaginaryPrefix, kImaginaryPrefix.substr(1));
}

}  // namespace hostfit
