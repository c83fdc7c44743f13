cuboid_library(core
  SOURCES
    base/cached_thread_pool.cc base/calendar.cc
    base/check.cc base/data_folder_guard.cc base/error.cc base/log.cc
    base/memory_pool.cc base/plugin_file.cc base/string_format.cc base/temporary_folder.cc
    base/text.cc base/thread_pool.cc
    data/block.cc data/block_check.cc data/block_packing.cc data/cutting.cc data/delta.cc
    data/label_hash.cc data/label_index.cc data/label_page.cc data/label_reader.cc data/label_set.cc
    data/labels.cc data/matrix.cc data/packed_array.cc data/stored_array.cc
    data/batch.cc data/conversion.cc data/ids.cc data/label_lookup.cc data/relation.cc
    data/column_block.cc data/integer_array.cc data/row_group.cc
    device/bands.cc device/gpu_programs.cc device/slices.cc device/subcuboid_split.cc
    device/task_cuboid.cc
    exchange/file_list.cc exchange/picture.cc exchange/progress.cc
    ops/cuboid_split.cc ops/routine.cc
    task/job_graph.cc task/product_model.cc task/routine_shape.cc task/sink_rules.cc
    task/step_rules.cc task/task.cc task/tile_model.cc
  PUBLIC Threads::Threads)
