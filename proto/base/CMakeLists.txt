troupe_library(base PkgConfig::BASE PkgConfig::ZMQ m)
