# The targets, with this folder's stand-ins for HTTP, the shell parser and random ids.
troupe_library(fuzz registry executor policy client proxy shell hooks fetcher workspace mcp web)
target_link_options(fuzz INTERFACE LINKER:--wrap=hash_random_id,--wrap=shfmt_parse)

# It needs clang, so only tools/fuzz asks for it.
add_executable(fuzzer EXCLUDE_FROM_ALL main.c)
target_link_libraries(fuzzer PRIVATE fuzz)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=arena_alloc,--wrap=arena_copy)
