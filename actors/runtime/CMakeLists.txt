# The part that the simulation runs too, and the edges that it replaces.
add_library(runtime STATIC actor.c rewriter.c)
target_link_libraries(runtime PUBLIC store)
add_library(runtime_main OBJECT actor_main.c worker.c)
target_link_libraries(runtime_main PUBLIC runtime Threads::Threads)
