# All that is installed besides the programs, and the Debian package of the whole.

add_custom_command(OUTPUT troupe.1 DEPENDS troupe_main COMMAND troupe_main help --man > troupe.1)
add_custom_target(manual_page ALL DEPENDS troupe.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/troupe.1 DESTINATION share/man/man1)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
              ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
        DESTINATION share/doc/troupe)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/troupe PATTERN examples EXCLUDE)
file(GLOB examples ${PROJECT_SOURCE_DIR}/docs/examples/*.py)
install(PROGRAMS ${examples} DESTINATION share/doc/troupe/docs/examples)
install(FILES troupe.bash DESTINATION share/bash-completion/completions RENAME troupe)
install(SCRIPT by_prefix.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT
    "Troupe maintainers <maintainers@users.noreply.troupe.example>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "local host for coding agents that survives crashes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Terminals, editors and scripts are its clients, and work goes on when they
leave. Any of its processes can be killed or upgraded in mid-turn without
losing a prompt or running a command twice.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The programs that troupe runs, but for bash and diff, which every Debian has; and libcurl, which is
# loaded when first needed and so is not seen.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "bubblewrap, ca-certificates, git (>= 1:2.38), ripgrep (>= 12), shfmt (>= 3.6), libcurl4 (>= ${LIBCURL_OLDEST})")
foreach(script preinst postinst prerm)
  configure_file(keep_keepers ${script} COPYONLY)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/${script})
endforeach()
set(CPACK_STRIP_FILES ON)
# So that by_prefix.cmake sees /usr, and not the folder in which the package is put together.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
include(CPack)
