// The input is a byte that chooses options, and then the file.

#include "core/base/check.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = cuboid::fuzz;
  if (size == 0) return 0;
  const std::string_view text = fuzz::BytesOf(data + 1, size - 1);
  cuboid::FileOptions options = {{"format", "mtx"}};
  if ((data[0] & 1) != 0) options["duplicates"] = (data[0] & 2) != 0 ? "error" : "mean";
  if ((data[0] & 4) != 0) options["type"] = "float32";
  fuzz::PutInput(text);
  const auto whole = fuzz::CheckMatrix(options, 4096);
  if (!fuzz::IsDetectedByChunk(text))
    CUBOID_CHECK(fuzz::CheckMatrix(options, 8 + data[0] / 8) == whole);
  return 0;
}
