#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/element.h"
#include "formats/base/data_file.h"
#include "formats/io/byte_stream.h"

namespace cuboid::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// A NumPy element type, such as '<f8'.
struct Dtype {
  char kind = 'f';  // 'f', 'i', 'u' or 'b' for numbers; 'S' or 'U' for strings
  int64_t bytes = 8;
  bool big_endian = false;

  bool is_integer() const { return kind == 'i' || kind == 'u'; }
  bool is_string() const { return kind == 'S' || kind == 'U'; }
  ElementType element_type() const {
    return kind == 'f' && bytes <= 4 ? ElementType::kFloat32 : ElementType::kFloat64;
  }
  // As NumPy names a type of number: "int32".
  std::string Name() const;

  // Converts one number from `raw` for each of `values`. An integer that this would round is an
  // error of `file`.
  void Decode(const char* raw, std::span<double> values, const DataFile& file) const;
  void Decode(const char* raw, std::span<int64_t> values) const;
};

struct NpyHeader {
  Dtype dtype;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  int64_t count = 1;        // of elements; their size in bytes fits 63 bits too
  int64_t data_offset = 0;  // in bytes
};

// Reads up to the first element. Refuses by name a type that `Dtype` cannot describe.
NpyHeader ReadNpyHeader(ByteSource& bytes, const DataFile& file);

// All that precedes the elements of a row-major array of the type `descr`.
std::string EncodeNpyHeader(std::string_view descr, std::span<const int64_t> shape);

constexpr std::string_view DescrOf(ElementType type) {
  return type == ElementType::kFloat32 ? "<f4" : "<f8";
}

}  // namespace cuboid::formats
