#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/geometry.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// What the lines above a Matrix Market file's entries say.
struct Banner {
  enum class Field : uint8_t { kReal, kInteger, kPattern };
  enum class Symmetry : uint8_t { kGeneral, kSymmetric, kSkew };

  bool vector = false;
  bool coordinate = false;
  Field field = Field::kReal;
  Symmetry symmetry = Symmetry::kGeneral;
  Shape shape;
  int64_t entries = 0;
  int64_t size_line = 0;
  std::string described;  // "Matrix Market array real general"
};

// Whether text that starts like this has a Matrix Market banner.
bool HasMatrixMarketBanner(std::string_view start);
Banner ReadBanner(const DataFile& file);

// One line of a Matrix Market file, taken word by word. Its errors name the line.
class WordLine {
 public:
  WordLine(const DataFile& file, std::string_view text, int64_t number)
      : file_(&file), rest_(text), number_(number) {}

  int64_t number() const { return number_; }
  bool IsBlankOrComment() const;
  std::string_view Take(std::string_view what);
  // Throws if more than a comment is left.
  void End() const;
  [[noreturn]] void Fail(std::string_view cause) const;

 private:
  const DataFile* file_;
  std::string_view rest_;
  int64_t number_;
};

}  // namespace cuboid::formats
