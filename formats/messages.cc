#include "formats/messages.h"

#include <utility>

#include "core/format.h"
#include "core/text.h"

namespace cuboid::formats {

Error FileError(const MatrixFile& file, std::string_view cause, std::string hint) {
  return {ErrorCode::kFile, Format("{}: {}", Printable(file.name), cause), std::move(hint)};
}

Error LineError(const MatrixFile& file, int64_t line, std::string_view cause, std::string hint) {
  return {ErrorCode::kFile, Format("{}, line {}: {}", Printable(file.name), line, cause),
          std::move(hint)};
}

void Warn(const MatrixFile& file, std::string_view text) {
  if (file.notify) file.notify(Format("warning: {}: {}", Printable(file.name), text));
}

void WarnOfDroppedLabels(const MatrixFile& file, const MatrixHeader& matrix,
                         std::string_view format) {
  if (!matrix.row_labels && !matrix.col_labels) return;
  Warn(file, Format("the labels are dropped: {} has no place for them, but .csv has", format));
}

void WarnOfDroppedType(const MatrixFile& file, const MatrixHeader& matrix) {
  if (matrix.type != ElementType::kFloat32) return;
  Warn(file, "the element type is dropped; read the file WITH (type = 'float32') to restore it");
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return Quoted(Printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : ""));
}

}  // namespace cuboid::formats
