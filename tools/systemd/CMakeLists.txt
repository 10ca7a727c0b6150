# Filled in as they are installed, since `cmake --install --prefix` may yet change the prefix.
function(troupe_unit name folder)
  install(CODE "
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE PREFIX)
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${name}.in\" \"${CMAKE_CURRENT_BINARY_DIR}/${name}\" @ONLY)")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib/systemd/${folder})
endfunction()

troupe_unit(troupe.service user)
troupe_unit(troupe-executor@.service system)
