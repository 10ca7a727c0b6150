# Installs what depends on the prefix, which `cmake --install --prefix` may change until the last moment.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")

# Debian's zsh leaves site-functions to /usr/local.
if(prefix STREQUAL /usr AND EXISTS /etc/debian_version)
  set(functions vendor-completions)
else()
  set(functions site-functions)
endif()
file(INSTALL ${CMAKE_CURRENT_LIST_DIR}/troupe.zsh DESTINATION "${prefix}/share/zsh/${functions}"
     RENAME _troupe)

string(REPLACE % %% PREFIX "${prefix}")
foreach(unit user/troupe.service user/troupe-web.service system/troupe-executor@.service)
  cmake_path(GET unit FILENAME name)
  cmake_path(GET unit PARENT_PATH folder)
  set(folder "${prefix}/lib/systemd/${folder}")
  file(INSTALL ${CMAKE_CURRENT_LIST_DIR}/${name}.in DESTINATION "${folder}" RENAME ${name})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.in "$ENV{DESTDIR}${folder}/${name}" @ONLY
                 NO_SOURCE_PERMISSIONS)
endforeach()
