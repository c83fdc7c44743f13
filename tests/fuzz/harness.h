#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "formats/files.h"

// What every fuzzer does with its input. A reader may refuse it with an `Error`. Any other
// exception, a message that is not fit for a terminal or a result that breaks its contract aborts.
namespace cuboid::fuzz {

inline std::string_view BytesOf(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// The file that every path stands for.
const std::filesystem::path& InputPath();
void PutInput(std::string_view bytes);

// Each reads the input, and returns a digest of all that it got, or nothing if it was refused.
std::optional<uint64_t> CheckMatrix(const FileOptions& options, int64_t chunk_bytes,
                                    int copies = 1);
std::optional<uint64_t> CheckTable(const FileOptions& options, int64_t chunk_bytes, int copies = 1);

// Whether the result may depend on where chunks end: line ends and the encoding are detected in
// one.
bool IsDetectedByChunk(std::string_view text);

}  // namespace cuboid::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
