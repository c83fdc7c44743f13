#pragma once

#include <string_view>

#include "core/base/cancellation.h"

// How requests reach S3, where Arrow's options cannot say it: through the proxy that the
// environment names, and with patience for a service that is completing an upload.
namespace cuboid::formats {

// Must come before Arrow initializes S3.
void InstallS3Transport();

// How the SDK's message starts if the wait for a completion was given up.
inline constexpr std::string_view kCompletionAbandoned = "curlCode: 42";

// While one exists, this thread gives up waiting for a completion once `cancellation` throws.
class CancellableCompletion {
 public:
  explicit CancellableCompletion(const CancellationPoint& cancellation);
  CancellableCompletion(const CancellableCompletion&) = delete;
  CancellableCompletion& operator=(const CancellableCompletion&) = delete;
  ~CancellableCompletion();
};

}  // namespace cuboid::formats
