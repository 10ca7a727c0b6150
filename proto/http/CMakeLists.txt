troupe_library(http base PkgConfig::CURL)
