#pragma once

#include <duckdb.h>

namespace cuboid::duck {

// Owns one of the C API's objects.
template <typename T, void (*destroy)(T*)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T raw) : raw_(raw) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { destroy(&raw_); }

  T get() const { return raw_; }
  // For the function that makes it, or that takes it by address.
  T* address() { return &raw_; }

 private:
  T raw_{};
};

using Chunk = Handle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Config = Handle<duckdb_config, duckdb_destroy_config>;
using Connection = Handle<duckdb_connection, duckdb_disconnect>;
using Instance = Handle<duckdb_database, duckdb_close>;
using LogicalType = Handle<duckdb_logical_type, duckdb_destroy_logical_type>;
using Pending = Handle<duckdb_pending_result, duckdb_destroy_pending>;
using Prepared = Handle<duckdb_prepared_statement, duckdb_destroy_prepare>;
using Result = Handle<duckdb_result, duckdb_destroy_result>;
using ScalarFunction = Handle<duckdb_scalar_function, duckdb_destroy_scalar_function>;
using TableFunction = Handle<duckdb_table_function, duckdb_destroy_table_function>;
using Value = Handle<duckdb_value, duckdb_destroy_value>;

}  // namespace cuboid::duck
