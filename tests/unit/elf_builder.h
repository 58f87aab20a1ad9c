// Writes small shared objects in memory. It lays out each field by hand, from the ELF specification, so that
// it shares nothing with the reader that it tests.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "elf/records.h"

namespace hostfit::test {

constexpr std::array<ElfFormat, 4> kElfFormats = {{{true, std::endian::little},
                                                   {true, std::endian::big},
                                                   {false, std::endian::little},
                                                   {false, std::endian::big}}};

// Appends numbers in one class and byte order.
struct ElfWriter {
  ElfFormat format;
  std::string bytes;

  ElfWriter& put(uint64_t value, uint64_t size) {
    for (uint64_t index = 0; index < size; ++index)
      bytes += static_cast<char>(value >> 8 * (format.order == std::endian::big ? size - 1 - index : index));
    return *this;
  }
  ElfWriter& u8(uint64_t value) { return put(value, 1); }
  ElfWriter& u16(uint64_t value) { return put(value, 2); }
  ElfWriter& u32(uint64_t value) { return put(value, 4); }
  ElfWriter& word(uint64_t value) { return put(value, format.word_size()); }
  ElfWriter& text(std::string_view text) {
    bytes += text;
    return *this;
  }
  ElfWriter& align(uint64_t alignment) {
    bytes.resize(round_up(bytes.size(), alignment));
    return *this;
  }
};

struct ElfSpec {
  struct Symbol {
    std::string name;
    uint64_t value = 0;  // 0 for an import, which gets a relocation
    uint16_t version = 1;
    bool weak = false;
  };
  struct Note {
    std::string owner;
    uint32_t type = 0;
    std::string description;
  };
  struct Relative {
    uint64_t address = 0;
    uint64_t addend = 0;
  };

  ElfFormat format;
  uint16_t machine = EM_X86_64;
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> defined_versions;  // numbered from 2
  std::vector<std::string> needed_versions;   // of the first library, and numbered after those
  std::vector<Symbol> imports;
  std::vector<Symbol> exports;
  bool has_gnu_hash = true;  // else DT_HASH
  bool has_addends = true;
  std::vector<Relative> relatives;
  std::vector<uint64_t> packed_addresses;  // for DT_RELR: aligned and ascending
  std::vector<Note> notes;
  uint64_t note_alignment = 4;
  std::map<uint64_t, uint64_t> more_dynamic;
  std::string code;  // lies at kCodeAddress
  uint64_t eh_frame_header = 0;
  std::map<std::string, std::string> sections;  // with none, there is no section table
  uint64_t section_table_shift = 0;             // from its natural alignment
};

// The whole file is one executable segment, loaded at kLoadAddress.
constexpr uint64_t kLoadAddress = 0x10000;
constexpr uint64_t kCodeAddress = kLoadAddress + 0x140;
constexpr uint64_t kLoadedSize = 0x1000000;  // so that relocations have somewhere to write
constexpr uint32_t kImportRelocation = 6;    // R_X86_64_GLOB_DAT
constexpr uint64_t kFirstImportSlot = 0x90000;

class ElfBuilder {
 public:
  static std::string build(const ElfSpec& spec) { return ElfBuilder(spec).write(); }

 private:
  explicit ElfBuilder(const ElfSpec& spec) : spec_(spec), out_{spec.format}, word_(spec.format.word_size()) {}

  std::string write() {
    out_.text(std::string(kCodeAddress - kLoadAddress, '\0')).text(spec_.code);
    for (const std::string& name : spec_.needed) dynamic_.emplace_back(DT_NEEDED, add_string(name));
    if (!spec_.soname.empty()) dynamic_.emplace_back(DT_SONAME, add_string(spec_.soname));
    write_notes();
    write_symbols();
    spec_.has_gnu_hash ? write_gnu_hash() : write_sysv_hash();
    write_versions();
    write_relocations();
    write_relr();
    write_dynamic();
    if (spec_.eh_frame_header != 0)
      segments_.push_back({PT_GNU_EH_FRAME, spec_.eh_frame_header - kLoadAddress, 0, 4});
    segments_.push_back({PT_LOAD, 0, out_.bytes.size(), 4096});
    const std::string headers = headers_for(write_sections());
    return out_.bytes.replace(0, headers.size(), headers);
  }

  uint64_t add_string(const std::string& text) {
    strings_ += text + '\0';
    return strings_.size() - text.size() - 1;
  }
  void start_table(uint64_t tag) { dynamic_.emplace_back(tag, kLoadAddress + out_.align(8).bytes.size()); }
  void end_table(uint64_t size_tag) {
    dynamic_.emplace_back(size_tag, kLoadAddress + out_.bytes.size() - dynamic_.back().second);
  }

