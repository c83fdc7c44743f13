#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "core/base/check.h"

namespace cuboid::client {

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "cuboid-client-XXXXXX") {
    CUBOID_CHECK(mkdtemp(path_.data()) != nullptr);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name) const { return path_ + "/" + name; }
  auto CountFiles() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

  std::string Write(const std::string& name, const std::string& content) const {
    std::ofstream(Path(name)) << content;
    return Path(name);
  }
  std::string Read(const std::string& name) const {
    std::string content(std::filesystem::file_size(Path(name)), '\0');
    std::ifstream(Path(name)).read(content.data(), std::ssize(content));
    return content;
  }

 private:
  std::string path_;
};

}  // namespace cuboid::client
