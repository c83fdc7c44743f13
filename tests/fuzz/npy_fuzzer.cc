// The input is the file. One of odd length is read twice over, as two parts.

#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = cuboid::fuzz;
  fuzz::PutInput(fuzz::BytesOf(data, size));
  fuzz::CheckMatrix({{"format", "npy"}}, 4096, size % 2 == 0 ? 1 : 2);
  return 0;
}
