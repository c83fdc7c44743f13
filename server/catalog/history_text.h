#pragma once

#include <string>
#include <string_view>

#include "proto/records.h"

// Times and retentions, as users write and read them.
namespace cuboid {

// "2027-01-02 10:00:00.123456Z".
std::string FormatCommitTime(Timestamp time);
// A date, perhaps with a time of day, and in UTC unless that has an offset. Throws if it is not.
Timestamp ParseCommitTime(std::string_view text);

// "10 versions" or "7 days".
std::string FormatRetention(const Retention& retention);
// Of a number of versions, or a length of time such as "7 days". Throws if it is neither.
Retention ParseRetention(std::string_view text);

}  // namespace cuboid
