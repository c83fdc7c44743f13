#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Typed access to a file's `WITH (...)` list. A getter returns nothing for an option that is not
// given, and throws for one whose value is of the wrong sort.
class Options {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit Options(const DataFile& file) : values_(&file.request->options) {}

  // Throws for a name that is no option of any format.
  void CheckSpelling() const;
  // Throws for an option other than `names` and `format`. `subject` is "a table", say.
  void AllowOnly(Names names, std::string_view subject) const { Allow(names, {}, subject); }
  // The same, but those that serve every matrix that is read are allowed too.
  void AllowForMatrix(Names names, std::string_view subject) const {
    Allow(names, {"row_labels", "col_labels", "type"}, subject);
  }

  const FileOptionValue* Find(std::string_view name) const;
  // Null unless the option is given, and as a string.
  const std::string* FindText(std::string_view name) const {
    return std::get_if<std::string>(Find(name));
  }
  bool HasAny(Names names) const;

  std::optional<std::string> Text(std::string_view name) const;
  // One of `choices`, whatever its case.
  std::optional<std::string> Choice(std::string_view name, Names choices) const;
  // A whole number from 0.
  std::optional<int64_t> Count(std::string_view name) const;
  std::optional<bool> Flag(std::string_view name) const;

  // "option `name` must be <expected>, not <its value>".
  Error Invalid(std::string_view name, std::string_view expected, std::string hint = {}) const;

 private:
  void Allow(Names names, Names more, std::string_view subject) const;

  const FileOptions* values_;
};

std::optional<ElementType> TypeOption(const DataFile& file);

}  // namespace cuboid::formats
