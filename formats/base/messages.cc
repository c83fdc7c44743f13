#include "formats/base/messages.h"

#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::formats {

Error FileError(const DataFile& file, std::string_view cause, std::string hint) {
  return {ErrorCode::kFile, Format("{}: {}", Printable(file.name), cause), std::move(hint)};
}

Error LineError(const DataFile& file, int64_t line, std::string_view cause, std::string hint) {
  return {ErrorCode::kFile, Format("{}, {} {}: {}", Printable(file.name), file.unit, line, cause),
          std::move(hint)};
}

Error LabelNotUtf8(const DataFile& file, int64_t line, std::string_view label) {
  return LineError(file, line, Format("the label {} is not valid UTF-8", Excerpt(label)),
                   "name the file's encoding, as in WITH (encoding = 'cp1252')");
}

Error LimitError(const Error& error) { return {ErrorCode::kLimit, error.what(), error.hint()}; }

void Warn(const DataFile& file, std::string_view text) {
  file.request->notify(Format("warning: {}: {}", Printable(file.name), text));
}

void WarnOfWindows1252(const DataFile& file) {
  Warn(file,
       "the text is not UTF-8, and is read as Windows-1252; the option encoding names another");
}

void WarnOfDroppedLabels(const DataFile& file, const MatrixHeader& matrix,
                         std::string_view format) {
  if (!matrix.row_labels && !matrix.col_labels) return;
  Warn(file, Format("the labels are dropped: {} has no place for them, but .parquet has", format));
}

void WarnOfDroppedType(const DataFile& file, const MatrixHeader& matrix) {
  if (matrix.type != ElementType::kFloat32) return;
  Warn(file, "the element type is dropped; read the file WITH (type = 'float32') to restore it");
}

std::string Described(const MatrixHeader& header) {
  const bool sparse = header.kind == Kind::kSparse;
  std::string text =
      Format("{} {} {}, {}", FormatShape(header.shape), NameOf(header.kind), NameOf(header.type),
             sparse ? Counted(header.stored_cells, "stored cell")
                    : Counted(header.shape.rows * header.shape.cols, "cell"));
  const auto add_labels = [&](const std::optional<Labels>& labels, std::string_view axis) {
    if (!labels) return;
    text += Format(", {} {} labels", labels->are_strings() ? "string" : "integer", axis);
  };
  add_labels(header.row_labels, "row");
  add_labels(header.col_labels, "column");
  return text;
}

void ReportRead(DataFiles files, std::string_view what, std::string_view how) {
  const DataFile whole = WholeOf(files);
  whole.request->notify(Format("read {}: {} ({}{})", Printable(whole.name), what,
                               files.size() > 1 ? Format("{} files; ", files.size()) : "", how));
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return Quoted(Printable(Abridged(text, kLongest)));
}

}  // namespace cuboid::formats
