# A library for each layer, which may call only those that it names. `store` is all of them.
troupe_layer(db proto PkgConfig::LMDB)
troupe_layer(home proto)
troupe_layer(config proto)
troupe_layer(process home)
troupe_layer(project config home policy PkgConfig::YAML)

add_library(store INTERFACE)
target_link_libraries(store INTERFACE db home config process project)

# The table of models is built in, so that no installation can lack it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS config/models.json)
file(READ config/models.json bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(CONFIGURE OUTPUT models_json.c CONTENT "const char models_json[] = {@bytes@ 0};\n" @ONLY)
target_sources(config PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/models_json.c)
