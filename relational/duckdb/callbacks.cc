#include "relational/duckdb/callbacks.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "relational/duckdb/handle.h"
#include "relational/duckdb/vectors.h"

namespace cuboid::duck {
namespace {

// What DuckDB keeps of an input: when it binds it, for each scan, and for each thread of that.
struct BoundInput {
  Run& run;
  const SqlProgram::Input& input;
};
struct InputScan {
  std::vector<Column::Type> types;
  Relation::Parts parts;
};
struct InputCursor {
  Relation::Part part;
  const Batch* batch = nullptr;
  int64_t next_row = 0;

  // False at the end of the scan.
  bool FindRows(const InputScan& scan, const Run& run) {
    while (batch == nullptr || next_row == batch->rows) {
      run.CheckCancelled();
      if (batch == nullptr) part = scan.parts();
      if (!part) return false;
      batch = part();
      next_row = 0;
    }
    return true;
  }
};

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

Column::Type TypeOf(const Relation& relation, size_t column) {
  return column < relation.columns().size() ? relation.columns()[column].type
                                            : Column::Type::kInteger;
}

void BindInput(duckdb_bind_info info) {
  const Value argument(duckdb_bind_get_parameter(info, 0));
  const int64_t handle = duckdb_get_int64(argument.get());
  Run& run = static_cast<Runs*>(duckdb_bind_get_extra_info(info))->Of(handle);
  const SqlProgram::Input& input = run.program().inputs[handle % SqlProgram::kHandles];
  for (size_t n = 0; n <= input.relation->columns().size(); ++n) {
    const LogicalType type(duckdb_create_logical_type(DuckTypeOf(TypeOf(*input.relation, n))));
    duckdb_bind_add_result_column(info, ("c" + std::to_string(n)).c_str(), type.get());
  }
  duckdb_bind_set_cardinality(info, input.relation->rows(), /*is_exact=*/true);
  duckdb_bind_set_bind_data(info, new BoundInput{run, input}, Delete<BoundInput>);
}

void StartScan(duckdb_init_info info) {
  const auto& [run, input] = *static_cast<BoundInput*>(duckdb_init_get_bind_data(info));
  try {
    const Relation& relation = *input.relation;
    auto scan = std::make_unique<InputScan>();
    std::vector<size_t> wanted;
    for (idx_t n = 0; n < duckdb_init_get_column_count(info); ++n) {
      wanted.push_back(std::min(duckdb_init_get_column_index(info, n), relation.columns().size()));
      scan->types.push_back(TypeOf(relation, wanted.back()));
    }
    scan->parts = relation.Read(std::move(wanted), input.in_order);
    constexpr int64_t kRowsPerThread = 1 << 16;
    duckdb_init_set_max_threads(info, input.in_order ? 1 : 1 + relation.rows() / kRowsPerThread);
    duckdb_init_set_init_data(info, scan.release(), Delete<InputScan>);
  } catch (...) {
    duckdb_init_set_error(info, run.Defer().c_str());
  }
}

void StartCursor(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new InputCursor, Delete<InputCursor>);
}

void ReadInput(duckdb_function_info info, duckdb_data_chunk chunk) {
  Run& run = static_cast<BoundInput*>(duckdb_function_get_bind_data(info))->run;
  const auto& scan = *static_cast<InputScan*>(duckdb_function_get_init_data(info));
  auto& cursor = *static_cast<InputCursor*>(duckdb_function_get_local_init_data(info));
  try {
    if (!cursor.FindRows(scan, run)) return;
    const auto most = static_cast<int64_t>(duckdb_vector_size());
    const Range rows{cursor.next_row, std::min(cursor.next_row + most, cursor.batch->rows)};
    for (size_t n = 0; n < scan.types.size(); ++n) {
      WriteVector(cursor.batch->columns[n], rows, scan.types[n],
                  duckdb_data_chunk_get_vector(chunk, n));
    }
    duckdb_data_chunk_set_size(chunk, rows.size());
    cursor.next_row = rows.end;
  } catch (...) {
    duckdb_function_set_error(info, run.Defer().c_str());
  }
}

// Of the calling thread's last kernel, and emptied for the next.
void Recycle(ColumnVector& column) {
  column.numbers.clear();
  column.integers.clear();
  column.texts.clear();
  column.present.clear();
  column.text_owner = nullptr;
}

void CallKernel(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
  thread_local Batch arguments;
  thread_local ColumnVector result;
  arguments.rows = static_cast<int64_t>(duckdb_data_chunk_get_size(chunk));
  if (arguments.rows == 0) return;
  const int64_t handle =
      *static_cast<int64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0)));
  Run& run = static_cast<Runs*>(duckdb_scalar_function_get_extra_info(info))->Of(handle);
  try {
    run.CheckCancelled();
    const auto& [parameters, type, kernel] = run.program().functions[handle % SqlProgram::kHandles];
    arguments.columns.resize(parameters.size());
    for (size_t n = 0; n < parameters.size(); ++n) {
      Recycle(arguments.columns[n]);
      ReadVector(duckdb_data_chunk_get_vector(chunk, n + 1), arguments.rows, parameters[n],
                 arguments.columns[n]);
    }
    kernel(arguments, result);
    WriteVector(result, {0, arguments.rows}, type, output);
  } catch (...) {
    duckdb_scalar_function_set_error(info, run.Defer().c_str());
  }
  Recycle(result);
}

void RequireRegistered(duckdb_state state) {
  if (state != DuckDBSuccess) throw Error(ErrorCode::kInternal, "DuckDB refuses our functions");
}

}  // namespace

void RegisterCallbacks(duckdb_connection connection, Runs& runs) {
  using enum Column::Type;
  const LogicalType handle(duckdb_create_logical_type(DUCKDB_TYPE_BIGINT));
  const TableFunction input(duckdb_create_table_function());
  duckdb_table_function_set_name(input.get(), "input");
  duckdb_table_function_add_parameter(input.get(), handle.get());
  duckdb_table_function_set_extra_info(input.get(), &runs, nullptr);
  duckdb_table_function_set_bind(input.get(), BindInput);
  duckdb_table_function_set_init(input.get(), StartScan);
  duckdb_table_function_set_local_init(input.get(), StartCursor);
  duckdb_table_function_set_function(input.get(), ReadInput);
  duckdb_table_function_supports_projection_pushdown(input.get(), true);
  RequireRegistered(duckdb_register_table_function(connection, input.get()));

  const LogicalType any(duckdb_create_logical_type(DUCKDB_TYPE_ANY));
  for (const Column::Type type : {kNumber, kInteger, kText, kBoolean, kDate, kTimestamp}) {
    const LogicalType result(duckdb_create_logical_type(DuckTypeOf(type)));
    const ScalarFunction kernel(duckdb_create_scalar_function());
    duckdb_scalar_function_set_name(kernel.get(),
                                    ("kernel_" + std::string(SqlTypeOf(type))).c_str());
    duckdb_scalar_function_add_parameter(kernel.get(), handle.get());
    duckdb_scalar_function_set_varargs(kernel.get(), any.get());
    duckdb_scalar_function_set_return_type(kernel.get(), result.get());
    duckdb_scalar_function_set_special_handling(kernel.get());
    duckdb_scalar_function_set_extra_info(kernel.get(), &runs, nullptr);
    duckdb_scalar_function_set_function(kernel.get(), CallKernel);
    RequireRegistered(duckdb_register_scalar_function(connection, kernel.get()));
  }
}

}  // namespace cuboid::duck