  void write_notes() {
    const uint64_t start = out_.align(8).bytes.size();
    for (const auto& [owner, type, description] : spec_.notes) {
      out_.u32(owner.size() + 1).u32(description.size()).u32(type).text(owner).u8(0);
      out_.align(spec_.note_alignment).text(description).align(spec_.note_alignment);
    }
    segments_.push_back({PT_NOTE, start, out_.bytes.size() - start, spec_.note_alignment});
  }

  static constexpr uint32_t kBuckets = 3;
  static uint32_t gnu_hash(std::string_view name) {
    uint32_t hash = 5381;
    for (const char c : name) hash += (hash << 5) + static_cast<uint8_t>(c);
    return hash;
  }
  static uint32_t sysv_hash(std::string_view name) {
    uint32_t hash = 0;
    for (const char c : name) {
      hash = (hash << 4) + static_cast<uint8_t>(c);
      const uint32_t top = hash & 0xf0000000;
      hash = (hash ^ top >> 24) & ~top;
    }
    return hash;
  }
  size_t first_export() const { return 1 + spec_.imports.size(); }

  void write_symbols() {
    symbols_.insert(symbols_.end(), spec_.imports.begin(), spec_.imports.end());
    for (uint32_t bucket = 0; bucket < kBuckets; ++bucket) {
      for (const ElfSpec::Symbol& symbol : spec_.exports) {
        if (gnu_hash(symbol.name) % kBuckets == bucket) symbols_.push_back(symbol);
      }
    }
    start_table(DT_SYMTAB);
    for (const ElfSpec::Symbol& symbol : symbols_) {
      out_.u32(add_string(symbol.name));
      if (word_ == 4) out_.word(symbol.value).word(16);
      out_.u8((symbol.weak ? STB_WEAK : STB_GLOBAL) << 4 | STT_FUNC)
          .u8(STV_DEFAULT)
          .u16(symbol.value != 0 ? 1 : 0);
      if (word_ == 8) out_.word(symbol.value).word(16);
    }
    start_table(DT_VERSYM);
    for (const ElfSpec::Symbol& symbol : symbols_) out_.u16(symbol.version);
  }

  void write_gnu_hash() {
    constexpr uint32_t kShift = 5;
    uint64_t filter = 0;
    std::array<size_t, kBuckets> first{}, last{};
    for (size_t index = first_export(); index < symbols_.size(); ++index) {
      const uint32_t hash = gnu_hash(symbols_[index].name);
      filter |= uint64_t{1} << hash % (8 * word_) | uint64_t{1} << (hash >> kShift) % (8 * word_);
      if (first[hash % kBuckets] == 0) first[hash % kBuckets] = index;
      last[hash % kBuckets] = index;
    }
    start_table(DT_GNU_HASH);
    out_.u32(kBuckets).u32(first_export()).u32(1).u32(kShift).word(filter);
    for (const size_t index : first) out_.u32(index);
    for (size_t index = first_export(); index < symbols_.size(); ++index) {
      const uint32_t hash = gnu_hash(symbols_[index].name);
      out_.u32(last[hash % kBuckets] == index ? hash | 1 : hash & ~1U);
    }
  }

  void write_sysv_hash() {
    std::vector<size_t> entries(2 + kBuckets + symbols_.size());
    entries[0] = kBuckets;
    entries[1] = symbols_.size();
    for (size_t index = 1; index < symbols_.size(); ++index)
      entries[2 + kBuckets + index] =
          std::exchange(entries[2 + sysv_hash(symbols_[index].name) % kBuckets], index);
    start_table(DT_HASH);
    for (const size_t entry : entries) out_.put(entry, spec_.machine == EM_S390 ? word_ : 4);
  }

  void write_versions() {
    uint16_t number = 2;
    if (!spec_.defined_versions.empty()) start_table(DT_VERDEF);
    for (const std::string& name : spec_.defined_versions) {
      const bool is_last = &name == &spec_.defined_versions.back();
      out_.u16(1).u16(0).u16(number++).u16(1).u32(sysv_hash(name)).u32(20).u32(is_last ? 0 : 28);
      out_.u32(add_string(name)).u32(0);
    }
    if (spec_.needed_versions.empty()) return;
    start_table(DT_VERNEED);
    out_.u16(1).u16(spec_.needed_versions.size()).u32(add_string(spec_.needed.at(0))).u32(16).u32(0);
    for (const std::string& name : spec_.needed_versions) {
      const bool is_last = &name == &spec_.needed_versions.back();
      out_.u32(sysv_hash(name)).u16(0).u16(number++).u32(add_string(name)).u32(is_last ? 0 : 16);
    }
  }

