#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/data/matrix_source.h"
#include "core/data/table.h"
#include "formats/base/request.h"

namespace cuboid::formats {

// One file that a request reads or writes. The request must outlive it.
struct DataFile {
  std::string name;  // as the user would write it: for its extension, and for messages
  std::filesystem::path path;
  const FileRequest* request = nullptr;
  std::string_view unit = "line";  // what an error counts, to say where it is

  const FileLimits& limits() const { return request->limits; }
};

// Files that are read as one, in order. There is at least one.
using DataFiles = std::span<const DataFile>;

// What a message about all of them names.
inline DataFile WholeOf(const FileRequest& request) { return {request.name, {}, &request}; }
inline DataFile WholeOf(DataFiles files) {
  return files.size() == 1 ? files[0] : WholeOf(*files[0].request);
}

}  // namespace cuboid::formats
