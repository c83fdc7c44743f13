#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <variant>

#include "core/exchange/import.h"
#include "formats/base/request.h"

// A worker's side of formats/data_set.h. The request needs no `fetch`.
namespace cuboid {

using BytesSink = std::function<void(std::span<const std::byte>)>;

// Hands the share's chunks to `keep`.
SplitSurvey ReadChunksOf(const InputSplit& share, const FileRequest& request,
                         const BytesSink& keep);

// The band as a matrix of its own; or its first cell that is stated twice, if that is an error.
// `fetch` must hand each of its shuffle chunks to its argument. The request must outlive the
// result.
std::variant<std::unique_ptr<MatrixSource>, RepeatedCell> JoinShuffleChunksOf(
    const GatherBand& band, const FileRequest& request,
    const std::function<void(const BytesSink&)>& fetch);

}  // namespace cuboid
