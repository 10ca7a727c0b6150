pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

troupe_library(chat cmdline PkgConfig::EDIT)
troupe_program(libexec/troupe/chat chat)
