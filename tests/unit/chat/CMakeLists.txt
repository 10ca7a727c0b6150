troupe_tests(chat_test chat)
