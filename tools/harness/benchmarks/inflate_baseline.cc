// The floor that tools/bench holds hostfit against: inflating a wheel's ELF members on one thread, and no
// more.
//
//   inflate_baseline WHEEL [OFFSET COMPRESSED_SIZE SIZE]...
//
// It takes every advantage that an honest reader could: the wheel is mapped, one buffer is reused for all
// members, and no checksum is computed.

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Input = std::span<const unsigned char>;
using Output = std::span<unsigned char>;

struct Member {
  Input deflated;
  std::size_t size = 0;
};

Input map_file(const std::string& path) {
  const std::size_t size = std::filesystem::file_size(path);
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, open(path.c_str(), O_RDONLY), 0);
  if (data == MAP_FAILED) {
    throw std::runtime_error("cannot map " + path);
  }
  return {static_cast<const unsigned char*>(data), size};
}

std::vector<Member> find_members(Input wheel, std::span<const std::string> numbers) {
  std::vector<Member> members;
  for (; numbers.size() >= 3; numbers = numbers.subspan(3)) {
    const std::size_t offset = std::stoull(numbers[0]);
    const std::size_t length = std::stoull(numbers[1]);
    if (offset > wheel.size() || length > wheel.size() - offset) {
      throw std::runtime_error("a member lies outside the wheel");
    }
    members.push_back({.deflated = wheel.subspan(offset, length), .size = std::stoull(numbers[2])});
  }
  return members;
}

bool inflate_member(Input input, Output output) {
  static libdeflate_decompressor* const decompressor = libdeflate_alloc_decompressor();
  return libdeflate_deflate_decompress(decompressor, input.data(), input.size(), output.data(), output.size(),
                                       nullptr) == LIBDEFLATE_SUCCESS;
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() % 3 != 1) {
    throw std::runtime_error("usage: inflate_baseline WHEEL [OFFSET COMPRESSED_SIZE SIZE]...");
  }
  const std::vector<Member> members = find_members(map_file(arguments[0]), std::span(arguments).subspan(1));

  std::size_t largest = 0;
  for (const Member& member : members) {
    largest = std::max(largest, member.size);
  }
  // Allocated and not constructed: zeroing the buffer would be work that inflating does not need.
  std::allocator<unsigned char> allocator;
  const Output buffer(allocator.allocate(largest), largest);
  for (const Member& member : members) {
    if (!inflate_member(member.deflated, buffer.first(member.size))) {
      throw std::runtime_error("a member does not inflate to its stated size");
    }
  }
  allocator.deallocate(buffer.data(), largest);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "inflate_baseline: " << error.what() << '\n';
    return 2;
  }
}
