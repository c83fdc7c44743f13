#include "core/exchange/file_list.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <stdexcept>
#include <system_error>

#include "core/base/string_format.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

void Add(std::string name, std::vector<std::string>& files) {
  RequireRoomForFile(files.size());
  files.push_back(std::move(name));
}

void AddFolder(const fs::path& folder, std::vector<std::string>& files) {
  const size_t before = files.size();
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (BelongsToTenX(entry.path().filename().string())) Add(entry.path(), files);
  }
  if (files.size() > before) return;
  for (fs::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
    const std::string name = entry->path().filename();
    if (IsPassedOver(name)) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() && NamesPart(name)) {
      Add(entry->path(), files);
    }
  }
  if (files.size() == before) throw std::runtime_error(kNoDataSet);
}

std::vector<std::string> Matches(const std::string& path) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  if (glob(GlobOf(path).c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    throw std::runtime_error("no file matches it");
  }
  const std::span names(found.gl_pathv, found.gl_pathc);
  return {names.begin(), names.end()};
}

}  // namespace

// Data archives put the sample's name in front, as in GSM123_matrix.mtx.gz.
TenXPart TenXPartOf(std::string_view name) {
  for (const std::string_view compression : {".gz", ".bz2", ".zst"}) {
    if (name.ends_with(compression)) name.remove_suffix(compression.size());
  }
  if (name.ends_with("matrix.mtx")) return TenXPart::kMatrix;
  if (name.ends_with("barcodes.tsv")) return TenXPart::kBarcodes;
  const bool features = name.ends_with("features.tsv") || name.ends_with("genes.tsv");
  return features ? TenXPart::kFeatures : TenXPart::kNone;
}

bool BelongsToTenX(std::string_view name) {
  return !name.starts_with('.') && TenXPartOf(name) != TenXPart::kNone;
}

bool IsPassedOver(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

bool NamesPart(std::string_view name) {
  return name.ends_with(".parquet") || name.starts_with("part-");
}

bool IsListedBefore(const std::string& path, const std::string& other) {
  return strverscmp(path.c_str(), other.c_str()) < 0;
}

std::string GlobOf(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

void RequireRoomForFile(size_t listed) {
  constexpr size_t kMostFiles = 100'000;
  if (listed == kMostFiles) {
    throw std::runtime_error(Format("it stands for more than {} files", kMostFiles));
  }
}

std::vector<std::string> ListFiles(const std::string& path) try {
  const bool is_pattern = path.find('*') != std::string::npos && !fs::exists(path);
  std::vector<std::string> files;
  for (const std::string& name : is_pattern ? Matches(path) : std::vector{path}) {
    if (fs::is_directory(name)) {
      AddFolder(name, files);
    } else {
      Add(name, files);
    }
  }
  std::ranges::sort(files, IsListedBefore);
  return files;
} catch (const fs::filesystem_error& error) {
  throw std::system_error(error.code());
}

}  // namespace cuboid
