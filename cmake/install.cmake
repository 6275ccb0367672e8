# What `cmake --install` and the packages hold. The binary writes its own manual page, completions and schema.
include(GNUInstallDirs)
install(TARGETS tare)

set(forms man bash zsh fish schema)
set(places man/man1/tare.1 bash-completion/completions/tare zsh/vendor-completions/_tare
           fish/vendor_completions.d/tare.fish tare/recipe.schema.json)
foreach(form place IN ZIP_LISTS forms places)
  get_filename_component(folder ${place} DIRECTORY)
  get_filename_component(name ${place} NAME)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:tare>\" describe ${form}
                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/described.${form}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/described.${form} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endforeach()

# For the Lua language server, which finds a module by its path.
set(library ${CMAKE_INSTALL_DATADIR}/tare/lua)
install(DIRECTORY lua/stdlib/ reporters suites DESTINATION ${library}/tare FILES_MATCHING PATTERN *.lua
        REGEX "/lua/stdlib/(general|kits)$" EXCLUDE)
foreach(group IN LISTS TARE_MODULE_GROUPS)
  install(DIRECTORY lua/stdlib/${group}/ DESTINATION ${library}/tare FILES_MATCHING PATTERN *.lua)
endforeach()
install(DIRECTORY lua/types DESTINATION ${library})

# For editors and debuggers. Debian's Python looks here under the prefix /usr.
set(TARE_PYTHON_MODULES lib/python3/dist-packages CACHE STRING "Where tare_benchmark.py is installed, below the prefix")
install(FILES suites/python/tare_benchmark.py DESTINATION ${TARE_PYTHON_MODULES})
install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs examples recipes TYPE DOC PATTERN .tare EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tare project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "librsvg2-bin, python3, openssh-client, adb, linux-perf, valgrind")
set(CPACK_PACKAGE_FILE_NAME tare-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
