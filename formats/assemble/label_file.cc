#include "formats/assemble/label_file.h"

#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/id_table.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/base/words.h"
#include "formats/io/encoding.h"
#include "formats/io/text_reader.h"

namespace cuboid::formats {
namespace {

// As a CSV writer quotes a single column.
std::string Unquoted(std::string_view field) {
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') return std::string(field);
  std::string text;
  for (size_t n = 1; n + 1 < field.size(); n += field[n] == '"' && field[n + 1] == '"' ? 2 : 1) {
    text += field[n];
  }
  return text;
}

Labels ReadLabelFile(const DataFile& file) {
  IdTable ids(file);
  TextReader reader(file, 0, TextReader::Foreign::kWindows1252);
  for (TextChunk chunk; reader.Next(chunk);) {
    int64_t number = chunk.first_line();
    for (std::string_view rest = chunk.text(); !rest.empty(); ++number) {
      const std::string_view line = TakeLine(rest);
      if (Trimmed(line).empty()) continue;
      const std::string label = Unquoted(Trimmed(line.substr(0, line.find('\t'))));
      if (label.empty()) throw LineError(file, number, "the label is blank");
      if (!IsUtf8(label)) throw LabelNotUtf8(file, number, label);
      if (!ids.Insert(label)) {
        throw LineError(file, number, "an earlier line has the label " + Excerpt(label),
                        "labels must be unique");
      }
    }
  }
  if (reader.guessed_encoding()) WarnOfWindows1252(file);
  return ids.ToLabels();
}

DataFile FetchLabelFile(const std::string& path, const DataFile& whole, std::string hint) {
  std::vector<LocalFile> files;
  try {
    files = whole.request->fetch(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFile || !error.hint().empty()) throw;
    throw Error(ErrorCode::kFile, error.what(), std::move(hint));
  }
  if (files.size() > 1) {
    throw Error(ErrorCode::kFile, Format("{} stands for {} files, but labels come from one",
                                         Printable(path), files.size()));
  }
  return {files[0].name, files[0].path, whole.request};
}

}  // namespace

void LabelAxis(MatrixHeader& header, Axis axis, const DataFile& file, bool grow) {
  Labels labels = ReadLabelFile(file);
  int64_t& length = axis == Axis::kRows ? header.shape.rows : header.shape.cols;
  if (labels.size() < length || (labels.size() > length && !grow)) {
    throw FileError(file,
                    Format("it holds {}, but the matrix has {}", Counted(labels.size(), "label"),
                           Counted(length, axis == Axis::kRows ? "row" : "column")),
                    labels.size() - 1 == length ? "a file of labels has no header" : "");
  }
  length = labels.size();
  (axis == Axis::kRows ? header.row_labels : header.col_labels) = std::move(labels);
}

void ApplyLabelOptions(MatrixHeader& header, const OpenedMatrix& matrix, const DataFile& whole) {
  const Options options(whole);
  const auto rows = matrix.took_row_labels ? std::nullopt : options.Text("row_labels");
  const auto cols = options.Text("col_labels");
  if (rows) {
    const char* hint = "row_labels names a file of labels, or a column of a grid";
    LabelAxis(header, Axis::kRows, FetchLabelFile(*rows, whole, hint), matrix.open_ended);
  }
  if (cols) {
    const char* hint = "col_labels names a file of labels";
    LabelAxis(header, Axis::kColumns, FetchLabelFile(*cols, whole, hint), matrix.open_ended);
  }
  if ((rows || cols) && options.Flag("square") == true) {
    if (rows && cols && header.row_labels != header.col_labels) {
      throw FileError(whole, "a square matrix has one set of labels, but the two files differ");
    }
    header.shape.rows = header.shape.cols = rows ? header.shape.rows : header.shape.cols;
    header.row_labels = header.col_labels = rows ? header.row_labels : header.col_labels;
  }
}

}  // namespace cuboid::formats
