pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

troupe_library(chat cli PkgConfig::EDIT)
troupe_program(libexec/troupe/chat chat)
