// Fetched files by their hash, under $XDG_CACHE_HOME/hostfit.
#pragma once

#include "base/bytes.h"
#include "fetch/program.h"
#include "packaging/locked_package.h"

namespace hostfit {

std::string cache_folder();
// For work that is in progress.
std::string scratch_parent();
// Holds a folder for each hash, with the file in it under its own name.
std::string cached_files_folder();

// Waits while another run or thread is fetching into that folder of the cache.
class FetchTurn {
 public:
  FetchTurn(const std::string& folder, const Session& session);
  FetchTurn(const FetchTurn&) = delete;
  ~FetchTurn();

 private:
  int descriptor_;
};

// From a scratch folder, in one step. These throw Error.
void move_into_cache(const std::string& path, const std::string& cached);
// So that a later run has only to map it.
void keep_decompressed(const Bytes& bytes, const std::string& cached, const Session& session);

// Moves a file out of a scratch folder, once it has its hashes, and gives its path in the cache.
std::string add_to_cache(const std::string& path, const LockedFile& file);

// Puts each of `missing`, which are indexes into the files wanted, into the folder under its own name.
// `show_progress` is for run_program.
using Download = std::function<void(const std::vector<size_t>& missing, const ScratchFolder& into,
                                    const std::function<void()>& show_progress)>;
// Gives their paths on this machine, with every hash checked: at a file's own path, in the cache, or in a
// --find-links folder. Only what is in none of those is downloaded. Throws Error.
Strings fetch_files(const std::vector<LockedFile>& wanted, const Fetcher& fetcher, const Download& download);

}  // namespace hostfit
