#pragma once

#include "core/exchange/import.h"

namespace cuboid {

namespace internal {
class ImportReport;
class ImportStep;
}  // namespace internal

internal::ImportStep ToProto(const ImportStep& step);
internal::ImportReport ToProto(const ImportReport& report);

// These throw an `Error` if the message is incomplete.
ImportStep FromProto(const internal::ImportStep& step);
ImportReport FromProto(const internal::ImportReport& report);

}  // namespace cuboid
