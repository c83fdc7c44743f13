#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "client/cpp/connection.h"
#include "client/cpp/results.h"
#include "cuboid/v1/cuboid.pb.h"
#include "proto/packed_cells.h"
#include "proto/table_values.h"

// Between the protocol's messages and the client's own types. Only for connection.cc.
namespace cuboid::client {

template <typename T>
std::span<const T> AsSpan(const google::protobuf::RepeatedField<T>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

inline v1::Request ExecuteRequest(std::string_view text, bool more, const ExecuteOptions& options) {
  v1::Request request;
  v1::Execute& execute = *request.mutable_execute();
  execute.set_text(text);
  execute.set_more(more);
  execute.set_source_name(options.source_name);
  execute.set_corner_size(options.corner_size);
  execute.set_packed(true);
  execute.set_progress(options.on_progress != nullptr);
  for (const auto& [name, matrix] : options.matrices)
    *(*execute.mutable_parameters())[name].mutable_matrix() = ToProto(matrix->header());
  for (const auto& [name, value] : options.parameters)
    Encode(value, (*execute.mutable_parameters())[name]);
  for (const auto& [name, list] : options.lists)
    (*execute.mutable_parameters())[name].set_is_list(true);
  return request;
}

inline v1::Request FileEndRequest(std::string_view failure) {
  v1::Request request;
  request.mutable_file_end()->set_failure(failure);
  return request;
}

inline Table Decode(const v1::Table& message) {
  Table table{.columns = {message.columns().begin(), message.columns().end()},
              .is_end = !message.more(),
              .skipped_rows = message.skipped_rows()};
  for (const v1::Table::Row& row : message.rows()) {
    if (row.values_size() != message.columns_size())
      throw ConnectionError("it sent a ragged table");
    std::ranges::transform(row.values(), table.rows.emplace_back(row.values_size()).begin(),
                           DatumOf);
  }
  for (const int wire_type : message.types()) {
    if (const auto type = ColumnTypeOf(wire_type)) table.types.push_back(*type);
  }
  if (table.types.size() != table.columns.size()) table.types.clear();
  return table;
}

inline MatrixHeader Decode(const v1::MatrixStart& message) {
  MatrixHeader header{
      .shape = {message.rows(), message.cols()},
      .type = message.element_type() == v1::FLOAT32 ? ElementType::kFloat32 : ElementType::kFloat64,
      .kind = message.sparse() ? Kind::kSparse : Kind::kDense,
      .stored_cells = message.stored_cells()};
  if (message.has_row_labels()) header.row_labels.emplace();
  if (message.has_col_labels()) header.col_labels.emplace();
  return header;
}

inline std::vector<Label> Decode(const v1::Labels& message) {
  std::vector<Label> labels(message.integers().begin(), message.integers().end());
  labels.insert(labels.end(), message.strings().begin(), message.strings().end());
  return labels;
}

inline Progress Decode(const v1::Progress& message) {
  return {message.seconds(),
          message.iteration(),
          message.iterations(),
          message.procedure(),
          message.fraction(),
          message.has_seconds_left() ? std::optional(message.seconds_left()) : std::nullopt,
          message.may_end_early()};
}

inline std::vector<Cell> Decode(const v1::SparseCells& message) {
  if (message.rows_size() != message.values_size() || message.cols_size() != message.values_size())
    throw ConnectionError("it sent cells whose lists do not fit together");
  std::vector<Cell> cells(message.values_size());
  for (int n = 0; n < message.values_size(); ++n)
    cells[n] = {message.rows(n), message.cols(n), message.values(n)};
  return cells;
}

inline Words Decode(const v1::Inspection& message) {
  const auto list = [](const auto& field) { return std::vector(field.begin(), field.end()); };
  return {list(message.keywords()), list(message.functions()), list(message.procedures()),
          list(message.names()), list(message.settings())};
}

inline Outcome Decode(const v1::Done& message) {
  Outcome outcome{.unfinished = message.unfinished(), .in_transaction = message.in_transaction()};
  if (!message.has_error()) return outcome;
  const v1::Error& error = message.error();
  outcome.error = {static_cast<ErrorCode>(error.code()), error.message(), error.hint()};
  if (error.has_location()) {
    const v1::Error::Location& at = error.location();
    outcome.error->location = {at.source_name(), at.line(), at.column(), at.excerpt(), at.caret()};
  }
  return outcome;
}

}  // namespace cuboid::client
