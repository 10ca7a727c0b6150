troupe_library(store proto PkgConfig::LMDB)
