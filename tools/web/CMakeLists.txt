pkg_check_modules(WEB REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75 md4c libqrencode)

troupe_library(web cmdline PkgConfig::WEB Threads::Threads)
