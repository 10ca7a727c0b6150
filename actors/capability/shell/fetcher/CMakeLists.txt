pkg_check_modules(GUMBO REQUIRED IMPORTED_TARGET GLOBAL gumbo)
troupe_library(fetcher destination os curl_loader PkgConfig::GUMBO)
troupe_program(libexec/troupe/fetcher fetcher http)
