#pragma once

#include "core/data/label_reader.h"
#include "server/cluster/retry_runner.h"
#include "server/transfer/label_cache.h"

// Label sets on their way to and from the workers. What is written goes to as many workers as there
// are `copies`, or to all.
namespace cuboid {

// `cache` must outlive the reader. Nothing is fetched before that needs it.
LabelReader DownloadLabels(const LabelSetPtr& labels, LabelCache& cache,
                           const RetryRunner& retry_runner);

LabelSetPtr UploadLabels(const Labels& labels, int copies, const Attempt& attempt);

// The labels that `before` reads, and then `more`, which are of their type and not among them.
// Amortized, that writes each new label a number of times that is logarithmic in their number.
LabelSetPtr UploadAppended(LabelReader before, const Labels& more, int copies,
                           const RetryRunner& retry_runner);

}  // namespace cuboid
