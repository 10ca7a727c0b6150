pkg_check_modules(WEB REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75 md4c libqrencode)

troupe_library(web cmdline PkgConfig::WEB)
troupe_program(libexec/troupe/web web)

# The program finds its page from its own path, in the build as where it is installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/troupe)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/page ${PROJECT_BINARY_DIR}/share/troupe/web SYMBOLIC)
install(DIRECTORY page/ DESTINATION share/troupe/web PATTERN *.ts EXCLUDE)
