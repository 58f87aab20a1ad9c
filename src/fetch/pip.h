// pip, as a resolver for any platform and as the fetcher of all wheels. It runs within
// data/fetch/pip_driver.py.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "fetch/program.h"
#include "fetch/resolver.h"

namespace hostfit {

struct WantedWheel {
  LockedFile file;
  Strings indexes;  // for one without a URL; none means the user's own
};

// What it takes to reach the indexes, beyond pip's own settings.
struct IndexAccess {
  Strings logins;  // URLs with credentials, which serve for any file on their host
  Strings insecure_hosts;

  void add(const std::vector<IndexOption>& options);
};

// All of these throw Error, with pip's words.
class Pip {
 public:
  explicit Pip(const Fetcher& fetcher) : fetcher_(fetcher) {}

  // The wheels that it takes are fetched as well, and have their paths.
  ResolverAnswer resolve(const ResolverQuestion& question);
  // Gives their paths. Only what is not on this machine yet is fetched.
  Strings fetch(const std::vector<WantedWheel>& wheels, const IndexAccess& access);
  std::string read_url(const std::string& url, const IndexAccess& access);

 private:
  ResolverAnswer attempt(const ResolverQuestion& question, bool uses_cache);
  void download(nlohmann::json files, const IndexAccess& access, const ScratchFolder& into,
                const std::function<void()>& while_waiting);
  ProgramResult run(nlohmann::json job, const Strings& files,
                    const std::function<ProgramResult(const Command&)>& start);

  const Fetcher& fetcher_;
  Strings pythons_;                         // that may have pip
  std::unique_ptr<ScratchFolder> own_pip_;  // which uv has fetched, for want of any other
  // Starting pip and reading an index take far longer than resolving, so one process does all of that.
  std::optional<Conversation> resolver_;
};

}  // namespace hostfit
