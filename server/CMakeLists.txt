find_package(nlohmann_json CONFIG REQUIRED)

cuboid_library(server
  SOURCES backup.cc calculator.cc catalog_statements.cc client_matrix.cc client_service.cc
          client_stream.cc courier.cc data_set_import.cc database.cc dispatch.cc download.cc
          drawing.cc explanation.cc file_roots.cc handover.cc interpreter.cc journal.cc
          matrix_store.cc memory_ledger.cc plan_tree.cc procedure.cc procedure_call.cc
          progress_meter.cc query_list.cc reports.cc scheduler.cc schema_rule.cc select.cc
          session.cc settings.cc
          standby_services.cc steward.cc stream_port.cc upload.cc user_file.cc workspace.cc
          cluster/liaison.cc cluster/membership.cc cluster/membership_service.cc
          cluster/rebalance.cc cluster/replicator.cc cluster/roster.cc cluster/runtime.cc
          cluster/versions.cc cluster/watermark_table.cc cluster/whereabouts.cc
          changes/change_tally.cc changes/growing_axis.cc changes/insert.cc changes/revise.cc
          changes/update.cc
          query/grouper.cc query/query_run.cc query/tuple_sorter.cc
  PUBLIC cuboid_formats cuboid_net cuboid_optimizer cuboid_storage
  PRIVATE nlohmann_json::nlohmann_json
  PRECOMPILE grpc)

file(GLOB library CONFIGURE_DEPENDS library/*.sql)
cuboid_embed(procedure.cc library.inc ${library})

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
target_sources(cuboid_server PRIVATE etcd/client.cc etcd/election.cc etcd/records.cc etcd/term.cc)
target_link_libraries(cuboid_server PRIVATE cuboid_etcd_messages)
