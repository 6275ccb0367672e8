# The probe is static and never sanitized: its size is the least memory that a trial can be seen to use.

file(GLOB probe_sources CONFIGURE_DEPENDS runtime/probe/*.c)
file(GLOB probe_headers CONFIGURE_DEPENDS runtime/probe/*.h)
add_executable(probe ${probe_sources})
target_link_options(probe PRIVATE -static -s)
target_link_libraries(probe PRIVATE Threads::Threads)
embed_file(probe/${CMAKE_SYSTEM_PROCESSOR} ${PROJECT_BINARY_DIR}/probe)

# Probes for other processors, under the names that `uname -m` gives there, wherever their compilers are found.
set(architectures x86_64 aarch64 armv7l)
set(triples x86_64-linux-gnu aarch64-linux-gnu arm-linux-gnueabihf)
foreach(architecture triple IN ZIP_LISTS architectures triples)
  find_program(TARE_CC_${architecture} ${triple}-gcc)
  if(TARE_CC_${architecture} AND NOT architecture STREQUAL CMAKE_SYSTEM_PROCESSOR)
    set(output ${PROJECT_BINARY_DIR}/probe-${architecture})
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${TARE_CC_${architecture}} -std=gnu11 -Os -static -s -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
              -I${PROJECT_SOURCE_DIR}/runtime ${probe_sources} -o ${output}
      DEPENDS ${probe_sources} ${probe_headers}
      VERBATIM)
    embed_file(probe/${architecture} ${output})
  elseif(architecture STREQUAL aarch64 AND NOT architecture STREQUAL CMAKE_SYSTEM_PROCESSOR)
    message(WARNING "Without ${triple}-gcc there is no probe for arm64, so this build cannot use Android phones.")
  endif()
endforeach()
