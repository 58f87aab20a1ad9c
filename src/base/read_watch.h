// Tells the writer of a file that the same command reads it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace hostfit {

// One regular file, by whichever name or link it is reached.
struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;

  bool operator==(const FileIdentity&) const = default;
};

// Nothing for what is absent, or is no regular file.
std::optional<FileIdentity> identity_of(const std::string& path);
std::optional<FileIdentity> identity_of(int descriptor);
// The same, where "-" is standard input.
std::optional<FileIdentity> identity_of_input(const std::string& path);

// While it lives, `on_read` is called whenever the file is read, on the thread that reads.
class ReadWatch {
 public:
  ReadWatch(FileIdentity file, std::function<void()> on_read);
  ReadWatch(const ReadWatch&) = delete;
  ~ReadWatch();

  // Bytes calls this. So must whoever reads a user's file in another way, or has another program read it.
  static void note_read(const std::string& path);

 private:
  FileIdentity file_;
  std::function<void()> on_read_;
};

}  // namespace hostfit
