#include "base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include <poll.h>
#include "base/error.h"
#include "base/huge_pages.h"
#include "base/read_watch.h"

namespace hostfit {
namespace {

// Below this, reading is cheaper than mapping. It also covers /proc, whose files claim to be empty.
constexpr off_t kSmallestMapping = 65536;

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

std::string temporary_folder() {
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable != 0 ? variable : "/tmp";
}

int open_nameless_file() {
  int number = open(temporary_folder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (number >= 0) return number;
  // Not every file system has O_TMPFILE.
  std::string name = temporary_folder() + "/hostfit-XXXXXX";
  number = mkostemp(name.data(), O_CLOEXEC);
  if (number >= 0) unlink(name.c_str());
  return number;
}

std::shared_ptr<void> map_memory(size_t size, int protection, int flags, int descriptor) {
  void* start = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (start == MAP_FAILED) fail("cannot map {} bytes: {}", size, std::strerror(errno));
  return {start, [size](void* mapping) { munmap(mapping, size); }};
}

}  // namespace

Bytes::Bytes(std::string text) {
  auto owner = std::make_shared<const std::string>(std::move(text));
  view_ = *owner;
  owner_ = std::move(owner);
}

Bytes Bytes::of_file(const std::string& path) {
  ReadWatch::note_read(path);
  // O_NONBLOCK, so that a FIFO is refused and not waited for.
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail("{}", std::strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("not a regular file");

  if (status.st_size >= kSmallestMapping) {
    const auto size = static_cast<size_t>(status.st_size);
    const auto mapping = map_memory(size, PROT_READ, MAP_PRIVATE, file.number);
    Bytes bytes(mapping, {static_cast<const char*>(mapping.get()), size});
    bytes.is_mapped_file_ = true;
    return bytes;
  }
  std::string text;
  for (size_t size = 0;;) {
    text.resize(size + (size == 0 && status.st_size != 0 ? status.st_size : kSmallestMapping));
    const ssize_t count = read(file.number, text.data() + size, text.size() - size);
    if (count < 0) fail("{}", std::strerror(errno));
    text.resize(size += count);
    if (count == 0) text.shrink_to_fit();
    if (count == 0 || std::ssize(text) == status.st_size) return Bytes(std::move(text));
  }
}

Bytes Bytes::of_pipe(const std::string& path, uint64_t most) {
  ReadWatch::note_read(path);
  const bool is_standard_input = path == "-" || path == "/dev/stdin";
  const Descriptor pipe{is_standard_input ? dup(STDIN_FILENO)
                                          : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (pipe.number < 0) fail("{}", std::strerror(errno));
  // A named pipe that nobody opens for writing is empty, and is not waited for without end.
  constexpr int kPatience = 1000;
  const Descriptor copy{open_nameless_file()};
  std::array<char, kSmallestMapping> block;
  uint64_t size = 0;
  for (pollfd wait{pipe.number, POLLIN}; poll(&wait, 1, kPatience) >= 0 || errno == EINTR;) {
    const ssize_t count = read(pipe.number, block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count < 0) fail("{}", std::strerror(errno));
    size += count;
    if (size > most) fail("the pipe holds over {} bytes (--limit size=N)", most);
    if (write(copy.number, block.data(), count) != count)
      fail("cannot copy it to the temporary folder {}; set TMPDIR", temporary_folder());
  }
  if (size == 0) return {};
  const auto mapping = map_memory(size, PROT_READ, MAP_PRIVATE, copy.number);
  return {mapping, {static_cast<const char*>(mapping.get()), size}};
}

Bytes Bytes::filled(size_t size, const std::function<void(std::span<char>)>& write) {
  std::shared_ptr<void> owner;
  char* start = nullptr;
  if (size < kHugePage) {
    owner = std::make_shared_for_overwrite<char[]>(size + 1);
    start = static_cast<char*>(owner.get());
  } else {
    // Faulting in 4 KiB pages would take a third as long as inflating into them.
    const size_t padded = round_up(size, kHugePage);
    owner = map_memory(padded + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    const auto address = reinterpret_cast<uintptr_t>(owner.get());
    start = static_cast<char*>(owner.get()) + (round_up(address, kHugePage) - address);
    madvise(start, padded, MADV_HUGEPAGE);
  }
  write({start, size});
  return {std::move(owner), {start, size}};
}

Bytes Bytes::filled_on_disk(size_t size, const std::function<void(std::span<char>)>& write) {
  const Descriptor file{open_nameless_file()};
  // Reserved first, since a full disk would otherwise show as SIGBUS.
  const int error = file.number < 0 ? errno : posix_fallocate(file.number, 0, static_cast<off_t>(size));
  if (error != 0) {
    fail("cannot put {} MiB in the temporary folder {}: {}; set TMPDIR", size >> 20, temporary_folder(),
         std::strerror(error));
  }
  const auto mapping = map_memory(size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number);
  const std::span<char> bytes(static_cast<char*>(mapping.get()), size);
  write(bytes);
  return {mapping, {bytes.data(), size}};
}

Bytes Bytes::slice(uint64_t offset, uint64_t size) const {
  return {owner_, ByteReader(view_, "the file").slice(offset, size)};
}

void Bytes::release_pages() const {
  if (is_mapped_file_) madvise(const_cast<char*>(view_.data()), view_.size(), MADV_DONTNEED);
}

std::string_view ByteReader::string(uint64_t offset) const {
  const size_t end = bytes_.find('\0', offset);
  if (end == std::string_view::npos) fail("the string at {:#x} runs past the end of {}", offset, what_);
  return bytes_.substr(offset, end - offset);
}

[[gnu::noinline]] void ByteReader::out_of_range(uint64_t offset, uint64_t size) const {
  fail("{} bytes at {:#x} lie outside {} ({} bytes)", size, offset, what_, bytes_.size());
}

}  // namespace hostfit
