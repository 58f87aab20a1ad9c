#include "tree/zip_archive.h"

#include <libdeflate.h>

#include <unordered_set>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "elf/object_reader.h"
#include "tree/zip_methods.h"

namespace hostfit {
namespace {

constexpr uint64_t kLargeMember = uint64_t{4} << 20;

bool take_from(std::atomic<int64_t>& budget, uint64_t size) {
  const auto amount = static_cast<int64_t>(size);
  for (int64_t left = budget; left >= amount;) {
    if (budget.compare_exchange_weak(left, left - amount)) return true;
  }
  return false;
}

}  // namespace

ZipMember::ZipMember(const Bytes& archive, ZipRecord record)
    : record_(std::move(record)), stored_(archive.slice(record_.data_offset, record_.stored_size)) {}

void ZipMember::inflate_into(std::span<char> output) const {
  if (!expand_zip_member(record_.method, stored_.view(), output))
    fail("it is damaged: it does not inflate to its stated size");
  if (libdeflate_crc32(0, output.data(), output.size()) != record_.crc)
    fail("it is damaged: its CRC does not match");
}

Bytes ZipMember::read() const {
  if (kept_.size() == record_.size) return kept_;
  return (record_.size >= kLargeMember ? Bytes::filled_on_disk : Bytes::filled)(
      record_.size, [&](std::span<char> output) { inflate_into(output); });
}

void ZipMember::reserve(MemoryBudget& budget) {
  if (record_.size < kLargeMember) return;
  on_disk_ = record_.size > budget.large_members;
  if (!on_disk_) budget.large_members -= record_.size;
}

void ZipMember::scan(MemoryBudget& budget) {
  const Bytes bytes =
      (on_disk_ ? Bytes::filled_on_disk : Bytes::filled)(record_.size, [&](std::span<char> output) {
        try {
          inflate_into(output);
        } catch (const Error& error) {
          problem_ = error.what();
        }
      });
  if (!problem_.empty()) return;
  format_ = detect_format(bytes.view());
  if (format_ == FileFormat::kElf) remember_facts(read_object(bytes.view()));

  const bool wanted =
      format_ == FileFormat::kElf || record_.name.ends_with(".py") || has_text(record_.name, ".dist-info/");
  if (wanted && (record_.size >= kLargeMember || take_from(budget.small_members, record_.size)))
    kept_ = bytes;
}

std::vector<std::shared_ptr<ZipMember>> open_zip(const Bytes& archive, const Limits& limits, uint64_t& room) {
  std::vector<std::shared_ptr<ZipMember>> members;
  std::unordered_set<std::string> names;
  for (ZipRecord& record : read_zip_directory(archive.view(), limits)) {
    if (record.name.ends_with('/')) continue;
    const std::string name = normal_path(record.name);
    if (name.empty() || name.starts_with('/') || is_within(name, "..")) {
      fail("the member {} would be installed outside its folder", record.name);
    }
    if (name.size() > limits::kPathBytes) fail("a member's name is over {} bytes", limits::kPathBytes);
    // Installers disagree on which copy wins.
    if (!names.insert(name).second) fail("the archive holds {} twice", name);
    if (record.method == kZipDeflate && record.size / limits::kDeflateRatio > record.stored_size)
      fail("{} claims {} bytes, which {} stored bytes cannot hold", name, record.size, record.stored_size);
    limits::check_member_size(limits, record.size);
    if (record.size > room) limits::refuse_expansion(limits);
    room -= record.size;
    record.name = name;
    members.push_back(std::make_shared<ZipMember>(archive, std::move(record)));
  }
  return members;
}

}  // namespace hostfit
