#include "server/execution/settings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <ranges>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr int64_t kLargestBlockSize = 1 << 14;
constexpr double kLongestTimeoutSeconds = 1e9;

bool SetSwitch(bool& setting, const std::string& value) {
  setting = value == "on" || value == "true" || value == "1";
  return setting || value == "off" || value == "false" || value == "0";
}

std::string ShowSwitch(bool on) { return on ? "on" : "off"; }

bool SetSplit(Settings& settings, const std::string& value) {
  settings.planning.split.reset();
  if (value == "auto") return true;
  std::string digits = value;
  std::erase(digits, ' ');
  std::vector<int64_t> parts;
  for (const auto part : std::views::split(digits, ',')) {
    parts.push_back(ParseNumber<int64_t>({part.begin(), part.end()}).value_or(0));
  }
  if (parts.size() != 3 || std::ranges::min(parts) < 1) return false;
  settings.planning.split = {parts[0], parts[1], parts[2]};
  return true;
}

bool SetBlockSize(Settings& settings, const std::string& value) {
  const auto size = ParseNumber<uint32_t>(value);
  settings.planning.block_size = size;
  return value == "auto" || (size && std::has_single_bit(*size) && *size <= kLargestBlockSize);
}

bool SetDevice(Settings& settings, const std::string& value) {
  const auto* found = std::ranges::find(kDeviceChoiceNames, value);
  settings.planning.device = static_cast<DeviceChoice>(found - kDeviceChoiceNames.begin());
  return found != kDeviceChoiceNames.end();
}

bool SetMethod(Settings& settings, const std::string& value) {
  const auto* found = std::ranges::find(kMultiplyMethodNames, value);
  settings.planning.method = static_cast<MultiplyMethod>(found - kMultiplyMethodNames.begin());
  return found != kMultiplyMethodNames.end();
}

bool SetTimeout(Settings& settings, const std::string& value) {
  settings.timeout_seconds = ParseNumber<double>(value).value_or(-1);
  return settings.timeout_seconds >= 0 && settings.timeout_seconds <= kLongestTimeoutSeconds;
}

struct Definition {
  std::string_view name;
  std::string_view values;
  // False, with the settings in any state, if the value is none of those.
  bool (*set)(Settings&, const std::string&);
  std::string (*show)(const Settings&);
};

constexpr auto kDefinitions = std::to_array<Definition>({
    {"block_size", "'auto' or a power of two up to 16384", SetBlockSize,
     [](const Settings& s) -> std::string {
       return s.planning.block_size ? std::to_string(*s.planning.block_size) : "auto";
     }},
    {"cost_model", "'time' or 'distme'",
     [](Settings& s, const std::string& value) {
       return (s.planning.papers_cost_model = value == "distme") || value == "time";
     },
     [](const Settings& s) -> std::string {
       return s.planning.papers_cost_model ? "distme" : "time";
     }},
    {"cuboid", "'auto' or three positive whole numbers, 'P,Q,R'", SetSplit,
     [](const Settings& s) -> std::string {
       const auto& split = s.planning.split;
       return split ? Format("{},{},{}", split->p, split->q, split->r) : "auto";
     }},
    {"device", "'auto', 'cpu' or 'gpu'", SetDevice,
     [](const Settings& s) {
       return std::string(kDeviceChoiceNames[static_cast<size_t>(s.planning.device)]);
     }},
    {"flush_denormals", "on or off",
     [](Settings& s, const std::string& value) { return SetSwitch(s.flush_denormals, value); },
     [](const Settings& s) { return ShowSwitch(s.flush_denormals); }},
    {"multiply_method",
     "'auto', 'cuboid', 'bmm', 'cpmm', 'rmm', 'summa', 'ring', 'cannon', 'dns', 'torus2d' or "
     "'torus3d'",
     SetMethod, [](const Settings& s) { return std::string(NameOf(s.planning.method)); }},
    {"optimizer", "on or off",
     [](Settings& s, const std::string& value) { return SetSwitch(s.planning.optimize, value); },
     [](const Settings& s) { return ShowSwitch(s.planning.optimize); }},
    {"strassen", "on or off",
     [](Settings& s, const std::string& value) { return SetSwitch(s.planning.strassen, value); },
     [](const Settings& s) { return ShowSwitch(s.planning.strassen); }},
    {"timeout", "a number of seconds, or 0 for none", SetTimeout,
     [](const Settings& s) { return FormatNumber(s.timeout_seconds); }},
});

}  // namespace

void Settings::Set(const std::string& name, const std::string& value) {
  const auto* definition = std::ranges::find(kDefinitions, Lowercase(name), &Definition::name);
  if (definition == kDefinitions.end()) {
    std::vector<std::string> names;
    names.reserve(kDefinitions.size());
    for (const Definition& known : kDefinitions) names.emplace_back(known.name);
    const std::string suggestion = SuggestSpelling(name, names);
    throw Error(ErrorCode::kName, "there is no setting named " + name,
                suggestion.empty() ? "SHOW SETTINGS lists them" : suggestion);
  }
  Settings changed = *this;
  if (!definition->set(changed, Lowercase(value))) {
    throw Error(ErrorCode::kArgument, Format("{} must be {}, not {}", definition->name,
                                             definition->values, Quoted(value)));
  }
  *this = changed;
}

std::vector<std::pair<std::string, std::string>> Settings::List() const {
  std::vector<std::pair<std::string, std::string>> all;
  all.reserve(kDefinitions.size());
  for (const Definition& definition : kDefinitions) {
    all.emplace_back(definition.name, definition.show(*this));
  }
  return all;
}

}  // namespace cuboid
