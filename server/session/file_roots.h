#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/files.h"
#include "formats/s3/s3_path.h"

namespace cuboid {

// The folders beneath which a `server:` or an `s3://` path may read and write. Thread-safe.
class FileRoots {
 public:
  static constexpr std::string_view kAllOfS3 = "s3://*";

  // Throws if one is neither a folder nor a place on S3. A relative path counts from the first
  // folder.
  explicit FileRoots(const std::vector<std::filesystem::path>& roots);

  // Whether the path names no file of the client's.
  static bool Claims(const std::string& path);

  // Throws unless this s3:// path is beneath a root.
  void RequireOnS3(const std::string& path) const;

  // These take a server: path.
  std::vector<LocalFile> List(const std::string& path) const;
  // Has `write` make a file, which then takes the place of any at `path`.
  void Replace(const std::string& path,
               const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  // Where the path leads once `..` and links are followed. Throws unless that is beneath a root.
  std::filesystem::path Resolve(const std::string& path) const;

  std::vector<std::filesystem::path> roots_;
  std::vector<S3Path> s3_roots_;
  bool all_of_s3_ = false;
};

}  // namespace cuboid
