#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/files.h"

namespace cuboid {

// The folders beneath which a `server:` path may read and write. Thread-safe.
class FileRoots {
 public:
  // Throws if one is not a folder. A relative path counts from the first.
  explicit FileRoots(const std::vector<std::filesystem::path>& folders);

  // Whether the path names no file of the client's.
  static bool Claims(const std::string& path);

  std::vector<LocalFile> List(const std::string& path) const;
  // Has `write` make a file, which then takes the place of any at `path`.
  void Replace(const std::string& path,
               const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  // Where the path leads once `..` and links are followed. Throws unless that is beneath a root.
  std::filesystem::path Resolve(const std::string& path) const;

  std::vector<std::filesystem::path> roots_;
};

}  // namespace cuboid
