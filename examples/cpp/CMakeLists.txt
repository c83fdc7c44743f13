cmake_minimum_required(VERSION 3.20)
project(Factorize LANGUAGES CXX)

find_package(Cuboid REQUIRED)
add_executable(factorize main.cc)
target_link_libraries(factorize PRIVATE Cuboid::client)
