# A library for each layer, which may call only those that it names. `store` is all of them.
troupe_layer(db proto PkgConfig::LMDB Threads::Threads)
troupe_layer(home proto)
troupe_layer(config home)
troupe_layer(process home)
troupe_layer(project config home policy PkgConfig::YAML)

add_library(store INTERFACE)
target_link_libraries(store INTERFACE db home config process project)

# The table of models is built in, so that no installation can lack it.
troupe_embed(config models_json config/models.json)
