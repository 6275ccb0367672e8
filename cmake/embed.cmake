# Builds files into the binary, as runtime/base/embedded.h describes.

function(embed_file name path)
  set_property(GLOBAL APPEND PROPERTY embedded_names "${name}")
  set_property(GLOBAL APPEND PROPERTY embedded_paths "${path}")
endfunction()

# FOLDER/a/b.lua is the module PREFIX.a.b, and FOLDER/a/init.lua is PREFIX.a. Other files keep their endings.
# Further arguments name folders below FOLDER that only group files, and so are no part of a module's name.
function(embed_modules folder prefix)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${folder} ${folder}/*.lua ${folder}/*.py
       ${folder}/*.js ${folder}/*.css ${folder}/*.sh)
  foreach(file IN LISTS files)
    set(name "${prefix}/${file}")
    foreach(group IN LISTS ARGN)
      string(REPLACE "${prefix}/${group}/" "${prefix}/" name "${name}")
    endforeach()
    string(REGEX REPLACE "(/init)?\\.lua$" "" name "${name}")
    string(REPLACE "/" "." name "${name}")
    embed_file(${name} ${PROJECT_SOURCE_DIR}/${folder}/${file})
  endforeach()
endfunction()

function(write_embedded output)
  get_property(names GLOBAL PROPERTY embedded_names)
  get_property(paths GLOBAL PROPERTY embedded_paths)
  set(index 0)
  foreach(name path IN ZIP_LISTS names paths)
    math(EXPR index "${index} + 1")
    string(APPEND data "__asm__(\".pushsection .rodata\\nstart${index}: .incbin \\\"${path}\\\"\\n\"\n"
                       "        \"end${index}: .byte 0\\n.popsection\");\n"
                       "__attribute__((visibility(\"hidden\"))) extern const char start${index}[], end${index}[];\n")
    string(APPEND table "    {\"${name}\", start${index}, end${index}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY
       CONTENT "#include \"base/embedded.h\"\n${data}const Embedded EMBEDDED[] = {\n${table}    {0},\n};\n")
  set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()
