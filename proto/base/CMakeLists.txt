troupe_library(base PkgConfig::BASE PkgConfig::ZMQ ${MSGPACK_LIBRARY} m)
target_include_directories(base SYSTEM PUBLIC ${MSGPACK_INCLUDE_DIR})
