find_program(ANTLR_TOOL antlr4 REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_LIBRARY antlr4-runtime REQUIRED)

set(generated_dir ${CMAKE_BINARY_DIR}/generated)
set(generated ${generated_dir}/grammar/CuboidQLParser.cpp ${generated_dir}/grammar/CuboidQLParser.h)

# The tool is a script that takes `java` from the PATH; the right one lies beside it.
cmake_path(GET ANTLR_TOOL PARENT_PATH tool_dir)
add_custom_command(OUTPUT ${generated}
  COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${tool_dir}
    ${ANTLR_TOOL} -Dlanguage=Cpp -Werror -no-listener -package cuboid::grammar
    -o ${generated_dir}/grammar CuboidQL.g4
  DEPENDS CuboidQL.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

# Generated code is a library of its own, out of reach of our warnings.
add_library(cuboid_grammar STATIC ${generated})
target_include_directories(cuboid_grammar SYSTEM PUBLIC ${generated_dir} ${ANTLR_INCLUDE_DIR})
target_link_libraries(cuboid_grammar PUBLIC ${ANTLR_LIBRARY})

cuboid_library(parser
  SOURCES block_tracker.cc build_expression.cc build_query.cc build_statement.cc interval.cc nesting.cc
    parser.cc scanner.cc script.cc synopsis.cc syntax_error.cc
  PUBLIC cuboid_core
  PRIVATE cuboid_grammar)
