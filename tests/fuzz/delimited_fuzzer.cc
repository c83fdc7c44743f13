// The input is three bytes that choose options, and then the file. It may be read as a table, as
// several files, and as a file of labels.

#include <array>

#include "core/base/check.h"
#include "tests/fuzz/harness.h"

namespace cuboid::fuzz {
namespace {

FileOptions OptionsOf(uint8_t layout, uint8_t dialect) {
  static const std::array<FileOptions, 14> layouts = {{
      {},
      {{"layout", "grid"}},
      {{"layout", "triplets"}},
      {{"duplicates", "sum"}},
      {{"square", 1.0}, {"duplicates", "last"}},
      {{"index_base", 0.0}, {"duplicates", "mean"}},
      {{"index_base", 1.0}, {"shape", "9x9"}},
      {{"row", "a"}, {"col", "b"}, {"value", {}}},
      {{"columns", "b, a"}},
      {{"row_labels", "a"}},
      {{"row_labels", 1.0}, {"col_labels", "input"}},
      {{"index_base", 0.0}, {"square", 1.0}, {"row_labels", "input"}},
      {{"types", "a integer, b timestamp"}},
      {{"types", "a float64, b boolean"}},
  }};
  static const std::array<FileOptions, 10> dialects = {{
      {},
      {{"header", 1.0}},
      {{"header", 0.0}},
      {{"skip", 2.0}},
      {{"decimal", ","}},
      {{"delimiter", " "}},
      {{"delimiter", "::"}},
      {{"delimiter", " | "}},
      {{"encoding", "latin1"}},
      {{"encoding", "utf-8"}},
  }};
  FileOptions options = layouts[layout % layouts.size()];
  options.merge(FileOptions(dialects[dialect % dialects.size()]));
  options["format"] = "csv";
  return options;
}

}  // namespace
}  // namespace cuboid::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = cuboid::fuzz;
  if (size < 3) return 0;
  const std::string_view text = fuzz::BytesOf(data + 3, size - 3);
  const cuboid::FileOptions options = fuzz::OptionsOf(data[0], data[1]);
  const auto check = (data[2] & 3) == 3 ? fuzz::CheckTable : fuzz::CheckMatrix;
  const int copies = (data[2] & 3) == 2 ? 2 : 1;
  fuzz::PutInput(text);
  const auto whole = check(options, 4096, copies);
  if (!fuzz::IsDetectedByChunk(text))
    CUBOID_CHECK(check(options, 4 + data[2] / 4, copies) == whole);
  return 0;
}
