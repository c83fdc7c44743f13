find_library(RE2_LIBRARY re2 REQUIRED)

cuboid_library(optimizer
  SOURCES
    bind/binder.cc bind/bound_value.cc bind/functions.cc bind/functions_cell.cc
    bind/functions_label.cc bind/functions_make.cc bind/functions_reduce.cc bind/functions_select.cc
    bind/functions_order.cc bind/functions_shape.cc bind/functions_solve.cc bind/subscript.cc
    bind/functions_graph.cc bind/functions_query.cc bind/listed_ids.cc bind/membership.cc
    bind/subquery.cc
    context/network.cc context/plan_context.cc
    cost/card_work.cc cost/event_simulation.cc cost/gpu_cost.cc cost/resource_limits.cc
    cost/simulator.cc
    cost/worker_trace.cc
    expr/algebra.cc expr/algebra_cells.cc expr/label_rules.cc expr/node.cc expr/selection.cc
    expr/reach.cc expr/spy.cc expr/traversal.cc
    layout/blocking.cc layout/cuts.cc layout/nnz_histogram.cc layout/placement.cc layout/tile_fit.cc
    layout/view.cc
    lower/cell_fusion.cc lower/lower_stages.cc lower/lower_steps.cc lower/masked_product.cc
    lower/one_pass.cc lower/physical_product.cc lower/plan_builder.cc lower/plan_cache.cc
    lower/planner.cc lower/product_pricing.cc lower/product_tiling.cc lower/stage_builder.cc
    lower/lower_propagation.cc lower/lower_rows.cc lower/lower_takes.cc lower/ranked_product.cc
    lower/stage_layout.cc lower/waves.cc
    methods/cannon.cc methods/collectives.cc methods/corners.cc methods/cuboid_mm.cc methods/dns.cc
    methods/multiply_method.cc methods/pattern_fit.cc methods/product_space.cc
    methods/relayed_cuboids.cc methods/ring.cc methods/summa.cc methods/torus2d.cc
    plan/plan.cc plan/stage_routes.cc plan/stage_tasks.cc plan/stage_tiles.cc plan/task_cache.cc
    push_down/aggregate_eagerly.cc push_down/axis_groups.cc push_down/conditions.cc
    push_down/filter_before_grouping.cc push_down/filter_within_nested.cc
    push_down/implicit_zeros.cc push_down/join_by_position.cc push_down/label_seek.cc
    push_down/lane_totals.cc push_down/limit.cc push_down/list_joined_keys.cc
    push_down/list_members.cc push_down/mask_values.cc push_down/matrix_axis.cc
    push_down/merge_nested.cc push_down/over_cells.cc push_down/push_down.cc push_down/run_ahead.cc
    push_down/select_lanes.cc push_down/simplify_joins.cc push_down/total_merger.cc push_down/work.cc
    query/outline.cc query/spelling.cc
    query/coercion.cc query/formula.cc query/integer_arithmetic.cc query/kernels.cc query/query.cc
    query/interruptible.cc query/sql_aggregates.cc query/sql_choices.cc query/sql_dates.cc
    query/sql_functions.cc query/sql_regex.cc query/sql_statistics.cc query/sql_text.cc
    query/sql_windows.cc
    query_bind/call_binder.cc query_bind/change_binder.cc query_bind/formula_binder.cc
    query_bind/from_binder.cc query_bind/grouping.cc query_bind/query_binder.cc query_bind/scope.cc
    query_bind/set_operations.cc query_bind/ties.cc
    sql/formula_writer.cc sql/integer_bounds.cc sql/sql_writer.cc
    rewrites/centring.cc rewrites/chain_order.cc rewrites/common_subexpressions.cc
    rewrites/constant_folding.cc rewrites/differences.cc rewrites/kept_cells.cc
    rewrites/loop_invariants.cc rewrites/masked_products.cc
    rewrites/reduced_products.cc rewrites/rewrite.cc
    rewrites/slice_push_down.cc rewrites/sparse_sizes.cc rewrites/squared_loss.cc
    rewrites/symmetric_product.cc rewrites/takes.cc rewrites/transpose_push_down.cc
    solvers/blocked_cholesky.cc solvers/orthogonal.cc solvers/row_block_call.cc solvers/solve.cc
    solvers/covariance.cc solvers/quantiles.cc solvers/row_systems.cc solvers/sorting.cc
    whatif/closed_forms.cc whatif/synthetic_workload.cc whatif/timed.cc
  PUBLIC cuboid_core cuboid_parser
  PRIVATE ${RE2_LIBRARY})
