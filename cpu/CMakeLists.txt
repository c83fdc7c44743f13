find_package(hwy CONFIG REQUIRED)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)

cuboid_library(cpu
  SOURCES assemble.cc bin.cc blas.cc blas_threads.cc cell_interpreter.cc cell_reader.cc
          dense_product.cc diagonals.cc distances.cc elimination.cc generate.cc householder.cc
          lane_kernels.cc lapack.cc map.cc packed_product.cc paint.cc panel_kernels.cc panels.cc
          patch.cc pattern.cc product.cc propagate.cc quantiles.cc ranked_patches.cc ranked_product.cc
          reduce.cc reshape.cc routine.cc row_groups.cc
          row_iterations.cc row_kernels.cc row_systems.cc sampled_product.cc
          sampled_sparse_product.cc scan.cc selection_kernels.cc sort.cc sparse_dense_product.cc
          sparse_product.cc spectral.cc speed.cc strassen_product.cc strip_kernels.cc
          symmetric_kernel.cc take.cc team.cc team_blas.cc thin_product.cc top.cc vector_math.cc
  PUBLIC cuboid_core
  PRIVATE hwy::hwy hwy::hwy_contrib ${OPENBLAS_LIBRARY}
  # Loops are vectorised, but no result changes: nothing is reordered, and nothing is fused unless
  # the source says so. Nobody reads errno or the floating-point exception flags.
  OPTIONS -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_link_options(cuboid_cpu INTERFACE LINKER:--undefined=kUseOneBlasThread)
# LAPACK finds these in the program: see lapack.h.
foreach(name gemm gemv symv syr2k copy swap nrm2 laed4 lasd4)
  target_link_options(cuboid_cpu INTERFACE
    LINKER:--export-dynamic-symbol=s${name}_,--export-dynamic-symbol=d${name}_)
endforeach()
# Highway includes each of these once for every instruction set.
set_source_files_properties(
  lane_kernels.cc packed_product.cc panel_kernels.cc ranked_patches.cc row_kernels.cc
  selection_kernels.cc strip_kernels.cc symmetric_kernel.cc thin_product.cc vector_math.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The kernels keep vectors in arrays, which scalable vectors forbid, and use nothing that the other
# targets named here add to their neighbours.
set(skipped_targets
  HWY_ALL_SVE HWY_RVV HWY_SSSE3 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2)
list(JOIN skipped_targets "|" skipped_targets)
target_compile_definitions(cuboid_cpu PRIVATE "HWY_DISABLED_TARGETS=(${skipped_targets})")
