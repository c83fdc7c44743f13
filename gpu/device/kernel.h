#pragma once

#include <variant>

#include "gpu/device/cell_kernels.h"
#include "gpu/device/product_kernels.h"
#include "gpu/device/qr_kernels.h"
#include "gpu/device/reduce_kernels.h"
#include "gpu/device/row_system_kernels.h"
#include "gpu/device/sparse_kernels.h"
#include "gpu/device/top_kernels.h"

namespace cuboid::gpu {

// A kernel is its arguments and a body, which a device calls once for each of `threads()`, in any
// order. No two threads cooperate, so the same body runs on a card and in a loop on the host.
// Each writes to its `out`.
using Kernel = std::variant<
    FillKernel, CopyKernel, AddKernel, ArangeKernel, UniformKernel<float>, UniformKernel<double>,
    MapKernel<float, 1>, MapKernel<float, 4>, MapKernel<double, 1>, MapKernel<double, 4>,
    FoldKernel, FoldRowsKernel, MergeKernel, FinishKernel, ScatterKernel, CountKernel, LayKernel,
    AppendKernel, SampleKernel, FlagKernel, FilterKernel, InterleaveKernel, CensusKernel,
    SpmmKernel<float, 1>, SpmmKernel<float, 4>, SpmmKernel<double, 1>, SpmmKernel<double, 2>,
    SpmmCarryKernel, SddmmKernel<float, 1>, SddmmKernel<float, 4>, SddmmKernel<double, 1>,
    SddmmKernel<double, 2>, TermsKernel, RankKernel, TopKernel, OuterRowsKernel, GramsKernel,
    CholeskyKernel, EquilibrateKernel, ReflectDotsKernel, ReflectWeightsKernel, ReflectKernel,
    TakeRKernel, StartQKernel>;
static_assert(sizeof(Kernel) <= 4096, "what every card takes as a kernel's arguments");

}  // namespace cuboid::gpu
