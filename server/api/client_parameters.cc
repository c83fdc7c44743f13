#include "server/api/client_parameters.h"

#include <cmath>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/narrowing.h"
#include "proto/table_values.h"
#include "server/api/client_matrix.h"

namespace cuboid {
namespace {

std::vector<Datum> FetchList(ClientStream& client, const std::string& parameter) {
  constexpr int64_t kLargestListBytes = int64_t{1} << 28;
  v1::Response response;
  response.mutable_read_matrix()->set_parameter(parameter);
  response.mutable_read_matrix()->set_part(v1::ReadMatrix::LIST);
  client.Write(response);
  std::vector<Datum> list;
  int64_t bytes = 0;
  for (v1::Request answer; !answer.has_file_end();) {
    client.ReadTransfer(answer, "fetch the list $" + parameter);
    for (const v1::Value& value : answer.values().values()) {
      list.push_back(DatumOf(value));
      bytes += static_cast<int64_t>(sizeof(Datum) + value.text().size());
    }
    if (bytes <= kLargestListBytes) continue;
    throw Error(
        ErrorCode::kLimit,
        Format("the list ${} takes more than {}", parameter, FormatBytes(kLargestListBytes)),
        "put it in a table or a file, and write IN (SELECT ...)");
  }
  return list;
}

ParameterValue ParameterOf(const std::string& name, const v1::Value& given, ClientStream& client) {
  ParameterValue parameter{.type = ColumnTypeOf(given.type())};
  if (given.has_matrix())
    parameter.open = [&] { return OpenClientMatrix(client, name, given.matrix()); };
  if (given.is_list()) {
    parameter.list = [&, fetched = std::optional<std::vector<Datum>>()]() mutable {
      if (!fetched) fetched = FetchList(client, name);
      return *fetched;
    };
  }
  if (given.has_number()) parameter.value = given.number();
  if (given.has_text()) parameter.value = given.text();
  if (given.has_integer()) {
    const auto number = static_cast<double>(given.integer());
    if (std::abs(number) >= kExactIntegers) parameter.long_integer = given.integer();
    parameter.value =
        parameter.long_integer ? Value(std::to_string(given.integer())) : Value(number);
  }
  return parameter;
}

}  // namespace

Parameters ParametersOf(const v1::Execute& execute, ClientStream& client) {
  Parameters parameters;
  for (const auto& [name, given] : execute.parameters())
    parameters[name] = ParameterOf(name, given, client);
  return parameters;
}

}  // namespace cuboid
