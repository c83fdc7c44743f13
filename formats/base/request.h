#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/triplet_schema.h"
#include "core/exchange/file_options.h"

namespace cuboid {

// A regular file that this process can read, and must not change or write beside.
struct LocalFile {
  std::string name;  // as the user would write it: for its extension, and for messages
  std::filesystem::path path;
};

// What bounds the memory and the disk that a file can take. docs/files.md states the defaults.
struct FileLimits {
  int64_t line_bytes = int64_t{1} << 26;
  int64_t line_fields = int64_t{1} << 22;
  int64_t axis_labels = int64_t{1} << 30;
  // A compressed file may unpack to this, and 2,000 times its own size more.
  int64_t unpacked_bytes = int64_t{1} << 34;

  int64_t chunk_bytes = int64_t{1} << 19;   // of text that a thread parses at once
  int64_t sorted_cells = int64_t{1} << 18;  // that a thread sorts at once
  int64_t merged_runs = 2048;               // at once, and at least 2; more take further passes
};

struct FileRequest {
  std::string name;  // the statement's path
  FileOptions options;
  std::filesystem::path scratch_folder;
  int threads = 1;
  // The files that a path stands for, as core/exchange/file_list.h says: at least one. It serves
  // the statement's path and the label files that its options name.
  std::function<std::vector<LocalFile>(const std::string&)> fetch;
  // Receives lines for the user: what was read, and warnings, which start with "warning: ".
  // Like `fetch`, it is only called on the caller's thread.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
  CancellationPoint cancellation = [] {};
  FileLimits limits;
  // Of the matrix that the cells will join. A header of triplets is matched with its names.
  TripletSchema expected;
  // A table is written in order to be read back as it is. So text has 3.0 for a whole float64, and
  // a warning names each column whose type it does not show.
  bool keeps_types = false;
};

}  // namespace cuboid
