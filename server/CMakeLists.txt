find_package(nlohmann_json CONFIG REQUIRED)

cuboid_library(server
  SOURCES
    api/client_matrix.cc api/client_parameters.cc api/client_service.cc api/client_stream.cc api/membership_service.cc
    api/session.cc api/standby_services.cc api/stream_port.cc api/table_sender.cc
    catalog/catalog_contents.cc catalog/expiry.cc catalog/history_text.cc catalog/relister.cc
    catalog/timeline.cc
    catalog/matrix_store.cc catalog/matrix_writer.cc catalog/procedure.cc
    catalog/replication_manager.cc catalog/stored_matrix.cc catalog/write_turns.cc
    catalog/integrity_check.cc catalog/scrubber.cc
    changes/change_tally.cc changes/compactor.cc changes/growing_axis.cc changes/insert.cc
    changes/revision.cc changes/table_changes.cc changes/update.cc changes/upgrader.cc
    cluster/block_locations.cc cluster/cluster_view.cc cluster/matrix_objects.cc
    cluster/membership.cc cluster/rebalance.cc
    cluster/replicator.cc cluster/retry_runner.cc cluster/runtime.cc cluster/versions.cc
    cluster/watermark_table.cc
    execution/dispatch.cc execution/explanation.cc execution/lineage_log.cc
    execution/memory_admission.cc execution/plan_tree.cc execution/scheduler.cc
    execution/settings.cc execution/work_stealing.cc
    query/join_check.cc query/matrix_relations.cc query/query_run.cc query/query_runner.cc
    session/database.cc session/delta_reader.cc session/drawing.cc session/file_roots.cc
    session/overlay.cc session/progress_meter.cc
    session/query_driver.cc session/query_list.cc session/schema_rule.cc
    session/statement_context.cc session/triplet_upload.cc session/user_file.cc
    statements/matrix_backup.cc statements/matrix_restore.cc
    statements/backup.cc statements/catalog_statements.cc statements/interpreter.cc
    statements/check_database.cc statements/table_statements.cc
    statements/procedure_call.cc statements/reports.cc statements/select.cc
    transfer/block_uploader.cc transfer/data_set_import.cc transfer/download.cc
    transfer/label_cache.cc transfer/label_transfer.cc transfer/upload.cc
    transfer/table_reader.cc transfer/table_writer.cc
  PUBLIC cuboid_formats cuboid_net cuboid_optimizer cuboid_relational cuboid_storage
  PRIVATE absl::time nlohmann_json::nlohmann_json
  PRECOMPILE grpc)

file(GLOB library CONFIGURE_DEPENDS library/*/*.sql)
cuboid_embed(catalog/procedure.cc library.inc ${library})

find_package(OpenSSL REQUIRED)
# Its CMake package asks for libcurl, which only the parts that we do not use need.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
target_sources(cuboid_server PRIVATE
  status/gallery.cc status/gate.cc status/html.cc status/http_server.cc status/metrics.cc
  status/overview.cc status/page.cc status/status_server.cc)
target_link_libraries(cuboid_server PRIVATE absl::strings OpenSSL::SSL ${PROMETHEUS_CORE})
file(GLOB assets CONFIGURE_DEPENDS status/assets/*)
cuboid_embed(status/status_server.cc status_assets.inc ${assets})

cuboid_messages(cuboid_etcd_messages ROOT ${PROJECT_SOURCE_DIR} SERVICES server/etcd/etcd.proto)
target_sources(cuboid_server PRIVATE etcd/client.cc etcd/election.cc etcd/records.cc etcd/leadership.cc)
target_link_libraries(cuboid_server PRIVATE cuboid_etcd_messages)
cuboid_unity(cuboid_server)
