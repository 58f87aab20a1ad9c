#pragma once

#include <atomic>
#include <list>
#include <string>
#include <string_view>

#include "base/read_watch.h"
#include "cli/arguments.h"

namespace hostfit {

// Where -o and --report lead. None may replace a file that the command reads, nor anything that hostfit
// could check.
class OutputFiles {
 public:
  // Throws Error for what can be told before any work. A later read of an output cancels the session.
  explicit OutputFiles(const Arguments& arguments);

  // Throws Error if one of them has been read.
  void refuse_if_read() const;
  // To standard output for "-". A file appears whole or not at all, with the mode that it had. Throws Error.
  void write(const std::string& path, std::string_view bytes) const;

 private:
  struct Output {
    std::string flag;
    std::string path;
  };

  void add(const Output& output, Session& session);

  std::list<Output> outputs_;
  std::atomic<const Output*> read_ = nullptr;
  std::list<ReadWatch> watches_;
};

// The format and the file of a --report. Throws Error.
std::pair<std::string, std::string> split_report(const std::string& setting);

}  // namespace hostfit
