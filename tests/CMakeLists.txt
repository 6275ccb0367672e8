pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE runtime PkgConfig::CMOCKA)
  add_test(NAME unit/${name} COMMAND test_${name})
endforeach()
target_sources(test_tree PRIVATE ${PROJECT_SOURCE_DIR}/runtime/probe/tree.c)

# Only scripts/fuzz builds these, with clang.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
foreach(source IN LISTS fuzz_targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE runtime -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_frames PRIVATE ${PROJECT_SOURCE_DIR}/runtime/probe/launch.c)

# Lua tests, and those that drive the binary, are scripts that tare itself runs.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lua/*.lua cli/*.lua services/*.lua)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "\\.lua$" "" name ${script})
  add_test(NAME ${name} COMMAND tare lua ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION " 0 failed, [1-9][0-9]* skipped" ENVIRONMENT
    "TARE_PATH=${CMAKE_CURRENT_SOURCE_DIR}/support;TARE_SOURCE=${PROJECT_SOURCE_DIR};TARE_SANITIZE=${TARE_SANITIZE}")
  # A script that forgets to call `finish` exits with 0 whatever failed.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "(^|\n)FAIL ")
endforeach()

# These spend most of their time in other programs, such as browsers, profilers and servers, so they run apart.
set_tests_properties(cli/guides cli/suites cli/profiles cli/counts cli/html cli/exploring services/slurm services/android
                     services/databases PROPERTIES LABELS slow)
# These wait longest, so they start first, and other tests use the CPUs meanwhile.
set_tests_properties(services/slurm services/data services/tpu cli/stress PROPERTIES COST 1000)
# The guides' test is about the pages. Other tests run the same features under the sanitizers.
if(TARE_SANITIZE)
  set_tests_properties(cli/guides PROPERTIES DISABLED ON)
endif()

add_library(nvidia-ml SHARED support/nvml.c)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1)
add_library(loopback MODULE support/loopback.c)
foreach(name replay looks)
  add_executable(${name} EXCLUDE_FROM_ALL bench/${name}.c)
  target_link_libraries(${name} PRIVATE runtime)
endforeach()
add_executable(floor bench/floor.c)
add_executable(work support/work.c)
add_executable(stripped_work support/work.c)
target_link_options(stripped_work PRIVATE -static -s)
foreach(probe probe_with_counters probe_without_counters)
  add_executable(${probe} support/counters.c ${probe_sources})
  target_link_options(${probe} PRIVATE -Wl,--wrap=syscall)
  target_link_libraries(${probe} PRIVATE Threads::Threads)
endforeach()
target_compile_definitions(probe_with_counters PRIVATE HAS_COUNTERS=1)
target_compile_definitions(probe_without_counters PRIVATE HAS_COUNTERS=0)
