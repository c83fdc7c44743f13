#include "formats/arrow/notes.h"

#include <nlohmann/json.hpp>

#include <stdexcept>
#include <vector>

namespace cuboid::formats {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr std::array<const char*, 2> kAxisKeys = {"row_labels", "col_labels"};

Json NamesOf(std::span<const ParquetColumn> columns) {
  Json names = Json::array();
  for (const ParquetColumn& column : columns) names.push_back(column.name);
  return names;
}

// Discarded if it is no JSON, or nested deeper than either note is.
Json Parse(const std::string& text) {
  constexpr int kDeepest = 8;
  const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= kDeepest; };
  return Json::parse(text, shallow, /*allow_exceptions=*/false);
}

Json EncodeAxis(const MatrixNote::Axis& axis) {
  if (!axis.labelled) return nullptr;
  Json json = {{"type", axis.strings ? "string" : "integer"}};
  if (axis.labels)
    json["values"] = axis.strings ? Json(axis.labels->strings()) : Json(axis.labels->integers());
  return json;
}

MatrixNote::Axis DecodeAxis(const Json& json) {
  if (json.is_null()) return {};
  MatrixNote::Axis axis{.labelled = true, .strings = json.at("type") == "string"};
  if (const auto values = json.find("values"); values != json.end()) {
    axis.labels = axis.strings ? Labels(values->get<std::vector<std::string>>())
                               : Labels(values->get<std::vector<int64_t>>());
  }
  return axis;
}

int64_t DecodeLength(const Json& json) {
  if (json.is_number_unsigned() && json <= kMaxAxisLength) return json;
  throw std::runtime_error("Cuboid's note in the footer states no possible shape");
}

}  // namespace

std::string EncodeNote(const MatrixNote& note, std::span<const ParquetColumn> columns,
                       int64_t rows) {
  Json json = {{"version", kVersion},
               {"table", {{"columns", NamesOf(columns)}, {"rows", rows}}},
               {"shape", {note.shape.rows, note.shape.cols}},
               {"kind", note.kind == Kind::kSparse ? "sparse" : "dense"},
               {"type", note.type == ElementType::kFloat32 ? "float32" : "float64"}};
  for (const int axis : {0, 1}) json[kAxisKeys[axis]] = EncodeAxis(note.axes[axis]);
  return json.dump();
}

std::optional<MatrixNote> DecodeNote(const std::string& json,
                                     std::span<const ParquetColumn> columns, int64_t rows) try {
  const Json note = Parse(json);
  if (note.at("version") != kVersion) throw std::runtime_error("a newer Cuboid wrote it");
  if (note.at("table").at("columns") != NamesOf(columns) || note.at("table").at("rows") != rows) {
    return std::nullopt;
  }
  return MatrixNote{{DecodeLength(note.at("shape").at(0)), DecodeLength(note.at("shape").at(1))},
                    note.at("kind") == "sparse" ? Kind::kSparse : Kind::kDense,
                    note.at("type") == "float32" ? ElementType::kFloat32 : ElementType::kFloat64,
                    {DecodeAxis(note.at(kAxisKeys[0])), DecodeAxis(note.at(kAxisKeys[1]))}};
} catch (const Json::exception&) {
  throw std::runtime_error("Cuboid's note in the footer is damaged");
}

std::string EncodePandasIndex(const ParquetColumn& index) {
  const bool text = index.type == ParquetColumn::Type::kText;
  const Json column = {{"name", index.name},
                       {"field_name", index.name},
                       {"pandas_type", text ? "unicode" : "int64"},
                       {"numpy_type", text ? "object" : "int64"},
                       {"metadata", nullptr}};
  return Json{{"index_columns", Json::array({index.name})},
              {"column_indexes", Json::array()},
              {"columns", Json::array({column})}}
      .dump();
}

std::optional<std::string> DecodePandasIndex(const std::string& json) {
  const Json note = Parse(json);
  const auto names = note.find("index_columns");
  if (names == note.end() || !names->is_array() || names->size() != 1 ||
      !names->front().is_string()) {
    return std::nullopt;
  }
  return names->front().get<std::string>();
}

}  // namespace cuboid::formats
