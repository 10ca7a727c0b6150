# The real actors, with this folder's files in place of their edges: http, keeper and worker.
troupe_tests(sim_test registry coordinator executor shell files hooks mcp agents plugins)
target_link_options(sim_test PRIVATE
  LINKER:--wrap=store_commit,--wrap=hash_random_id,--wrap=log_line,--wrap=policy_judge_command
  LINKER:--wrap=connection_admit)
file(GLOB parts CONFIGURE_DEPENDS */*.c)
target_sources(sim_test PRIVATE ${parts})
