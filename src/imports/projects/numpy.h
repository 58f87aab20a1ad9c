#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"
#include "python/compiled_import.h"

namespace hostfit {

// Null when there is none.
const Distribution* installed_numpy(const Deployment& deployment);

// What a file's import_array() asks of NumPy. It is looked into once in a session, by any thread.
struct NumpyNeed {
  enum class Headers { kNone, kOne, kTwo };
  Headers headers = Headers::kNone;
  std::string newer_release;  // empty when the installed one is new enough
};
NumpyNeed numpy_need_of(const FactsPointer& facts, const std::function<Bytes()>& read,
                        const Distribution& installed, Session& session);

// A module that the installed NumPy refuses.
struct NumpyMismatch {
  std::string path;
  std::string least_release;  // that it needs; empty for one that was built for NumPy 1 and meets NumPy 2
  std::string exception;      // empty when its line is not known
  std::string line;

  // As a handler sees it.
  python::InitError error() const {
    return {exception.empty() ? "ImportError" : exception,
            line.empty() ? "numpy.core.multiarray failed to import" : line};
  }
};

// For an extension module under test, or a library to which one leaves import_array().
std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file);

}  // namespace hostfit