  void write_relocations() {
    const auto relocate = [&](uint64_t address, uint64_t symbol, uint32_t type, uint64_t addend) {
      out_.word(address).word(symbol << (word_ == 8 ? 32 : 8) | type);
      if (spec_.has_addends) out_.word(addend);
    };
    start_table(spec_.has_addends ? DT_RELA : DT_REL);
    for (const auto& [address, addend] : spec_.relatives) relocate(address, 0, R_X86_64_RELATIVE, addend);
    for (size_t index = 0; index < spec_.imports.size(); ++index)
      relocate(kFirstImportSlot + index * word_, index + 1, kImportRelocation, 0);
    end_table(spec_.has_addends ? DT_RELASZ : DT_RELSZ);
    dynamic_.emplace_back(spec_.has_addends ? DT_RELAENT : DT_RELENT, word_ * (spec_.has_addends ? 3 : 2));
    dynamic_.emplace_back(DT_TEXTREL, 0);
    dynamic_.emplace_back(spec_.has_addends ? DT_RELACOUNT : DT_RELCOUNT, spec_.relatives.size());
  }

  void write_relr() {
    const std::vector<uint64_t>& addresses = spec_.packed_addresses;
    if (addresses.empty()) return;
    start_table(DT_RELR);
    const uint64_t reach = (8 * word_ - 1) * word_;
    for (size_t index = 0; index < addresses.size();) {
      out_.word(addresses[index]);
      for (uint64_t base = addresses[index++] + word_;; base += reach) {
        uint64_t bitmap = 0;
        for (; index < addresses.size() && addresses[index] < base + reach; ++index)
          bitmap |= uint64_t{1} << (addresses[index] - base) / word_;
        if (bitmap == 0) break;
        out_.word(bitmap << 1 | 1);
      }
    }
    end_table(DT_RELRSZ);
  }

  void write_dynamic() {
    start_table(DT_STRTAB);
    out_.text(strings_);
    end_table(DT_STRSZ);
    dynamic_.insert(dynamic_.end(), spec_.more_dynamic.begin(), spec_.more_dynamic.end());
    dynamic_.emplace_back(DT_NULL, 0);
    segments_.push_back({PT_DYNAMIC, out_.align(8).bytes.size(), dynamic_.size() * 2 * word_, word_});
    for (const auto& [tag, value] : dynamic_) out_.word(tag).word(value);
  }

  // Gives the table's offset. The sections are the null one, those of the spec, and the names.
  uint64_t write_sections() {
    if (spec_.sections.empty()) return 0;
    ElfWriter table{spec_.format, std::string(section_header_size(), '\0')};
    std::string names("\0.shstrtab\0", 11);
    const auto add = [&](uint64_t name, uint32_t type, std::string_view contents) {
      table.u32(name).u32(type).word(0).word(0).word(out_.bytes.size()).word(contents.size());
      table.u32(0).u32(0).word(1).word(0);
      out_.text(contents);
    };
    for (const auto& [name, contents] : spec_.sections) {
      add(names.size(), SHT_PROGBITS, contents);
      names += name + '\0';
    }
    add(1, SHT_STRTAB, names);
    const uint64_t offset = out_.align(8).text(std::string(spec_.section_table_shift, '\0')).bytes.size();
    out_.text(table.bytes);
    return offset;
  }
  uint64_t section_header_size() const { return word_ == 8 ? 64 : 40; }

  std::string headers_for(uint64_t section_table) const {
    const uint64_t header_size = word_ == 8 ? 64 : 52;
    const size_t sections = spec_.sections.empty() ? 0 : spec_.sections.size() + 2;
    ElfWriter head{spec_.format, ELFMAG};
    head.u8(word_ == 8 ? ELFCLASS64 : ELFCLASS32);
    head.u8(spec_.format.order == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB)
        .u8(EV_CURRENT)
        .align(EI_NIDENT);
    head.u16(ET_DYN).u16(spec_.machine).u32(EV_CURRENT).word(0).word(header_size).word(section_table).u32(0);
    head.u16(header_size).u16(word_ == 8 ? 56 : 32).u16(segments_.size());
    head.u16(section_header_size()).u16(sections).u16(sections == 0 ? 0 : sections - 1);
    for (const auto& [type, offset, size, alignment] : segments_) {
      head.u32(type);
      if (word_ == 8) head.u32(PF_R | PF_X);
      head.word(offset)
          .word(kLoadAddress + offset)
          .word(0)
          .word(size)
          .word(type == PT_LOAD ? kLoadedSize : size);
      if (word_ == 4) head.u32(PF_R | PF_X);
      head.word(alignment);
    }
    return head.bytes;
  }

  const ElfSpec& spec_;
  ElfWriter out_;
  uint64_t word_;
  std::string strings_{'\0'};
  std::vector<ElfSpec::Symbol> symbols_{1};
  std::vector<std::pair<uint64_t, uint64_t>> dynamic_;
  std::vector<std::array<uint64_t, 4>> segments_;  // type, offset, size and alignment
};

}  // namespace hostfit::test
