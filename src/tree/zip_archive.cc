#include "tree/zip_archive.h"

#include <libdeflate.h>

#include <unordered_set>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "elf/object_reader.h"

namespace hostfit {
namespace {

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint64_t kLargeMember = uint64_t{4} << 20;

bool take_from(std::atomic<int64_t>& budget, uint64_t size) {
  const auto amount = static_cast<int64_t>(std::min(size, limits::kMemberBytes));
  for (int64_t left = budget; left >= amount;) {
    if (budget.compare_exchange_weak(left, left - amount)) return true;
  }
  return false;
}

bool inflate_into(std::string_view stored, std::span<char> output) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  return libdeflate_deflate_decompress(decompressor.get(), stored.data(), stored.size(), output.data(),
                                       output.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

ZipMember::ZipMember(const Bytes& archive, ZipRecord record)
    : record_(std::move(record)), stored_(archive.slice(record_.data_offset, record_.stored_size)) {}

Bytes ZipMember::inflate(bool on_disk) const {
  if (record_.method != kStored && record_.method != kDeflated) {
    fail("{} uses zip method {}, which hostfit does not read", record_.name, record_.method);
  }
  if (record_.size > limits::kMemberBytes)
    fail("{} is over {} GiB", record_.name, limits::kMemberBytes >> 30);
  if (record_.size > record_.stored_size * limits::kDeflateRatio) {
    fail("{} claims {} bytes, which {} stored bytes cannot hold", record_.name, record_.size,
         record_.stored_size);
  }
  // A stored member is copied too, since the ELF reader wants aligned bytes.
  return (on_disk ? Bytes::filled_on_disk : Bytes::filled)(record_.size, [&](std::span<char> output) {
    const std::string_view stored = stored_.view();
    const bool whole =
        record_.method == kStored
            ? stored.size() == output.size() && stored.copy(output.data(), output.size()) == output.size()
            : stored.empty() || inflate_into(stored, output);
    if (!whole) fail("{} is damaged: it does not inflate to its stated size", record_.name);
    if (libdeflate_crc32(0, output.data(), output.size()) != record_.crc) {
      fail("{} is damaged: its CRC does not match", record_.name);
    }
  });
}

Bytes ZipMember::read() const {
  return kept_.size() == record_.size ? kept_ : inflate(record_.size >= kLargeMember);
}

void ZipMember::scan(MemoryBudget& budget) {
  const bool large = record_.size >= kLargeMember;
  const bool on_disk = large && !take_from(budget.large_members, record_.size);
  const Bytes bytes = inflate(on_disk);
  format_ = detect_format(bytes.view());
  if (format_ == FileFormat::kElf) remember_facts(read_object(bytes.view()));

  const bool wanted =
      format_ == FileFormat::kElf || record_.name.ends_with(".py") || has_text(record_.name, ".dist-info/");
  if (wanted && (large || take_from(budget.small_members, record_.size))) {
    kept_ = bytes;
  } else if (large && !on_disk) {
    budget.large_members += static_cast<int64_t>(record_.size);
  }
}

std::vector<std::shared_ptr<ZipMember>> open_zip(const Bytes& archive) {
  std::vector<std::shared_ptr<ZipMember>> members;
  std::unordered_set<std::string> names;
  for (ZipRecord& record : read_zip_directory(archive.view())) {
    if (record.name.ends_with('/')) continue;
    const std::string name = normal_path(record.name);
    if (name.empty() || name.starts_with('/') || is_within(name, "..")) {
      fail("the member {} would be installed outside its folder", record.name);
    }
    if (name.size() > limits::kPathBytes) fail("a member's name is over {} bytes", limits::kPathBytes);
    // Installers disagree on which copy wins.
    if (!names.insert(name).second) fail("the archive holds {} twice", name);
    record.name = name;
    members.push_back(std::make_shared<ZipMember>(archive, std::move(record)));
  }
  return members;
}

}  // namespace hostfit
